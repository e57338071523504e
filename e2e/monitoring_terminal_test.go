package e2e

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertTame wants text that shows the word which the control characters came with, and none of them.
func assertTame(t *testing.T, what, text string) {
	t.Helper()
	assert.Contains(t, text, "marker", what)
	assert.True(t, utf8.ValidString(text), "%s: %q", what, text)
	for line := range strings.SplitSeq(text, "\n") {
		if strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl) }) {
			t.Errorf("%s prints %q", what, line)
			return
		}
	}
}

func TestNoCommandLetsOutsideTextDriveTheTerminal(t *testing.T) {
	const (
		// As JSON has it, and as printf does, with a byte that is not UTF-8.
		hostile = `marker\u001b[2J\u001b]0;title\u0007\r\b\u007f\u009b1m\u202e\u2028end`
		printed = `printf 'marker\033[2J\007\r\010\177\302\2331m\342\200\256\233end'`
	)
	l := newLab(t)
	l.write("states/echo.sls", stepOf("out", "cmd.run", "name: |\n        "+printed))
	l.write("states/book.sls", stepOf("{{ pillar.text }}", "test.configurable_test_state", "result: False", "comment: {{ pillar.text }}")+
		stepOf("fleet", "salt.state", "tgt: m1", "sls: echo")+stepOf("ask", "natron.approval", "name: {{ pillar.text }}"))
	l.write("states/raise.sls", "{{ raise(data.post.text) }}")
	l.rules(`
  - {name: book, tag: salt/netapi/hook/*, orchestrate: book, pillar: {text: "$[[ data.post.text ]]"}, throttle: 1h, key: data.post.text}
  - {name: raise, tag: salt/netapi/hook/*, react: salt://raise.sls}
`)
	l.set("master", "log_level: debug")
	l.set("m1", `grains: {motd: "`+hostile+`"}`)
	f := l.startFleet("m1")
	send := func() {
		require.Equal(t, http.StatusOK, f.master.hook(url.PathEscape("marker\u202eend"), `{"text": "`+hostile+`", "`+hostile+`": 1}`))
		f.master.request(http.MethodPost, "/hook/"+url.PathEscape("marker\x1b[2J\x7f\u009b"), "", "{}")
		f.master.awaitText("rule did not run")
	}
	follower := f.start(f.on("master", "natron", "events", "--since", "1h", "--follow"))
	send()
	f.master.await("the run begins", func() bool { return len(f.runs("--rule", "book")) > 0 })
	run := f.awaitStatus(f.runs("--rule", "book")[0].ID, waiting)

	check := func(formats []string, commands ...[]string) {
		for _, command := range commands {
			for _, format := range formats {
				args := slices.Concat(command, strings.Fields(format))
				r := f.natron(args...)
				assertTame(t, strings.Join(args, " "), r.stdout+r.stderr)
			}
		}
	}
	usual, all := []string{""}, []string{"", "--out=json", "--out=yaml", "--out=nested", "--out=raw", "--out=txt"}
	check(all, []string{"events", run.Event}, []string{"runs", "show", run.ID}, []string{"exec", "m1", "cmd.run", printed})
	check(usual, []string{"why", run.ID}, []string{"runs", "show", run.ID, "--graph"})
	f.ok("runs", "reject", run.ID, "--reason", "marker\x1b[2J")
	f.awaitStatus(run.ID, failed)
	check(usual, []string{"events", "--since=1h"}, []string{"why", run.Event}, []string{"runs", "show", run.ID}, []string{"runs", "show", run.ID, "--rendered"},
		[]string{"rules", "list"}, []string{"runs", "show", "marker\x1b[2J"},
		[]string{"orch", "echo"}, []string{"runner", "salt.execute", "m1", "grains.item", "arg=[motd]"},
		[]string{"exec", "m1", "state.apply", "echo"}, []string{"exec", "m1", "state.apply", "echo", "--state-output=terse"}, []string{"exec", "m1", "grains.items"})
	called := f.run(f.on("solo", "natron", "call", "state.apply", "echo"))
	assertTame(t, "call", called.stdout+called.stderr)
	assertTame(t, "events --follow", follower.stop(syscall.SIGTERM).stdout)
	assertTame(t, "the log", f.master.stderr.String())

	f.startJSONMaster()
	send()
	assertTame(t, "the log as JSON", f.master.stop(syscall.SIGTERM).stderr)
}
