package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/engine"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// say is a state whose comment is its name in JSON, and whose changes hold that name.
func say() orchestrate.Function {
	return state("t.say", func(_ context.Context, _ *orchestrate.Call, name value.Value) orchestrate.Result {
		return orchestrate.Result{Comment: value.Str(string(value.JSON(name))), Changes: value.NewMap(value.F("said", name))}
	})
}

// lastWord returns the comment of a run's last step, or else why it has none.
func lastWord(run engine.Run) string {
	if len(run.Steps) == 0 {
		return strings.Join(run.Errors, "\n")
	}
	return run.Steps[len(run.Steps)-1].Comment.Text()
}

type story struct{ sls, want string }

// tell runs each runbook, for an event whose data has n and text.
func tell(t *testing.T, stories []story) {
	files := map[string]string{}
	for i, s := range stories {
		files[fmt.Sprint("s", i, ".sls")] = s.sls
	}
	e := start(t, configure(t, files, say()))
	for i, s := range stories {
		assert.Contains(t, lastWord(e.wait(e.emit(fmt.Sprint("go/s", i), `{n: 2, text: "$[[ 1 + 1 ]]"}`))), s.want, s.sls)
	}
}

func TestStepExpressions(t *testing.T) {
	const a = "a: {t.say: [name: hello]}\n"
	tell(t, []story{
		{a + "b: {t.say: [name: '$[[ steps.a.changes.said ]], $[[ pillar.n + 1 ]] $[[ event.tag ]]']}", `"hello, 3 go/s0"`},
		{"b: {t.say: [name: 'after $[[ steps.a.changes.said ]]']}\n" + a, `"after hello"`},
		{a + "b: {t.say: [name: '$[[ toJSON(steps.a.result) ]]', when: steps.a.ran && pillar.n == 2]}", `"true"`},
		{"b: {t.say: [when: pillar.n > 2]}", "Not run: when is false"},
		{"b: {t.say: [when: False]}", "Not run: when is false"},
		{"a: {t.say: [when: False]}\nb: {t.say: [name: 'ok: $[[ len(steps.a.minions.ok) ]]', when: not steps.a.ran]}", `"ok: 0"`},
		{"a: test.fail_without_changes\nb: {t.say: [when: steps.a.result == false]}", `"b"`},
		{"a: {t.say: [when: False]}\nb: {t.say: [onchanges: [a]]}", "Not run"},

		{"b: {t.say: [name: '{{ pillar.text }}']}", `"$[[ 1 + 1 ]]"`},
		{"b: {t.say: [name: '{{ pillar.text }} $[[ 2 + 2 ]]']}", `"$[[ 1 + 1 ]] 4"`},
		{"a: {t.say: [name: '$[[ pillar.text ]]']}\nb: {t.say: [name: '$[[ steps.a.changes.said ]]']}", `"$[[ 1 + 1 ]]"`},
		{"b: {t.say: [when: '\"{{ pillar.text }}\" != \"\"']}", "outside or secret text"},
		{"b: {t.say: [name: '$[[ \"{{ pillar.text }}\" ]]']}", "outside"},

		{"build: t.say\nb: {t.say: [name: '$[[ steps.biuld.ran ]]']}", `.sls:2: step "b" reads unknown step "biuld"`},
		{"b: {t.say: [when: 'pillar.n >']}", `.sls:1: step "b": when: `},
		{"b: {t.say: [when: '$[[ true ]]']}", "leave out the $[[ ]]"},
		{a + "b: {t.say: [order: '$[[ 1 ]]']}", "cannot hold $[[ ]]"},
		{"a: {t.say: [when: steps.b.ran]}\nb: {t.say: [when: steps.a.ran]}", ".sls:"},
	})
}

func TestWaitingForEvents(t *testing.T) {
	send := func(id, data string) string { return id + ": {event.send: [name: up, data: " + data + "]}\n" }
	await := func(id, more string) string { return id + ": {salt.wait_for_event: [name: 'u?', " + more + "]}\n" }
	tell(t, []story{
		{send("a", "{id: x}") + await("w", "id_list: [x]"), "All events were seen"},
		{send("a", "{id: x}") + await("w", "id_list: [x, z], timeout: 0.01"), "No event u? came within 10ms from z"},
		{send("a", "{}") + "1ms: natron.sleep\nb: test.nop\n" + await("w", "timeout: 0.01"), "No event"},
		{send("a", "{}") + "1ms: natron.sleep\nb: test.nop\n" + await("w", "require: [a]"), "All events were seen"},
		{send("a", "{}") + await("v", "require: [a]") + await("w", "require: [a], timeout: 0.01"), "No event"},
		{send("a", "{}") + send("b", "{}") + await("v", "require: [a]") + await("w", "require: [a]"), "All events were seen"},
		{send("a", "{n: 1}") + await("w", "match: data.n == pillar.n, timeout: 0.01"), "No event"},
		{
			send("a", "{n: 1}") + send("b", "{n: 2, word: mine}") + await("w", "require: [a], match: data.n == pillar.n && steps.b.ran") +
				"c: {t.say: [name: '$[[ steps.w.events[0].data.word ]]']}", `"mine"`,
		},
		{await("w", "match: 'data.n =='"), `step "w": match: `},
		{"10ms: natron.sleep", "Slept for 10ms"},
		{"nap: natron.sleep", "say how long"},
	})
}

func TestRunsOfOneEventOverlapThoughTheirReactionsShareAnID(t *testing.T) {
	const events = 5
	var arrived sync.WaitGroup
	arrived.Add(2 * events)
	reaction := "same: {runner.state.orchestrate: [mods: meet]}"
	config := configure(t, map[string]string{"one.sls": reaction, "two.sls": reaction, "meet.sls": "a: t.meet"},
		state("t.meet", func(context.Context, *orchestrate.Call, value.Value) orchestrate.Result {
			arrived.Done()
			arrived.Wait()
			return orchestrate.Result{}
		}))
	config.Rules = []reactor.Rule{{Tags: []string{"both"}, React: []string{"salt://one.sls", "salt://two.sls"}}}
	e := start(t, config)
	var ids []string
	for range events {
		ids = append(ids, e.emit("both", "{}"))
	}
	for _, id := range ids {
		runs, err := e.Wait(t.Context(), id)
		require.NoError(t, err)
		require.Len(t, runs, 2)
		assert.Equal(t, orchestrate.StatusSucceeded, runs[0].Status)
		assert.Equal(t, orchestrate.StatusSucceeded, runs[1].Status)
	}
}
