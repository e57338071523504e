package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

func (l *lab) event(id string) api.EventDetail {
	l.t.Helper()
	return decode[api.EventDetail](l.t, l.ok("events", id, "--out=json"))
}

func TestEmitTakesDataInEachForm(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	const want = `{"n":-1,"text":"a: b\nc","on":true}`
	for _, args := range [][]string{{want}, {"n=-1", "text=a: b\nc", "on=yes"}, {`{n: -1, text: "a: b\nc"}`, "on=True"}} {
		assert.JSONEq(t, want, l.event(l.id(append([]string{"emit", "a/b"}, args...)...)).Data.String())
	}
	piped := l.on("master", "natron", "emit", "a/b", "-", "--out=json")
	piped.Stdin = strings.NewReader("\ufeff" + want + "\r\n")
	assert.JSONEq(t, want, l.event(decode[api.Created](t, l.run(piped).stdout).ID).Data.String())

	for data, cause := range map[string]string{`{"a":`: "line 1, column 6", "word": "neither a JSON object nor KEY=VALUE", "-": "not JSON"} {
		r := l.natron("emit", "refused", data)
		assert.Equal(t, 64, r.code)
		assert.Contains(t, r.stderr, cause)
	}
	assert.Empty(t, l.ok("events", "refused", "--since", "1h"))
}

func TestEmitWait(t *testing.T) {
	l := newLab(t)
	l.rules(`- {name: build, tag: ci/*, when: data.code != nil, orchestrate: build, pillar: {code: '$[[ data.code ]]'}}
- ci/broken: [salt://broken.sls]
`)
	l.write("states/build.sls", step("make", "exit {{ pillar['code'] }}"))
	l.write("states/broken.sls", "# a comment\n{{ data['a']['b'] }}\n")
	l.startMaster()
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"ci/push", "code=0"}, 0, `(?s)Rule build: +started \d{20}.*ID: make.*Result: True`},
		{[]string{"ci/push", "code=3"}, 1, `Result: False`},
		{[]string{"ci/push"}, 0, `Rule build: +condition false\n  data.code != nil`},
		{[]string{"ci/broken", "code=0"}, 1, `(?s)\(salt://broken.sls\): +error\n  \S+broken.sls:2: .*Result: True`},
		{[]string{"other"}, 0, `No rule matches the tag other`},
	} {
		args := append([]string{"emit", "--wait"}, c.args...)
		r := l.natron(args...)
		assert.Equal(t, c.code, r.code, c.args)
		assert.Regexp(t, c.says, r.stdout)

		r = l.natron(append(args, "--out=json")...)
		assert.Equal(t, c.code, r.code, c.args)
		assert.True(t, decode[api.EventDetail](t, r.stdout).Decided)
	}
	broken := decode[[]api.Event](t, l.ok("events", "ci/broken", "--limit", "1", "--out=json"))
	assert.Regexp(t, `(?s)Tag: +ci/broken.*code: 0.*broken.sls:2: `, l.ok("events", broken[0].ID))
}

func TestSampleTemplatesRunUnchanged(t *testing.T) {
	l := newLab(t)
	l.rules("- 'fleet/*': [salt://react.sls]\n")
	l.write("states/react.sls", `{% for m in data.get('minions', {}) %}
handle_{{m}}:
  runner.state.orchestrate:
    - mods: orchestration.test
    - pillar: {target_server: {{m}}}
{% endfor %}
`)
	l.write("states/orchestration/test.sls", `{% set target = salt['pillar.get']('target_server') %}
notify_{{ target }}:
  cmd.run:
    - name: echo {{ target }}
`)
	l.startMaster()
	runs := decode[struct{ Runs []api.Run }](t, l.ok("emit", "fleet/new", "minions=[web1, web2, db1]", "--wait", "--out=json")).Runs
	require.Len(t, runs, 3)
	for i, name := range []string{"web1", "web2", "db1"} {
		require.Len(t, runs[i].Steps, 1)
		assert.Equal(t, "notify_"+name, runs[i].Steps[0].ID)
		assert.Contains(t, runs[i].Steps[0].Result.String(), `"stdout":"`+name+`"`)
	}
}

// inParallel calls do with each number below n, some at once.
func inParallel(n int, do func(int)) {
	const workers = 32
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := w; i < n; i += workers {
				do(i)
			}
		})
	}
	wg.Wait()
}

func TestPastEventsSpanPages(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	const count = api.MaxPageSize + 50
	inParallel(count, func(i int) { assert.Equal(t, http.StatusOK, m.hook(fmt.Sprint("n/", i), "{}")) })
	l.ok("emit", "unrelated")

	var ids []string
	for _, event := range decode[[]api.Event](t, l.ok("events", "salt/*", "--since", "1h", "--out=json")) {
		ids = append(ids, event.ID)
	}
	assert.True(t, slices.IsSorted(ids), "the oldest comes first")
	require.Len(t, slices.Compact(ids), count)
	assert.Regexp(t, "^.* "+ids[count-1]+" .*\n.* unrelated .*\n$", l.ok("events", "--limit", "2"))
}

func TestFollowEventsAcrossRestarts(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	l.ok("emit", "app/past")
	follower := l.start(l.on("master", "natron", "events", "app/*", "--since", "1h", "--follow", "--out=json"))
	follower.awaitText("app/past")
	for _, tag := range []string{"app/one", "app/two"} {
		// Held still, the follower misses the event and has to ask for it.
		follower.pause()
		m.crash()
		m = l.startMaster()
		l.ok("emit", "unrelated")
		l.ok("emit", tag)
		require.NoError(t, follower.cmd.Process.Signal(syscall.SIGCONT))
		follower.awaitText(tag)
		l.ok("emit", tag+"/live")
		follower.awaitText(tag + "/live")
	}
	r := follower.stop(syscall.SIGINT)
	assert.Zero(t, r.code)
	var tags []string
	for line := range strings.Lines(r.stdout) {
		tags = append(tags, decode[api.Event](t, line).Tag)
	}
	assert.Equal(t, []string{"app/past", "app/one", "app/one/live", "app/two", "app/two/live"}, tags)
}

func TestFollowShowsOnlyNewEvents(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	l.ok("emit", "past")
	follower := l.start(l.on("master", "natron", "events"))
	follower.await("it shows an event", func() bool {
		l.ok("emit", "new", "a=1")
		return follower.stdout.String() != ""
	})
	assert.Regexp(t, `^([-\d]+ [:\d]+  e\w+  new  \{"a":1\}\n)+$`, follower.stop(syscall.SIGTERM).stdout)
}

func TestOutsideTextCannotDriveTheTerminal(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: say, tag: say, orchestrate: say, pillar: {text: '$[[ data.text ]]'}}\n- say: [salt://raise.sls]\n")
	l.write("states/say.sls", "{{ pillar['text'] }}:\n  cmd.run:\n    - name: printf %s {{ pillar['text'] }}; false\n")
	l.write("states/raise.sls", "{{ raise(data['text']) }}\n")
	l.startMaster()
	for _, format := range []string{"highstate", "json", "yaml", "nested", "txt", "raw"} {
		all := []result{l.natron("emit", "say", `{"text": "seen\u001b[2J\u0007\r\u007f\u009b\u202e"}`, "--wait", "--out", format)}
		run := l.runs("--limit=1")[0]
		for _, args := range [][]string{{"events", "--since=1h"}, {"events", run.Event}, {"runs", "show", run.ID, "--rendered"}} {
			all = append(all, l.natron(append(args, "--out", format)...))
		}
		for _, r := range all {
			assert.Contains(t, r.stdout, "seen")
			assert.False(t, strings.ContainsAny(r.stdout+r.stderr, "\x1b\a\r\x7f\u009b\u202e"), "%s: %q", format, r.stdout+r.stderr)
		}
	}
}
