package state

import (
	"context"
	"errors"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type highArgs struct {
	Data value.Map `arg:"data,required" help:"a map of ids, as an SLS file renders to"`
	options
}

func (f *family) high(ctx context.Context, call *orchestrate.Call, a highArgs) (orchestrate.Result, error) {
	return f.running(ctx, call, a.options, func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
		return compileAndRun(ctx, call, orchestrate.CompileOptions{Data: a.Data})
	})
}

type singleArgs struct {
	Fun  value.String `arg:"fun,required" help:"the state function, such as file.managed"`
	Name value.String `arg:"name,required" help:"the step's name"`
	options
	Rest value.Map `arg:"**" help:"the function's other arguments"`
}

func (f *family) single(ctx context.Context, call *orchestrate.Call, a singleArgs) (orchestrate.Result, error) {
	return f.running(ctx, call, a.options, func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
		var step value.MapBuilder
		step.Put(a.Fun, value.NewList(a.Rest))
		var data value.MapBuilder
		data.Put(a.Name, step.Map())
		plan, err := call.Compile(ctx, orchestrate.CompileOptions{Data: data.Map()})
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case len(plan.Steps) > 0 && plan.Steps[0].Fault.Len() > 0:
			return orchestrate.Result{}, errors.New(plan.Steps[0].Fault.String())
		}
		return run(ctx, call, plan), nil
	})
}

type lowArgs struct {
	Data value.Map `arg:"data,required" help:"state, fun, name and the function's other arguments"`
	options
}

// low returns the one step's result bare, as Salt does.
func (f *family) low(ctx context.Context, call *orchestrate.Call, a lowArgs) (orchestrate.Result, error) {
	family, hasFamily := a.Data.Get("state").(value.String)
	fun, hasFun := a.Data.Get("fun").(value.String)
	name, hasName := a.Data.Get("name").(value.String)
	if !hasFamily || !hasFun || !hasName {
		return failure(compileFailure, errors.New("data needs the strings state, fun and name")), nil
	}
	rest := a.Data.Without("state", "fun", "name", "__id__", "__sls__", "__env__")
	result, err := f.single(ctx, call, singleArgs{value.Concat(family, value.Str("."), fun), name, a.options, rest})
	if states, ok := result.Value.(value.Map); ok && states.Len() == 1 {
		for _, entry := range states.All() {
			result.Value = entry
		}
	}
	return result, err
}
