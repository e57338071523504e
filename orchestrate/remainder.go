package orchestrate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/value"
)

// Remainder returns the plan with which to carry on a run that has ended. A step
// that ran and succeeded keeps its result. One that ran and failed is given that
// result as [Call.Prior]. All the others are judged anew, and so is an onfail step,
// as the failure that it answers may come again.
func (r *Run) Remainder() *Plan {
	plan := &Plan{Steps: slices.Clone(r.plan.Steps), Sources: r.plan.Sources, Taken: slices.Clone(r.plan.Taken)}
	for i := range plan.Steps {
		step, state := &plan.Steps[i], r.steps[i].StepState
		answersFailure := slices.ContainsFunc(step.Requisites, func(q Requisite) bool {
			return q.Kind == highstate.OnFail || q.Kind == highstate.OnFailAny || q.Kind == highstate.OnFailAll
		})
		switch {
		case answersFailure:
			step.Prior = nil
		case state.Phase == PhaseFinished && state.Ran && !step.kept():
			step.Prior, step.PriorStart = &state.Result, cmp.Or(step.PriorStart, state.Start)
			if step.kept() {
				plan.Taken = append(plan.Taken, eventIDs(state.Result)...)
			}
		}
	}
	return plan
}

// eventIDs returns the ids of the events that a step says it has waited for.
func eventIDs(result Result) (ids []string) {
	events, _ := result.Extra.Get("events").(value.List)
	for _, event := range events.All() {
		if event, ok := event.(value.Map); ok {
			ids = append(ids, fmt.Sprint(event.Get("id")))
		}
	}
	return ids
}

// kept reports whether an earlier attempt has done the step.
func (s *Step) kept() bool { return s.Prior != nil && s.Prior.Verdict != Failed }
