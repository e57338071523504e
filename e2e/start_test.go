package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	l := newLab(t)
	r := l.run(l.command("natron", "demo"))
	require.Zero(t, r.code, r.stderr)
	assert.Empty(t, r.stderr)
	for _, line := range []string{
		`run failed, with the pillar {"app":"shop","version":"v2"}$`, `no run: condition false$`,
		`web1 +v1 > \$\(whoami\); id +v1 > v2$`, `web4 .* v1 > v2 > v1 +<- `, `web6 .*; id +v1$`,
	} {
		assert.Regexp(t, "(?m)"+line, r.stdout)
	}
	assert.LessOrEqual(t, strings.Count(r.stdout, "\n"), 48)
	left, err := os.ReadDir(l.path("tmp"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestInitThenItsPrintedCommands(t *testing.T) {
	l := newLab(t)
	r := l.run(l.command("natron", "init", "it's new", "--port", sparePort(t), "--ret-port", sparePort(t)))
	require.Zero(t, r.code, r.stderr)
	blocks := regexp.MustCompile(`(?m)^  cd .*\n(  .*\n)+`).FindAllString(r.stdout, -1)
	require.Len(t, blocks, 5, r.stdout)

	m := l.start(l.command("sh", "-ec", strings.Replace(blocks[0], "natron master", "exec natron master", 1))).ready()
	r = l.run(l.command("sh", "-ec", blocks[1]))
	require.Zero(t, r.code, r.stdout+r.stderr)
	for _, text := range []string{"Hello, Ada!", "Deploying blog v1", `"success":true`, "rule hello"} {
		assert.Contains(t, r.stdout, text)
	}
	m.await("the webhook's run has succeeded", func() bool {
		listed := l.run(l.on("it's new", "natron", "runs", "list", "--rule=deploy", "--status=succeeded"))
		return strings.Contains(listed.stdout, "runbooks.deploy")
	})

	minion := l.start(l.command("sh", "-ec", strings.Replace(blocks[2], "natron minion", "exec natron minion", 1)))
	minion.awaitText("natron key -a web1")
	r = l.run(l.command("sh", "-ec", blocks[3]))
	require.Zero(t, r.code, r.stdout+r.stderr)
	token := strings.TrimSpace(l.run(l.command("sh", "-ec", blocks[4])).stdout)
	_, caller := m.request(http.MethodGet, "/api/v1/session", token, "")
	assert.Contains(t, caller, `"user":"me"`)
	assert.Regexp(t, `web1:\s+True`, r.stdout)
}

func TestInitTreeCanBeMoved(t *testing.T) {
	l := newLab(t)
	require.Zero(t, l.run(l.command("natron", "init", "first")).code)
	l.write("first/master.d/port.conf", "http: {port: 0}\nret_port: 0\n")
	require.NoError(t, os.Rename(l.path("first"), l.path("second")))

	m := l.start(l.on("second", "natron", "master")).ready()
	assert.Contains(t, m.httpURL, "//127.0.0.1:")
	assert.Contains(t, m.natsURL, "//127.0.0.1:")
	assert.Contains(t, l.run(l.on("second", "natron", "emit", "hello", "--wait")).stdout, "Hello, world!")
	assert.NoDirExists(t, l.path("first"))
}

func TestInitReplacesNothing(t *testing.T) {
	l := newLab(t)
	l.write("ops/states/runbooks/hello.sls", "mine")
	r := l.run(l.command("natron", "init", "ops"))
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stderr, "already has states/runbooks/hello.sls")
	text, _ := l.read("ops/states/runbooks/hello.sls")
	assert.Equal(t, "mine", text)
	assert.NoFileExists(t, l.path("ops/master"))
}

func TestMasterStopsOnSignals(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			l := newLab(t)
			m := l.startMaster()
			id := l.id("emit", "before/the/stop")
			r := m.stop(signal)
			assert.Zero(t, r.code)
			assert.Equal(t, readyLine.FindString(r.stderr), r.stdout+r.stderr, "it says only that it is ready")

			l.startMaster()
			assert.Contains(t, l.ok("events", id), "before/the/stop")
		})
	}
}

func TestSecondMasterIsRefused(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	r := l.natron("master")
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stderr, "in use by another natron")
	assert.NotEmpty(t, l.id("emit", "the/first/still/answers"))
}

func TestTakenPortIsNamed(t *testing.T) {
	l := newLab(t)
	_, port := listen(t)
	l.write("master/master.d/port.conf", "http: {port: "+port+"}\n")
	r := l.natron("master")
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stderr, "127.0.0.1:"+port)
}

func TestBrokenSettings(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		faults []string
	}{
		"yaml":     {"failhard: true\n\tmax_steps: 1\n", []string{`\d: `}},
		"settings": {"max_steps: many\nfile_rots: {}\n", []string{`1: max_steps: `, `2: .*closest is "file_roots"`}},
		"rules":    {"reactor:\n- name: a\n  tag: x\n  when: 1 +\n  orchestrate: a\n- name: b\n  tag: x\n", []string{`4: .*when`, `6: .*starts nothing`}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.write("master/master.d/bad.conf", c.text)
			r := l.natron("master")
			assert.Equal(t, 1, r.code)
			for _, fault := range c.faults {
				assert.Regexp(t, "(?m)^"+regexp.QuoteMeta(l.path("master/master.d/bad.conf"))+":"+fault, r.stderr)
			}
		})
	}
}

func TestClientWithoutMaster(t *testing.T) {
	l := newLab(t)
	r := l.natron("runs", "list", "-t", "0", "--out=json")
	assert.Equal(t, 1, r.code)
	assert.Empty(t, r.stdout)
	assert.Contains(t, r.stderr, "no master is running")
	assert.Contains(t, r.stderr, "natron master -c "+l.path("master"))
}

func TestClientWaitsForStartingMaster(t *testing.T) {
	l := newLab(t)
	early := l.start(l.on("master", "natron", "emit", "early", "-t", "2m"))
	l.startMaster()
	assert.Zero(t, early.wait().code)
}

func TestSaltNames(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", "say:\n  cmd.run:\n    - name: echo {{ pillar['n'] }}\n")
	m := l.start(l.on("master", "salt-master", "-l", "info")).ready()

	r := l.run(l.command("salt-run", "state.orch", "--output", "json", "a", "--config-dir", "master", "pillar={n: -5}", "--out-indent", "-1", "--no-colour"))
	require.Zero(t, r.code, r.stderr)
	assert.Regexp(t, `^\{"data":\{"master":\{"cmd_\|-say_\|-echo -5_\|-run":.*"outputter":"highstate","retcode":0\}\n$`, r.stdout)
	assert.Contains(t, l.run(l.command("salt-run", "--help")).stdout, "salt-run FUNCTION")
	assert.Regexp(t, `^natron \S+\n$`, l.run(l.command("salt-master", "--version")).stdout)
	assert.Zero(t, m.stop(syscall.SIGTERM).code)
}
