package state

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type showArgs struct {
	files
	options
}

// view is one way to show what was loaded.
type view func(*highstate.High) (value.Value, error)

// show loads the files in mods, or the highstate if it is nil.
func (f *family) show(ctx context.Context, call *orchestrate.Call, o options, mods *files, as view) (orchestrate.Result, error) {
	return f.showing(ctx, call, o, func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
		selections, err := mods.selections(ctx, call)
		if err != nil {
			return orchestrate.Result{}, err
		}
		high, err := loader(call).Load(ctx, selections...)
		if err != nil {
			return orchestrate.Result{}, err
		}
		shown, err := as(high)
		return orchestrate.Return(shown), err
	})
}

func (f *files) selections(ctx context.Context, call *orchestrate.Call) ([]highstate.Selection, error) {
	if f == nil {
		return topMatches(ctx, call, value.String{})
	}
	mods, err := slsNames(f.Mods)
	return []highstate.Selection{{Env: call.Env, Mods: mods}}, err
}

func asHigh(high *highstate.High) (value.Value, error) { return high.Value(), nil }

func asLow(high *highstate.High) (value.Value, error) {
	low, err := high.Chunks()
	if err != nil {
		return nil, err
	}
	return low.Value(), nil
}

func (f *family) showSLS(ctx context.Context, call *orchestrate.Call, a showArgs) (orchestrate.Result, error) {
	return f.show(ctx, call, a.options, &a.files, asHigh)
}

func (f *family) showLowSLS(ctx context.Context, call *orchestrate.Call, a showArgs) (orchestrate.Result, error) {
	return f.show(ctx, call, a.options, &a.files, asLow)
}

func (f *family) showHighstate(ctx context.Context, call *orchestrate.Call, o options) (orchestrate.Result, error) {
	return f.show(ctx, call, o, nil, asHigh)
}

func (f *family) showLowstate(ctx context.Context, call *orchestrate.Call, o options) (orchestrate.Result, error) {
	return f.show(ctx, call, o, nil, asLow)
}

func (f *family) showStates(ctx context.Context, call *orchestrate.Call, o options) (orchestrate.Result, error) {
	return f.show(ctx, call, o, nil, func(high *highstate.High) (value.Value, error) {
		low, err := high.Chunks()
		if err != nil {
			return nil, err
		}
		return value.Strings(low.Files()...), nil
	})
}

func (f *family) showTop(ctx context.Context, call *orchestrate.Call, o options) (orchestrate.Result, error) {
	return f.showing(ctx, call, o, func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
		matches, err := topMatches(ctx, call, value.String{})
		var shown value.MapBuilder
		for _, match := range matches {
			shown.Set(match.Env, value.Strings(match.Mods...))
		}
		return orchestrate.Return(shown.Map()), err
	})
}

func (f *family) slsExists(ctx context.Context, call *orchestrate.Call, a showArgs) (orchestrate.Result, error) {
	return f.idExists(ctx, call, idExistsArgs{showArgs: a})
}

type idExistsArgs struct {
	IDs value.Value `arg:"ids,required" help:"ids, as a list or with commas"`
	showArgs
}

func (f *family) idExists(ctx context.Context, call *orchestrate.Call, a idExistsArgs) (orchestrate.Result, error) {
	ids, err := coerce.Strings(items(a.IDs))
	if err != nil {
		return orchestrate.Result{}, err
	}
	result, err := f.showSLS(ctx, call, a.showArgs)
	if result.Retcode == pillarFailure {
		return result, err
	}
	declared, rendered := result.Value.(value.Map)
	missing := slices.ContainsFunc(ids, func(id string) bool { return !declared.Has(id) })
	return orchestrate.Return(value.Bool(rendered && !missing)), err
}
