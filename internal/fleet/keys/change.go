package keys

import (
	"context"
	"slices"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// decision is what an operator does to keys.
type decision struct {
	act   string
	apply func(record, []state) record
	// from lists the states that it may take keys from, the preferred one first.
	from []state
}

// including adds a state to take keys from, if asked to.
func (d decision) including(st state, asked bool) decision {
	if asked {
		d.from = append(slices.Clip(d.from), st)
	}
	return d
}

type acceptArgs struct {
	matchArgs
	Rejected bool `arg:"include_rejected" help:"also accept rejected keys"`
	Denied   bool `arg:"include_denied" help:"also accept denied keys, each in place of its id's accepted key"`
}

type rejectArgs struct {
	matchArgs
	Accepted bool `arg:"include_accepted" help:"also reject accepted keys"`
	Denied   bool `arg:"include_denied" help:"also reject denied keys"`
}

// changes defines key.accept, key.reject and key.delete for one way to pick keys.
func changes(s *Store, suffix, which string, pick func(match value.Value) (selection, error)) []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Wheel, Name: name + suffix, Help: help + " " + which + ".", Idempotent: true}
	}
	run := func(ctx context.Context, call *orchestrate.Call, match value.Value, d decision) (orchestrate.Result, error) {
		sel, err := pick(match)
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case call.Test:
			return s.rehearse(sel, d), nil
		}
		return s.decide(ctx, call, sel, d)
	}
	return []orchestrate.Function{
		orchestrate.Define(about("key.accept", "Accept the pending keys"), func(ctx context.Context, call *orchestrate.Call, args acceptArgs) (orchestrate.Result, error) {
			d := decision{"accept", record.accept, []state{pending}}
			return run(ctx, call, args.Match, d.including(rejected, args.Rejected).including(denied, args.Denied))
		}),
		orchestrate.Define(about("key.reject", "Reject the pending keys"), func(ctx context.Context, call *orchestrate.Call, args rejectArgs) (orchestrate.Result, error) {
			d := decision{"reject", record.reject, []state{pending}}
			return run(ctx, call, args.Match, d.including(accepted, args.Accepted).including(denied, args.Denied))
		}),
		orchestrate.Define(about("key.delete", "Delete the keys"), func(ctx context.Context, call *orchestrate.Call, args matchArgs) (orchestrate.Result, error) {
			return run(ctx, call, args.Match, decision{"delete", record.drop, allStates()})
		}),
	}
}

// on returns a record after the decision, which touches only the selected states.
func (d decision) on(r record, selected []state) record {
	return d.apply(r, slices.DeleteFunc(slices.Clone(d.from), func(st state) bool { return !slices.Contains(selected, st) }))
}

// decide changes keys, and returns where the selected ids' keys then stand.
func (s *Store) decide(ctx context.Context, call *orchestrate.Call, sel selection, d decision) (orchestrate.Result, error) {
	var now listing
	for _, id := range sel.ids() {
		if err := ctx.Err(); err != nil {
			return orchestrate.Result{}, err
		}
		before, after, err := s.update(ctx, id, func(r record) (record, error) { return d.on(r, sel[id]), nil })
		if err != nil {
			return orchestrate.Result{}, err
		}
		now.add(id, after)
		if after == before {
			continue
		}
		s.options.Logger.Info("a key has changed", "act", d.act, "minion", id)
		// As the run's own event, it counts towards the limit on reactions that set off one another.
		if data := event(d.act, id, true); call.Emit == nil || call.Emit(ctx, "salt/key", data) != nil {
			s.emit(ctx, "salt/key", data)
		}
	}
	return orchestrate.Return(now.names()), nil
}

// rehearse returns what decide would, and changes nothing.
func (s *Store) rehearse(sel selection, d decision) (result orchestrate.Result) {
	var then listing
	for _, id := range sel.ids() {
		before := s.get(id)
		after := d.on(before, sel[id])
		then.add(id, after)
		if after != before {
			result.Verdict = orchestrate.WouldChange
		}
	}
	result.Value = then.names()
	return result
}
