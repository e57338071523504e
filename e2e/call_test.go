package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (l *lab) call(args ...string) result {
	l.t.Helper()
	return l.run(l.on("solo", "natron", append([]string{"call"}, args...)...))
}

func TestCallNeedsNoSettings(t *testing.T) {
	l := newLab(t)
	l.write("pillar/top.sls", "base:\n  box1: [data]\n")
	l.write("pillar/data.sls", "word: {{ grains['id'] }}-secret\n")
	l.write("states/a.sls", step("say", "echo {{ pillar['word'] }} {{ opts['id'] }} >> @LAB@/out/log"))
	empty := l.path("home")

	r := l.run(l.command("natron", "call", "-c", empty, "--local", "--file-root", "states", "--pillar-root=pillar", "--id", "box1", "state.apply", "a"))
	require.Zero(t, r.code, r.stderr)
	assert.Regexp(t, `(?s)^local:\n.*ID: say.*Summary for local`, r.stdout)
	assert.Equal(t, []string{"box1-secret", "box1"}, l.log())
}

func TestRefusedCallNamesTheWaysOut(t *testing.T) {
	l := newLab(t)
	l.write("m1/minion", "root_dir: .\nid: m1\nmaster: 127.0.0.1:"+l.port(l.startMaster().natsURL)+"\n")
	r := l.run(l.on("m1", "natron", "call", "-t", "0", "test.ping"))
	assert.Equal(t, 1, r.code)
	assert.Contains(t, r.stderr, "natron key -a m1")
	assert.Contains(t, r.stderr, "--local")
}

func TestCallArguments(t *testing.T) {
	l := newLab(t)
	r := l.call("test.arg_clean", "-5", "--out", "json", "-1.5", "n=-2", "--", "--flag")
	assert.JSONEq(t, `{"local": {"args": [-5, -1.5, "--flag"], "kwargs": {"n": -2}}}`, r.stdout)
	assert.Equal(t, "local:\n    a\n    b\n", l.call("cmd.run", "echo a; echo b").stdout, "what an operator types is not outside text")
	assert.Contains(t, l.call("-g").stdout, "role:\n        web")
}

func TestCallExitCodes(t *testing.T) {
	l := newLab(t)
	l.write("states/fails.sls", step("bad", "false"))
	for _, c := range []struct {
		args []string
		own  int
		says string
	}{
		{[]string{"cmd.run", "echo oops; exit 7"}, 7, "oops"},
		{[]string{"state.apply", "fails"}, 2, "Result: False"},
		{[]string{"state.apply", "absent"}, 1, "absent"},
		{[]string{"test.pnig"}, 1, `closest is "test.ping"`},
		{[]string{"test.ping", "--file-root", "nowhere"}, 1, "not a directory"},
	} {
		r := l.call(c.args...)
		assert.Equal(t, 1, r.code, c.args)
		assert.Contains(t, r.stdout+r.stderr, c.says)
		assert.Equal(t, c.own, l.call(append(c.args, "--retcode-passthrough", "--out=quiet")...).code, c.args)
	}
	l.write("pillar/top.sls", "{{ nope }}\n")
	r := l.call("pillar.items", "--retcode-passthrough")
	assert.Equal(t, 5, r.code)
	assert.Contains(t, r.stderr, "top.sls:1: ")
}

func TestCallEndsItsCommands(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			l := newLab(t)
			gone := l.watchHeld()
			l.write("states/a.sls", step("slow", held)+logs("rescue", "onfail: [slow]"))
			call := l.start(l.on("solo", "salt-call", "state.apply", "a"))
			call.await("the step runs", l.logged(1))
			assert.Equal(t, 130, call.stop(signal).code)
			assert.True(t, gone())
			assert.Equal(t, []string{"held"}, l.log())
		})
	}
}

func TestStateOutputFlags(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", "idle: test.nop\n"+logs("busy"))
	assert.Contains(t, l.call("state.apply", "a", "--state-output=terse").stdout, "Name: idle - Function: test.nop")
	brief := l.call("state.apply", "a", "--state_verbose", "False").stdout
	assert.Contains(t, brief, "ID: busy")
	assert.NotContains(t, brief, "ID: idle")
	assert.NotContains(t, brief, "\x1b[")
	assert.Contains(t, l.call("state.apply", "a", "--force-color").stdout, "\x1b[")
}
