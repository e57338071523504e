package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Run is a run that has ended.
type Run struct {
	ID string
	// Rule is the rule that started the run, if one did.
	Rule   string
	Status orchestrate.Status
	// Errors say why the run ended without its steps deciding so, as when its
	// runbook does not render.
	Errors []string
	// Steps are those that finished, in the order of the plan.
	Steps []Step
}

// Step is a step that finished.
type Step struct {
	ID  string
	Fun string
	orchestrate.Result
}

// Emit sends an event, and returns its id once it is on disk.
func (e *Engine) Emit(ctx context.Context, tag string, data value.Map) (id string, err error) {
	return e.driver.Emit(ctx, reactor.Event{Tag: tag, Data: data, Source: "api"})
}

// Start starts a run without an event, and returns its id once that is on disk.
func (e *Engine) Start(ctx context.Context, request orchestrate.Request) (id string, err error) {
	return e.driver.Submit(ctx, request, "engine")
}

// Cancel ends a run, with its steps under way and the runs that it started.
func (e *Engine) Cancel(ctx context.Context, id string) error {
	return e.driver.Cancel(ctx, id, "cancelled by the program")
}

// Wait returns a run once it has ended. Given an event's id, it returns the runs
// that the event started, once all have ended.
//
// A run that failed is no error. A rule that could not start its run is one, and
// comes together with the runs that the other rules started.
func (e *Engine) Wait(ctx context.Context, id string) ([]Run, error) {
	started := []string{id}
	var faults []error
	if ids.IsEvent(id) {
		event, err := e.driver.History().Decided(ctx, id)
		if err != nil {
			return nil, err
		}
		started = nil
		for _, r := range event.Reactions {
			if started = append(started, r.Runs...); r.Outcome.Faulty() {
				faults = append(faults, fmt.Errorf("rule %s: %s: %s", r.Rule, r.Outcome, r.Detail))
			}
		}
	}
	runs := make([]Run, len(started))
	for i, id := range started {
		var err error
		if runs[i], err = e.follow(ctx, id); err != nil {
			return nil, err
		}
	}
	return runs, errors.Join(faults...)
}

func (e *Engine) follow(ctx context.Context, id string) (Run, error) {
	stored, err := e.driver.History().Follow(ctx, id, nil)
	if err != nil {
		return Run{}, err
	}
	run := Run{ID: id, Rule: stored.Rule, Status: stored.Status, Errors: stored.Errors}
	if stored.Machine == nil {
		return run, nil
	}
	for i, step := range stored.Machine.Plan().Steps {
		if state := stored.Machine.Step(i); state.Phase == orchestrate.PhaseFinished && !state.Hidden {
			run.Steps = append(run.Steps, Step{step.ID, step.Fun, state.Result})
		}
	}
	return run, nil
}
