package orchestrate

import (
	"fmt"
	"time"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/value"
)

// outputs returns the steps that a step's expressions name, as they see them.
func (r *Run) outputs(step *Step) value.Map {
	var steps value.MapBuilder
	for i := range step.behind(highstate.After) {
		steps.Set(r.plan.Steps[i].ID, r.steps[i].output())
	}
	return steps.Map()
}

// output is a step as expressions see it. One that did not run has empty results.
func (s *StepState) output() value.Map {
	var none value.List
	out := value.NewMap(
		value.F("ran", value.Bool(s.Ran)), value.F("result", nil), value.F("changes", value.Map{}), value.F("comment", value.Str("")),
		value.F("minions", value.NewMap(
			value.F("ok", none), value.F("failed", none), value.F("lost", none), value.F("unknown", none), value.F("not_attempted", none),
		)),
	)
	if !s.Ran {
		return out
	}
	if s.Result.Verdict != WouldChange {
		out = out.With("result", value.Bool(s.Result.Verdict == OK))
	}
	out = out.With("changes", s.Result.Changes).With("comment", s.Result.Comment).Merge(s.Result.Extra)
	return value.Marked(out, value.Outside).(value.Map)
}

// lookBack returns the earliest start among a step's requisites, or else that of the
// step before it. For the first step it is zero, unless an earlier attempt began it.
func (r *Run) lookBack(step int) (since time.Time) {
	for _, requisite := range r.plan.Steps[step].Requisites {
		for _, i := range requisite.Steps {
			if start := r.lastStart(i); requisite.Kind != highstate.After && (since.IsZero() || start.Before(since)) {
				since = start
			}
		}
	}
	switch {
	case !since.IsZero():
		return since
	case step > 0:
		return r.lastStart(step - 1)
	}
	return r.plan.Steps[step].PriorStart
}

// lastStart returns when a step began its work, which for a kept one was in an earlier attempt.
func (r *Run) lastStart(step int) time.Time {
	if s := &r.plan.Steps[step]; s.kept() {
		return s.PriorStart
	}
	return r.steps[step].Start
}

// Vars returns the variables of the step's expressions: steps, pillar and event.
func (c *Call) Vars() value.Map {
	return value.NewMap(value.F("steps", c.steps), value.F("pillar", c.Pillar), value.F("event", c.Event))
}

// evaluate tests the step's when, and then puts values in place of its $[[ ]]. It
// returns why the step is not to run, or "".
func (t *Task) evaluate(call *Call) (why string, err error) {
	when := t.Step.Hooks.Get("when")
	if source, isText := when.(value.String); isText && t.Wake == nil {
		condition, err := highstate.Condition(source, highstate.StepVariables())
		holds := false
		if err == nil {
			holds, err = condition.Holds(call.Vars())
		}
		if err != nil {
			return "", fmt.Errorf("when: %w", err)
		}
		if !holds {
			return "Not run: when is false: " + condition.Explain(call.Vars()), nil
		}
	} else if t.Step.Hooks.Has("when") && !value.Truth(when) {
		return "Not run: when is false", nil
	}
	if !t.Step.Computed {
		return "", nil
	}
	template, err := expression.CompileTemplate(value.NewList(t.Step.Kwargs, t.Step.Hooks, t.Step.Shell), highstate.StepVariables()...)
	if err != nil {
		return "", err
	}
	expanded, err := template.Expand(call.Vars())
	if err != nil {
		return "", err
	}
	parts := expanded.(value.List)
	t.Step.Kwargs, t.Step.Hooks, t.Step.Shell = parts.At(0).(value.Map), parts.At(1).(value.Map), parts.At(2).(value.Map)
	return "", nil
}

// unforeseeable reports whether the step reads results that a dry run does not have.
func (t *Task) unforeseeable() bool {
	for _, step := range t.steps.All() {
		if out := step.(value.Map); t.Context.Test && value.Truth(out.Get("ran")) && out.Get("result") == nil {
			return true
		}
	}
	return false
}
