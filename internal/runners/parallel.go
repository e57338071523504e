package runners

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type parallelArgs struct {
	Name    value.String `arg:"name" help:"not used"`
	Runners value.Map    `arg:"runners,required" help:"a label for each runner, with its name and arguments as salt.runner takes them"`
}

func parallelRunners() orchestrate.Function {
	about := waitingStep("salt.parallel_runners", "Call several runner functions at once, each in a run of its own.")
	return orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a parallelArgs) (orchestrate.Result, error) {
		var prior orchestrate.Result
		if call.Prior != nil {
			prior = *call.Prior
		}
		labels, requests, err := a.requests(prior)
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case call.Wake != nil:
			return gather(prior, labels, call.Wake.Runs), nil
		case call.Test:
			return foreseen("Would call %d runners at once", len(requests)), nil
		}
		return orchestrate.Result{Await: &orchestrate.Await{Runs: requests}}, nil
	})
}

// requests returns the runners to call. After a prior attempt, whose Value maps each
// label that failed to its run, those are the ones.
func (a parallelArgs) requests(prior orchestrate.Result) (labels []string, requests []orchestrate.Request, err error) {
	failed, retrying := prior.Value.(value.Map)
	for k, settings := range a.Runners.All() {
		label := fmt.Sprint(k)
		if retrying && !failed.Has(label) {
			continue
		}
		request, err := parallelRequest(k, settings)
		if err != nil {
			return nil, nil, fmt.Errorf("runners: %s: %w", label, err)
		}
		if retrying {
			request.Retry = fmt.Sprint(failed.Get(label))
		}
		labels, requests = append(labels, label), append(requests, request)
	}
	return labels, requests, nil
}

func parallelRequest(label, settings value.Value) (orchestrate.Request, error) {
	bare, keys, err := callargs.Split(callargs.List(settings))
	if err != nil {
		return orchestrate.Request{}, err
	}
	if bare.Len() > 0 {
		return orchestrate.Request{}, fmt.Errorf("%s has no name; write `- name: FUNCTION`", value.JSON(bare.At(0)))
	}
	if keys.Has("name") {
		label = keys.Get("name")
	}
	name, err := coerce.Text(label)
	if err != nil {
		return orchestrate.Request{}, fmt.Errorf("name: %w", err)
	}
	return nestedRequest(orchestrate.Runner, nestedArgs{name, keys.Without("name")})
}

func gather(prior orchestrate.Result, labels []string, children []orchestrate.Outcome) orchestrate.Result {
	earlier, _ := prior.Changes.Get("ret").(value.Map)
	returns := earlier.Builder()
	var failed value.MapBuilder
	var result orchestrate.Result
	lines := make([]string, len(children))
	for i, child := range children {
		returns.Set(labels[i], child.Return)
		if lines[i] = report(orchestrate.Runner, value.Str(labels[i]), child); child.Status != orchestrate.StatusSucceeded {
			result.Verdict = orchestrate.Failed
			failed.Set(labels[i], value.Str(child.Run))
		}
	}
	result.Comment, result.Value = value.MarkedStr(strings.Join(lines, "\n"), value.Outside), failed.Map()
	if len(children) > 0 {
		result.Changes = value.NewMap(value.F("ret", returns.Map()))
	}
	return result
}
