package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// onTerminal returns what a command prints to a pseudo-terminal.
func (l *lab) onTerminal(cmd *exec.Cmd) string {
	l.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(l.t, err)
	defer screen.Close()
	require.NoError(l.t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(l.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_WRONLY|unix.O_NOCTTY, 0)
	require.NoError(l.t, err)

	cmd.Stdout, cmd.Stderr = terminal, terminal
	p := l.start(cmd)
	require.NoError(l.t, terminal.Close())
	shown, _ := io.ReadAll(screen) // a terminal ends with an error
	require.Zero(l.t, p.wait().code)
	return string(shown)
}

func TestColourOnATerminal(t *testing.T) {
	l := newLab(t)
	coloured := func(env string, flags ...string) bool {
		cmd := l.on("solo", "salt-call", append(flags, "test.ping")...)
		cmd.Env = append(cmd.Env, env)
		return strings.Contains(l.onTerminal(cmd), "\x1b[")
	}
	assert.True(t, coloured("TERM=xterm"))
	assert.False(t, coloured("TERM=xterm", "--no-color"))
	assert.False(t, coloured("TERM=xterm", "--out=json"))
	assert.False(t, coloured("TERM=dumb"))
	assert.False(t, coloured("NO_COLOR=1"))
	assert.True(t, coloured("NO_COLOR=1", "--force-color"))
}

func TestEventsFitATerminal(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	text := strings.Repeat("x", 200)
	l.ok("emit", "long", "text="+text)
	assert.Contains(t, l.ok("events", "--limit=1"), text)
	line := strings.TrimSpace(l.onTerminal(l.on("master", "natron", "events", "--limit=1", "--no-color")))
	assert.Len(t, []rune(line), 80)
}

func TestProgressLineOnATerminal(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	const erase = "\r\x1b[K"
	shown := f.onTerminal(f.on("master", "salt", "--no-color", "--batch=1", "*", "test.ping"))
	assert.Contains(t, shown, "1 of 2 minions have answered; waiting for m2"+erase+"m2:")
	assert.True(t, strings.HasSuffix(shown, erase), "the line is gone at the end: %q", shown)
	assert.Empty(t, f.natron("exec", "*", "test.ping").stderr)
}
