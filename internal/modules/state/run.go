package state

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/apply"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// filters narrow down what is run.
type filters struct {
	Exclude   value.Value `arg:"exclude" help:"SLS names to leave out, or a list with {sls: name} and {id: id}"`
	Whitelist value.Value `arg:"whitelist" help:"of the SLS names in the top file, apply only these"`
}

type applyArgs struct {
	Mods value.Value `arg:"mods" help:"SLS names, as a list or with commas; the highstate if none"`
	options
	filters
}

func (f *family) apply(ctx context.Context, call *orchestrate.Call, a applyArgs) (orchestrate.Result, error) {
	// An empty field of an event must not turn one file into the whole highstate.
	if !value.Truth(a.Mods) && value.Marks(a.Mods)&value.Outside == 0 {
		return f.highstate(ctx, call, highstateArgs{a.options, a.filters})
	}
	return f.sls(ctx, call, slsArgs{files{a.Mods}, a.options, a.Exclude})
}

func (f *family) test(ctx context.Context, call *orchestrate.Call, a applyArgs) (orchestrate.Result, error) {
	a.Test = new(true)
	return f.apply(ctx, call, a)
}

type files struct {
	Mods value.Value `arg:"mods,required" help:"SLS names, as a list or with commas"`
}

type slsArgs struct {
	files
	options
	Exclude value.Value `arg:"exclude" help:"SLS names to leave out, or a list with {sls: name} and {id: id}"`
}

func (f *family) sls(ctx context.Context, call *orchestrate.Call, a slsArgs) (orchestrate.Result, error) {
	return f.slsID(ctx, call, slsIDArgs{slsArgs: a})
}

type slsIDArgs struct {
	ID string `arg:"id_,required" help:"the id to run"`
	slsArgs
}

func (f *family) slsID(ctx context.Context, call *orchestrate.Call, a slsIDArgs) (orchestrate.Result, error) {
	return f.running(ctx, call, a.options, func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
		mods, err := slsNames(a.Mods)
		if err != nil {
			return orchestrate.Result{}, err
		}
		return compileAndRun(ctx, call, orchestrate.CompileOptions{Mods: mods, Exclude: items(a.Exclude), ID: a.ID})
	})
}

type highstateArgs struct {
	options
	filters
}

func (f *family) highstate(ctx context.Context, call *orchestrate.Call, a highstateArgs) (orchestrate.Result, error) {
	return f.top(ctx, call, topArgs{highstateArgs: a})
}

type topArgs struct {
	File value.String `arg:"topfn,required" help:"the top file's name in the tree"`
	highstateArgs
}

func (f *family) top(ctx context.Context, call *orchestrate.Call, a topArgs) (orchestrate.Result, error) {
	return f.running(ctx, call, a.options, func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
		matches, err := topMatches(ctx, call, a.File)
		if err != nil {
			return orchestrate.Result{}, err
		}
		only, err := slsNames(a.Whitelist)
		if err != nil {
			return orchestrate.Result{}, err
		}
		o := orchestrate.CompileOptions{Exclude: items(a.Exclude)}
		for _, match := range matches {
			match.Mods = slices.DeleteFunc(match.Mods, func(sls string) bool { return len(only) > 0 && !slices.Contains(only, sls) })
			o.Top = append(o.Top, orchestrate.Selection(match))
		}
		plan, err := call.Compile(ctx, o)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if len(plan.Steps) == 0 {
			return noStates(), nil
		}
		return run(ctx, call, plan), nil
	})
}

// noStates is Salt's answer to a highstate with nothing in it.
func noStates() orchestrate.Result {
	why := value.Str("No top file gives this minion any states")
	entry := value.NewMap(
		value.F("name", value.Str("No States")), value.F("result", value.Bool(false)), value.F("changes", value.Map{}),
		value.F("comment", why), value.F("__run_num__", value.Int(0)),
	)
	return orchestrate.Result{
		Verdict: orchestrate.Failed, Retcode: stateFailure, Comment: why,
		Value: value.NewMap(value.F("no_|-states_|-states_|-None", entry)),
	}
}

func compileAndRun(ctx context.Context, call *orchestrate.Call, o orchestrate.CompileOptions) (orchestrate.Result, error) {
	plan, err := call.Compile(ctx, o)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return run(ctx, call, plan), nil
}

func run(ctx context.Context, call *orchestrate.Call, plan *orchestrate.Plan) orchestrate.Result {
	ended := apply.Run(ctx, call, plan)
	var result orchestrate.Result
	switch status := ended.Status(); {
	case len(plan.Steps) == 0:
		result = orchestrate.Failf("there are no steps to run") // which Salt, too, counts as a failure
	case status == orchestrate.StatusCancelled:
		result = orchestrate.Failf("the state run was cancelled")
	case status == orchestrate.StatusFailed:
		result = orchestrate.Failf("one or more steps failed")
	}
	if result.Verdict == orchestrate.Failed {
		result.Retcode = stateFailure
	}
	result.Value = saltfmt.States(ended)
	return result
}
