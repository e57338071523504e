package e2e

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience bounds every wait. Only a hang should reach it, even under the race
// detector and with an eighth of a core, where a second's work takes over a minute.
const patience = 5 * time.Minute

// result is how a process ended. The code is -1 if a signal killed it.
type result struct {
	code           int
	stdout, stderr string
}

// process is a command that has started. It does not outlive its test.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr capture
	ended          chan struct{}
}

func (l *lab) run(cmd *exec.Cmd) result {
	l.t.Helper()
	return l.start(cmd).wait()
}

func (l *lab) start(cmd *exec.Cmd) *process {
	l.t.Helper()
	p := &process{t: l.t, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	require.NoError(l.t, cmd.Start())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // the exit code says it all
	}()
	l.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		<-p.ended
		assert.NotRegexp(l.t, `WARNING: DATA RACE|\ngoroutine \d+ \[`, p.stderr.String())
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) wait() result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		require.FailNow(p.t, "the command hangs", "%s\n%s%s", p.cmd, &p.stdout, &p.stderr)
	}
	return result{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

func (p *process) stop(signal os.Signal) result {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal), "%s", &p.stderr)
	return p.wait()
}

// await waits for a condition, and fails at once if the process ends without it.
// It looks ever less often, as looking is work that slows what it waits for.
func (p *process) await(what string, holds func() bool) {
	p.t.Helper()
	for began := time.Now(); ; <-time.After(min(5*time.Millisecond+time.Since(began)/20, 100*time.Millisecond)) {
		hope := p.running() && time.Since(began) < patience
		if holds() {
			return
		}
		require.True(p.t, hope, "waited in vain until %s\n%s\n%s%s", what, p.cmd, &p.stdout, &p.stderr)
	}
}

// awaitText waits for the process to print the text, on either stream.
func (p *process) awaitText(text string) {
	p.t.Helper()
	p.await("it prints "+text, func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) })
}

// capture is output that can be read while it is written.
type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(data)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// held is a shell command that never ends by itself while its test lasts. It holds
// a FIFO open, which tells when it has gone even where nobody reaps it.
const held = "exec 3> @LAB@/out/fifo; echo held >> @LAB@/out/log; " + gate

// watchHeld prepares for the command [held], and returns a condition that holds
// while no such command is alive.
func (l *lab) watchHeld() (gone func() bool) {
	l.t.Helper()
	require.NoError(l.t, syscall.Mkfifo(l.path("out/fifo"), 0o600))
	fifo, err := syscall.Open(l.path("out/fifo"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { assert.NoError(l.t, syscall.Close(fifo)) })
	return func() bool {
		n, err := syscall.Read(fifo, make([]byte, 1))
		return n == 0 && err == nil
	}
}

// logged is the condition that steps have written n words to out/log.
func (l *lab) logged(n int) func() bool { return func() bool { return len(l.log()) >= n } }

// noted is [lab.logged] for a test that kills a daemon. A command may begin just before its
// daemon has made the note by which the next one finds it.
func (l *lab) noted(node string, n int) func() bool {
	notes := node + "/var/lib/natron/minion/commands"
	if node == "master" {
		notes = "master/var/lib/natron/master/processes"
	}
	return func() bool {
		if len(l.log()) < n {
			return false
		}
		entries, _ := os.ReadDir(l.path(notes))
		return len(entries) > 0
	}
}
