package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

// lab is a temporary directory with a folder of settings for each node, the trees
// states/ and pillar/, and out/ for steps to write in. In files and arguments,
// @LAB@ stands for its path.
type lab struct {
	t    testing.TB
	root string
}

// newLab makes the test parallel. The lab has the nodes "master", which keeps to
// free ports on loopback, and "solo", which is for call --local.
func newLab(t *testing.T) *lab {
	t.Helper()
	t.Parallel()
	return makeLab(t)
}

func makeLab(t testing.TB) *lab {
	t.Helper()
	root, err := os.MkdirTemp("", "lab") //nolint:usetesting // below t.TempDir a socket's path is too long, and it would go elsewhere
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	require.NoError(t, err)
	l := &lab{t, root}
	for _, dir := range []string{"states", "pillar", "out", "home", "tmp"} {
		require.NoError(t, os.Mkdir(l.path(dir), 0o755))
	}
	const common = "root_dir: .\nfile_roots: {base: [../states]}\npillar_roots: {base: [../pillar]}\n"
	l.write("master/master", common+"id: master\ninterface: 127.0.0.1\nret_port: 0\nhttp: {host: 127.0.0.1, port: 0}\n")
	l.write("solo/minion", common+"id: solo\nfile_client: local\ngrains: {role: web, site: east, tags: [edge, blue]}\n")
	return l
}

func (l *lab) path(name string) string { return filepath.Join(l.root, name) }

func (l *lab) expand(text string) string { return strings.ReplaceAll(text, "@LAB@", l.root) }

func (l *lab) write(name, text string) {
	l.t.Helper()
	require.NoError(l.t, os.MkdirAll(filepath.Dir(l.path(name)), 0o755))
	require.NoError(l.t, os.WriteFile(l.path(name), []byte(l.expand(text)), 0o644))
}

// read returns a file's text, and whether there is such a file.
func (l *lab) read(name string) (string, bool) {
	l.t.Helper()
	text, err := os.ReadFile(l.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	require.NoError(l.t, err)
	return string(text), true
}

// log returns the words that steps have written to out/log.
func (l *lab) log() []string {
	text, _ := l.read("out/log")
	return strings.Fields(text)
}

// rules sets the master's rules, given as the items of a YAML list.
func (l *lab) rules(items string) { l.write("master/master.d/rules.conf", "reactor:\n"+items) }

// gate is a shell command that waits until the test calls [lab.openGate], or ends.
const gate = "until [ -e @LAB@/out/gate ] || [ ! -d @LAB@/out ]; do sleep 0.02; done"

func (l *lab) openGate() { l.write("out/gate", "") }

// command returns the binary under one of its names, or any other program, cut
// off from the settings of whoever runs the tests.
func (l *lab) command(name string, args ...string) *exec.Cmd {
	bin := os.Getenv(binVariable)
	if _, err := os.Stat(filepath.Join(bin, name)); err == nil {
		name = filepath.Join(bin, name)
	}
	cmd := exec.Command(name)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, l.expand(arg))
	}
	cmd.Dir = l.root
	cmd.Env = []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + l.path("home"), "TMPDIR=" + l.path("tmp"), "GORACE=atexit_sleep_ms=0",
	}
	return cmd
}

// on returns a command with a node's settings.
func (l *lab) on(node, name string, args ...string) *exec.Cmd {
	return l.command(name, append([]string{"-c", l.path(node)}, args...)...)
}

// natron runs a command with the master's settings.
func (l *lab) natron(args ...string) result {
	l.t.Helper()
	return l.run(l.on("master", "natron", args...))
}

// ok is [lab.natron] for a command that must succeed. It returns the output.
func (l *lab) ok(args ...string) string {
	l.t.Helper()
	r := l.natron(args...)
	require.Zero(l.t, r.code, "natron %q:\n%s%s", args, r.stdout, r.stderr)
	return r.stdout
}

// id is [lab.ok] for a command that prints an id.
func (l *lab) id(args ...string) string {
	l.t.Helper()
	return strings.TrimSpace(l.ok(args...))
}

func (l *lab) runs(args ...string) []api.RunSummary {
	l.t.Helper()
	return decode[[]api.RunSummary](l.t, l.ok(append([]string{"runs", "list", "--out=json"}, args...)...))
}

func decode[T any](t testing.TB, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

// master is a master that is ready.
type master struct {
	*process
	httpURL, natsURL, token string
}

var readyLine = regexp.MustCompile(`natron master is ready: HTTP on (\S+), NATS on (\S+), (?:relays on \S+, )?token in (.+)\n`)

func (l *lab) startMaster() *master {
	l.t.Helper()
	return l.start(l.on("master", "natron", "master")).ready()
}

// ready waits for a process to be a working master.
func (p *process) ready() *master {
	p.t.Helper()
	p.await("the master is ready", func() bool { return readyLine.MatchString(p.stderr.String()) })
	said := readyLine.FindStringSubmatch(p.stderr.String())
	token, err := os.ReadFile(said[3])
	require.NoError(p.t, err)
	return &master{p, said[1], said[2], strings.TrimSpace(string(token))}
}

func (m *master) crash() { m.stop(syscall.SIGKILL) }

// request returns the status and body of the answer, or 0 and why there was none.
// Any goroutine may call it.
func (m *master) request(method, path, token, body string, headers ...string) (int, string) {
	request, err := http.NewRequest(method, m.httpURL+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, text, _ := strings.Cut(header, ": ")
		request.Header.Set(name, text)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(answer)
}

// hook sends a webhook with the token, and returns the status.
func (m *master) hook(path, body string) int {
	status, _ := m.request(http.MethodPost, "/hook/"+path, m.token, body)
	return status
}
