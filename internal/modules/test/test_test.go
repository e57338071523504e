package test_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/test"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestStates(t *testing.T) {
	const ok, failed, would = orchestrate.OK, orchestrate.Failed, orchestrate.WouldChange
	for _, tt := range []struct {
		name, kwargs string
		live, dry    orchestrate.Verdict
		changes      bool
	}{
		{"nop", "anything: 1", ok, ok, false},
		{"succeed_with_changes", "", ok, would, true},
		{"fail_without_changes", "", failed, failed, false},
		{"fail_with_changes", "", failed, would, true},
		{"configurable_test_state", "", ok, would, true},
		{"configurable_test_state", "result: False, changes: False", failed, ok, false},
		{"show_notification", "text: hello", ok, ok, false},
		{"check_pillar", "present: a, integer: 'a:n', listing: ['a:l'], dictionary: a", ok, ok, false},
		{"check_pillar", "present: b", failed, failed, false},
		{"check_pillar", "string: 'a:n'", failed, failed, false},
	} {
		t.Run(tt.name+" "+tt.kwargs, func(t *testing.T) {
			states := calltest.New(orchestrate.State, test.Functions(""))
			states.Pillar = valuetest.Map(t, "a: {n: 1, l: []}")
			result := states.Do(t, "test."+tt.name, "name: x, "+tt.kwargs)
			assert.Equal(t, tt.live, result.Verdict)
			assert.Equal(t, tt.changes, result.Changes.Len() > 0)
			states.Test = true
			assert.Equal(t, tt.dry, states.Do(t, "test."+tt.name, "name: x, "+tt.kwargs).Verdict)
		})
	}
}

func TestStatesReport(t *testing.T) {
	states := calltest.New(orchestrate.State, test.Functions(""))
	states.Changed = []string{"cmd: a"}
	assert.JSONEq(t, `{"Requisites with changes":["cmd: a"]}`, states.Do(t, "test.mod_watch", "sfun: nop").Changes.String())
	assert.JSONEq(t, `{"warnings":["mind"]}`, states.Do(t, "test.configurable_test_state", "warnings: mind").Extra.String())
	assert.Equal(t, "mine", states.Do(t, "test.fail_without_changes", "comment: mine").Comment.Text())
	states.Refuses(t, "test.configurable_test_state", map[string]string{"result: maybe": "or Random"})
	states.Refuses(t, "test.check_pillar", map[string]string{"": "no keys to check"})
}

func TestModules(t *testing.T) {
	modules := calltest.New(orchestrate.Module, test.Functions("1.2"))
	for _, tt := range []struct{ name, args, want string }{
		{"ping", "[]", `true`},
		{"version", "[]", `"1.2"`},
		{"echo", "[[a]]", `["a"]`},
		{"arg", "[a, 1]", `{"args":["a",1],"kwargs":{}}`},
		{"arg_repr", "[a]", `{"args":"('a',)","kwargs":"{}"}`},
		{"arg_type", "[1.5, null]", `{"args":["<class 'float'>","<class 'NoneType'>"],"kwargs":{}}`},
		{"rand_sleep", "[0]", `true`},
	} {
		args, _ := valuetest.YAML(t, tt.args).(value.List)
		result, err := modules.Invoke(t.Context(), orchestrate.Module, "test."+tt.name, args, value.Map{})
		require.NoError(t, err)
		assert.Equal(t, tt.want, string(value.JSON(result.Value)))
	}
	assert.Contains(t, string(value.JSON(modules.Do(t, "test.fib", "num: 100").Value)), "[354224848179261915075,")
	assert.Equal(t, 42, modules.Do(t, "test.retcode", "").Retcode)
	modules.Refuses(t, "test.exception", map[string]string{"message: boom": "boom"})
	modules.Refuses(t, "test.fib", map[string]string{"num: 1000000000": "want 0 to 100000"})
}

func TestCancelEndsSleep(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := calltest.New(orchestrate.Runner, test.Functions("")).Invoke(ctx, orchestrate.Runner, "test.sleep", value.NewList(value.Int(3600)), value.Map{})
	assert.ErrorIs(t, err, context.Canceled)
}
