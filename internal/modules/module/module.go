// Package module has the states that call module functions.
package module

import (
	"context"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.State, Name: name, Aliases: aliases, Help: help, Unsupported: []string{"returner"}}
	}
	waits := about("module.wait", "Call module functions only when a watched step changes.", "module.watch")
	waits.ReadOnly = true
	return []orchestrate.Function{
		orchestrate.Define(about("module.run", "Call module functions, and report what they return as changes."), run),
		orchestrate.Define(waits, wait),
		orchestrate.Define(about("module.mod_watch", "Call a step's functions, as a watched step has changed."), modWatch),
	}
}

type runArgs struct {
	Name value.String `arg:"name,required" help:"the function to call, unless other keys name some"`
	Keys value.Map    `arg:"**" help:"functions, each with a list of arguments; or else the arguments of name, with m_name, m_fun and so on for those that a step uses itself"`
}

func wait(context.Context, *orchestrate.Call, runArgs) (orchestrate.Result, error) {
	return orchestrate.Result{}, nil
}

func modWatch(ctx context.Context, call *orchestrate.Call, args runArgs) (orchestrate.Result, error) {
	args.Keys = args.Keys.Without("sfun")
	return run(ctx, call, args)
}

func run(ctx context.Context, call *orchestrate.Call, args runArgs) (orchestrate.Result, error) {
	requests, err := readRequests(call.Host.Functions, args)
	if err != nil {
		return orchestrate.Result{}, err
	}
	var result orchestrate.Result
	var changes value.MapBuilder
	var comments value.StringBuilder
	for i, r := range requests {
		did := orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Str("would have been called")}
		if !call.Test {
			did = r.perform(ctx, call, &changes)
		}
		if did.Verdict != orchestrate.OK {
			result.Verdict = did.Verdict
		}
		if i > 0 {
			comments.AddText("\n", 0)
		}
		comments.Add(value.Concat(value.Str(r.fun+" "), did.Comment))
	}
	result.Changes, result.Comment = changes.Map(), comments.Build()
	return result, nil
}

// perform makes the call, and adds what it returns to changes. The comment
// completes a sentence about the function.
func (r request) perform(ctx context.Context, call *orchestrate.Call, changes *value.MapBuilder) orchestrate.Result {
	got, err := call.Invoke(ctx, orchestrate.Module, r.fun, r.args, r.kwargs)
	switch {
	case err != nil:
		return orchestrate.Failf("failed: %s", strings.TrimPrefix(err.Error(), r.fun+": "))
	case got.Await != nil:
		return orchestrate.Failf("has to wait, which it cannot within module.run")
	}
	failed := got.Verdict == orchestrate.Failed || reportsFailure(got.Value)
	if !failed || r.key == legacyKey {
		changes.Set(r.key, got.Value)
	}
	if !failed {
		return orchestrate.Result{Comment: value.Str("was called")}
	}
	why := value.Concat(value.Str("failed, and returned "), pyfmt.Repr(got.Value))
	if got.Comment.Len() > 0 {
		why = value.Concat(why, value.Str(": "), got.Comment)
	}
	return orchestrate.Result{Verdict: orchestrate.Failed, Comment: why}
}

// reportsFailure reads a return as Salt's module.run does: False fails, and so
// does a map with a retcode, or with result: False at any depth.
func reportsFailure(v value.Value) bool {
	m, isMap := v.(value.Map)
	if !isMap {
		return v == value.Bool(false)
	}
	return value.Truth(m.Get("retcode")) || holdsFalseResult(m)
}

func holdsFalseResult(m value.Map) bool {
	if result, ok := m.Get("result").(value.Bool); ok {
		return !bool(result)
	}
	for _, v := range m.All() {
		if inner, ok := v.(value.Map); ok && holdsFalseResult(inner) {
			return true
		}
	}
	return false
}
