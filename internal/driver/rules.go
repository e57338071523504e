package driver

import (
	"context"
	"time"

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
func (d *Driver) RuleStates(ctx context.Context) (states map[string]*core.RuleState, err error) {
	err = d.loop.look(ctx, func(p *core.Partition) { states = p.Rules(time.Now()) })
	return states, err
}

// Line returns where a run stands that awaits a slot, or nil.
func (d *Driver) Line(ctx context.Context, run string) (line *core.Line, err error) {
	err = d.loop.look(ctx, func(p *core.Partition) { line = p.Line(run) })
	return line, err
}
