package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
)

func TestEventsHaveSaltsShapes(t *testing.T) {
	l := newLab(t)
	l.write("states/a.sls", "idle:\n  test.nop:\n    - fire_event: True\n")
	f := l.startFleet("m1")
	jid := f.async("m1", "state.apply", "a", "test=False")
	run := f.id("runner", "manage.up", "--async")
	const args = `["a", {"test": false, "__kwarg__": true}]`
	for tag, want := range map[string]struct{ keys, values string }{
		"salt/auth":                             {"act id pub result", `{"act": "accept", "id": "m1", "result": true}`},
		"minion_start":                          {"cmd data first id pretag tag", `{"id": "m1", "cmd": "_minion_event", "tag": "minion_start"}`},
		"salt/minion/m1/start":                  {"cmd data first id pretag tag", `{"id": "m1", "first": true}`},
		"salt/presence/change":                  {"lost new", `{"new": ["m1"], "lost": []}`},
		"salt/job/" + jid + "/new":              {"arg fun jid minions missing tgt tgt_type user", `{"fun": "state.apply", "minions": ["m1"], "arg": ` + args + `}`},
		"salt/job/" + jid + "/ret/m1":           {"cmd fun fun_args id jid retcode return success", `{"id": "m1", "success": true, "retcode": 0, "fun_args": ` + args + `}`},
		"salt/run/" + run + "/new":              {"fun fun_args jid user", `{"fun": "runner.manage.up"}`},
		"salt/run/" + run + "/ret":              {"fun fun_args jid return success user", `{"return": ["m1"], "success": true}`},
		"salt/state_result/" + jid + "/m1/idle": {"cmd data id pretag tag", `{"id": "m1"}`},
	} {
		data := decode[map[string]any](t, f.awaitEvent(tag).Data.String())
		assert.Subset(t, slices.Collect(maps.Keys(data)), strings.Fields(want.keys), tag)
		assert.Subset(t, data, decode[map[string]any](t, want.values), tag)
	}
}

func TestCallerReactionRunsOnTheMaster(t *testing.T) {
	l := newLab(t)
	l.rules("- salt/minion/*/start: [salt://react.sls]\n")
	l.write("states/react.sls", "note:\n  caller.cmd.run:\n    - args:\n      - cmd: echo {{ data['id'] }}-seen$MINION >> @LAB@/out/log\n")
	l.startFleet("m1").settle()
	assert.Equal(t, []string{"m1-seen"}, l.log())
}

func TestReactionLoopEnds(t *testing.T) {
	l := newLab(t)
	l.rules("- salt/job/*/ret/*: [salt://again.sls]\n")
	l.write("states/again.sls", "again:\n  local.test.ping:\n    - tgt: '*'\n")
	f := l.startFleet("m1", "m2")
	f.returns("m1", "test.ping")
	f.settle()
	assert.Len(t, f.events("salt/job/*/new"), 2+core.MaxRepeats)

	returns := f.events("salt/job/*/ret/*")
	last := f.event(returns[len(returns)-1].ID)
	require.Len(t, last.Reactions, 1)
	assert.Contains(t, last.Reactions[0].Detail, "has set itself off")
}
