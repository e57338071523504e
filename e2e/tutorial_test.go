package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The page runs as it is written, in one shell, but for its two ports.
func TestTutorial(t *testing.T) {
	for _, program := range []string{"curl", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("the tutorial needs " + program)
		}
	}
	l := newLab(t)
	text, err := os.ReadFile("../docs/tutorial.md")
	require.NoError(t, err)
	page := strings.NewReplacer("8000", sparePort(t), "4506", sparePort(t)).Replace(string(text))

	r := l.startReader()
	for _, block := range regexp.MustCompile("(?ms)^```(.*?)\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		switch body := block[2]; block[1] {
		case "yaml":
			name, _, _ := strings.Cut(body, "\n")
			require.Regexp(t, `^# \S+$`, name, "a file begins with its name")
			r.do(fmt.Sprintf("cat > %s <<'FILE'\n%sFILE", name[2:], body), "")
		case "sh":
			r.do(body, "")
		case "console":
			for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(body, -1)[1:] {
				command, prints, _ := strings.Cut(exchange, "\n")
				r.do(command, prints)
			}
		default:
			t.Fatalf("the reader would not know what to do with this %q block:\n%s", block[1], body)
		}
	}
	require.NotEmpty(t, r.ids, "the page started no run")
	r.do("wait", "") // for all that the page has started
}

// reader follows a page in a shell.
type reader struct {
	*lab
	shell *process
	keys  io.Writer
	typed int
	// ids has the real id for each one that the page has shown.
	ids map[string]string
}

var (
	shownID = regexp.MustCompile(`\b(\d{20}|e1\w{14})\b`)
	// A person types slowly enough for these to find what they look for. They change nothing, so they may be repeated.
	looks = regexp.MustCompile(`^(cat \S+\.log|natron (key|rules|runs) list\b.*|natron exec \S+ test\.ping\b.*)$`)
)

func (l *lab) startReader() *reader {
	cmd := l.command("sh")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	keys, err := cmd.StdinPipe()
	require.NoError(l.t, err)
	shell := l.start(cmd)
	l.t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }) // with the daemons that a failure leaves
	return &reader{lab: l, shell: shell, keys: keys, ids: map[string]string{}}
}

// do types a command, which must print what the page says, and fail only if that has a complaint.
func (r *reader) do(command, prints string) {
	r.t.Helper()
	command = shownID.ReplaceAllStringFunc(command, func(id string) string { return r.ids[id] })
	want, fresh := r.pattern(prints)
	got, succeeded := r.enter(command)
	tick := time.Tick(50 * time.Millisecond)
	for deadline := time.Now().Add(patience); looks.MatchString(command) && !want.MatchString(squeeze(got)) && time.Now().Before(deadline); <-tick {
		got, succeeded = r.enter(command)
	}
	found := want.FindStringSubmatch(squeeze(got))
	require.NotNil(r.t, found, "$ %s\n%s\nThe page says:\n%s", command, got, prints)
	require.Equal(r.t, !strings.Contains(prints, "natron: "), succeeded, "whether this succeeded:\n$ %s\n%s", command, got)
	for i, id := range fresh {
		r.ids[id] = found[i+1]
	}
}

func (r *reader) enter(command string) (output string, succeeded bool) {
	r.t.Helper()
	r.typed++
	end := fmt.Sprintf("command %d ended with ", r.typed)
	_, err := fmt.Fprintf(r.keys, "{\n%s\n} < /dev/null > '%s' 2>&1; echo %s$?\n", command, r.path("out/screen"), end)
	require.NoError(r.t, err)
	r.shell.awaitText(end)
	output, _ = r.read("out/screen")
	return output, strings.Contains(r.shell.stdout.String(), end+"0")
}

// pattern matches what the page shows, where ... is any text, or alone any lines. It captures the ids that are new.
func (r *reader) pattern(prints string) (_ *regexp.Regexp, fresh []string) {
	pattern := strings.NewReplacer("\n\\.\\.\\.\n", "\n(?:.*\n)*", `\.\.\.`, ".*").Replace("\n" + regexp.QuoteMeta(squeeze(prints)))
	pattern = shownID.ReplaceAllStringFunc(pattern[1:], func(id string) string {
		if known, ok := r.ids[id]; ok {
			return known
		}
		fresh = append(fresh, id)
		return `(\w+)`
	})
	return regexp.MustCompile("^" + pattern + "$"), fresh
}

// squeeze evens out columns, whose widths depend on their times.
func squeeze(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }
