package runners

import (
	"context"
	"errors"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Engine makes a run, and returns once it has ended.
type Engine interface {
	Complete(ctx context.Context, request orchestrate.Request, caller string) (orchestrate.Outcome, error)
}

type crossArgs struct {
	Name value.String `arg:"name,required" help:"the function"`
	Args value.List   `arg:"*" help:"its positional arguments"`
	Keys value.Map    `arg:"**" help:"its named arguments; or arg and kwarg"`
}

func (a crossArgs) request(kind orchestrate.Kind) (orchestrate.Request, error) {
	request, err := nestedRequest(kind, nestedArgs{a.Name, a.Keys})
	request.Args = a.Args.Append(request.Args.Items()...)
	return request, err
}

// fromTemplate defines saltutil.runner or saltutil.wheel.
func fromTemplate(kind orchestrate.Kind, engine Engine) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Module, Name: "saltutil." + string(kind), Help: "Call a " + string(kind) + " function, on the master."}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a crossArgs) (orchestrate.Result, error) {
		request, err := a.request(kind)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if saltfmt.IsOrchestration(request) {
			return orchestrate.Result{}, errors.New("a template or a module cannot wait for a runbook; use the step salt.runner")
		}
		result, err := call.Invoke(ctx, kind, request.Fun, request.Args, request.Kwargs)
		if err != nil || result.Await == nil {
			return result, err
		}
		// Only a run can wait, so the call is made again as one.
		outcome, err := engine.Complete(ctx, request, call.Run)
		return orchestrate.Result{Verdict: verdict(outcome), Value: outcome.Return}, err
	})
}

type moduleArgs struct {
	Name value.String `arg:"fun,required" help:"the module function"`
	Args value.List   `arg:"*" help:"its positional arguments"`
	Keys value.Map    `arg:"**" help:"its named arguments"`
}

func callModule() orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Runner, Name: "salt.cmd", Help: "Call a module function on the master itself."}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a moduleArgs) (orchestrate.Result, error) {
		fun, err := guard.Function(a.Name)
		if err != nil {
			return orchestrate.Result{}, err
		}
		// The master's pillar is always there, which in Salt has to be asked for.
		args, kwargs, own, err := callargs.Take(a.Keys.Without("with_pillar"))
		if err != nil {
			return orchestrate.Result{}, err
		}
		return call.Invoke(ctx, orchestrate.Module, fun, a.Args.Append(args.Items()...), own.Merge(kwargs))
	})
}
