package runners

import (
	"context"
	"errors"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type stateArgs struct {
	Name value.String `arg:"name" help:"not used"`
	Targeting
	SLS        value.Value   `arg:"sls" help:"the SLS files to apply"`
	Highstate  bool          `arg:"highstate" help:"apply what the top file gives each minion"`
	Top        *value.String `arg:"top" help:"apply what this top file gives each minion"`
	Env        *value.String `arg:"saltenv" help:"the environment; by default the minion's"`
	Pillar     *value.Map    `arg:"pillar" help:"laid over each minion's own pillar"`
	PillarEnv  *value.String `arg:"pillarenv" help:"the environment of the minions' pillar"`
	Exclude    value.Value   `arg:"exclude" help:"SLS files or ids to leave out"`
	Concurrent bool          `arg:"concurrent" help:"do not wait for other state runs on the minion"`
	Queue      value.Value   `arg:"queue" help:"not needed: state runs always take turns"`
}

func saltState(roster fleet) orchestrate.Function {
	about := jobStep("salt.state", "Apply states on minions. Its changes hold the whole state run of each minion that changed or failed.")
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a stateArgs) (orchestrate.Result, error) {
		if call.Wake != nil {
			return a.finish(call), nil
		}
		fun, args, err := a.function()
		if err != nil {
			return orchestrate.Result{}, err
		}
		job, err := a.start(ctx, resolver(call, roster), fun, args, a.kwargs(call.Test))
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case matchesNobody(call, job):
			return a.nobody(job), nil
		}
		return await(job), nil
	})
}

func (a stateArgs) function() (string, value.List, error) {
	switch {
	case a.Highstate:
		return "state.highstate", value.List{}, nil
	case a.Top != nil:
		return "state.top", value.NewList(*a.Top), nil
	case value.Truth(a.SLS):
		return "state.sls", value.NewList(a.SLS), nil
	}
	return "", value.List{}, errors.New("say what to apply, with sls, top or highstate: True")
}

func (a stateArgs) kwargs(test bool) value.Map {
	var b value.MapBuilder
	if a.Env != nil {
		b.Set("saltenv", *a.Env)
	}
	if a.Pillar != nil {
		b.Set("pillar", *a.Pillar)
	}
	if a.PillarEnv != nil {
		b.Set("pillarenv", *a.PillarEnv)
	}
	if a.Exclude != nil {
		b.Set("exclude", a.Exclude)
	}
	if a.Concurrent {
		b.Set("concurrent", value.Bool(true))
	}
	if test {
		b.Set("test", value.Bool(true))
	}
	return b.Map()
}

func (a stateArgs) finish(call *orchestrate.Call) orchestrate.Result {
	all := answers(call, inChanges)
	result := a.judge("The state run", call.Wake.JID, all)
	var shown value.MapBuilder
	for _, answer := range all {
		changed, wouldChange := inspect(answer.Return)
		if changed || wouldChange || answer.Status == orchestrate.MinionFailed || !answer.Returned() && a.expects() {
			shown.Put(value.MarkedStr(answer.Minion, value.Outside), saltfmt.Answer(answer))
		}
		if wouldChange && result.Verdict == orchestrate.OK {
			result.Verdict = orchestrate.WouldChange
		}
	}
	if ret := shown.Map(); ret.Len() > 0 {
		result.Changes = value.NewMap(value.F("out", value.Str("highstate")), value.F("ret", ret))
	}
	return result
}

// inspect says whether a state run has changes, and whether it only foresaw some.
func inspect(run value.Value) (changed, wouldChange bool) {
	states, _ := run.(value.Map)
	for _, entry := range states.All() {
		state, _ := entry.(value.Map)
		changed = changed || value.Truth(state.Get("changes"))
		wouldChange = wouldChange || state.Has("result") && state.Get("result") == nil
	}
	return changed, wouldChange
}
