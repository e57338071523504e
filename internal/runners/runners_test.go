package runners_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestOnlyARepeatableStepWithoutHooksMerelyDelegates(t *testing.T) {
	var delegating []string
	for _, f := range slices.Concat(runners.Functions(nil), runners.FleetFunctions(nil, nil, nil, nil)) {
		step := orchestrate.Step{Kind: f.Kind, Fun: f.Name}
		if !runners.Delegates(orchestrate.Task{Step: step}) {
			continue
		}
		delegating = append(delegating, f.Name)
		assert.True(t, f.Idempotent, f.Name)
		assert.False(t, runners.Delegates(orchestrate.Task{Step: step, Mode: orchestrate.ModeWatch}), f.Name)
		assert.False(t, runners.Delegates(orchestrate.Task{Step: orchestrate.Step{Kind: orchestrate.Module, Fun: f.Name}}), "that would be a plugin")
		step.Hooks = value.NewMap(value.F("unless", value.Str("a command")))
		assert.False(t, runners.Delegates(orchestrate.Task{Step: step}), f.Name)
	}
	assert.ElementsMatch(t, []string{"salt.execute", "salt.function", "salt.state", "salt.runner", "salt.wheel"}, delegating)
}
