package runners

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type nestedArgs struct {
	Name value.String `arg:"name,required" help:"the function"`
	Keys value.Map    `arg:"**" help:"its arguments: as keys of the step, or under arg and kwarg"`
}

// nested defines salt.runner or salt.wheel.
func nested(kind orchestrate.Kind, help string) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.State, Name: "salt." + string(kind), Help: help, Idempotent: true, Unsupported: []string{"asynchronous"}}
	return orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a nestedArgs) (orchestrate.Result, error) {
		if call.Wake != nil {
			child := call.Wake.Runs[0]
			return orchestrate.Result{
				Verdict: verdict(child), Comment: value.Str(report(kind, a.Name, child)),
				Changes: value.NewMap(value.F("return", child.Return)),
				Extra:   value.NewMap(value.F("__orchestration__", value.Bool(true)), value.F("__jid__", value.Str(child.Run))),
			}, nil
		}
		request, err := nestedRequest(kind, a)
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case call.Test:
			return foreseen("The %s %s would be called", kind, a.Name), nil
		case call.Prior != nil && call.Prior.Extra.Has("__jid__"):
			request.Retry = fmt.Sprint(call.Prior.Extra.Get("__jid__"))
		}
		return orchestrate.Result{Await: &orchestrate.Await{Runs: []orchestrate.Request{request}}}, nil
	})
}

func nestedRequest(kind orchestrate.Kind, a nestedArgs) (orchestrate.Request, error) {
	fun, err := guard.Function(a.Name)
	if err != nil {
		return orchestrate.Request{}, err
	}
	args, kwargs, own, err := callargs.Take(a.Keys)
	return orchestrate.Request{Kind: kind, Fun: fun, Args: args, Kwargs: own.Merge(kwargs)}, err
}

func report(kind orchestrate.Kind, name value.String, child orchestrate.Outcome) string {
	if child.Run == "" {
		return fmt.Sprintf("The %s %s was %s", kind, name, child.Return)
	}
	return fmt.Sprintf("The %s %s %s, as run %s", kind, name, child.Status, child.Run)
}
