package driver

import (
	"context"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/reactor"
)

// Rules returns the rules that are serving.
func (d *Driver) Rules() *reactor.Rules { return d.rules.Load() }

// SetRules has other rules serve the events that have not been matched yet.
func (d *Driver) SetRules(ctx context.Context, rules *reactor.Rules) error {
	d.rules.Store(rules)
	return d.Tell(ctx, core.Scheduled{Rules: rules})
}

// RuleStates returns what the controls hold for each rule that has anything.
func (d *Driver) RuleStates(ctx context.Context) (map[string]*core.RuleState, error) {
	responses, err := d.askAll(ctx, request{Rules: true})
	states := map[string]*core.RuleState{}
	for _, out := range responses {
		for _, state := range out.Rules {
			if sum := states[state.Rule]; sum != nil {
				sum.Add(state)
			} else {
				states[state.Rule] = state
			}
		}
	}
	return states, err
}

// Line returns where a run stands that awaits a slot, or nil.
func (d *Driver) Line(ctx context.Context, run string) (*core.Line, error) {
	out, err := d.askAbout(ctx, run, request{Line: run})
	return out.Line, err
}
