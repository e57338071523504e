// Package shadow stands in for all that a master does to the world, and records it instead.
package shadow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/saltbridge/defuse"
	"github.com/natron/natron/internal/saltbridge/handover"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// callTag is that of the event that records a call on the master.
const callTag = "natron/shadow/call"

// Over returns the functions with a stand-in for each that might change something.
// Those that are Salt's pass nothing on to a stand-in, whatever their names.
func Over(all *orchestrate.Registry, isSalts func(orchestrate.Kind, string) bool) *orchestrate.Registry {
	return orchestrate.NewRegistry().Or(functions{all, isSalts})
}

type functions struct {
	*orchestrate.Registry
	isSalts func(orchestrate.Kind, string) bool
}

type arguments struct {
	Args   value.List `arg:"*"`
	Kwargs value.Map  `arg:"**"`
}

func (fs functions) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	f, ok := fs.Registry.Lookup(kind, name)
	if !ok || f.ReadOnly || passesOn(f) && !fs.isSalts(kind, name) {
		return f, ok
	}
	about := f.About
	about.Idempotent = true
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a arguments) (orchestrate.Result, error) {
		switch {
		case call.Wake != nil:
			return orchestrate.Failf("%s began before shadow mode did, which does not follow it", name), nil
		case call.Emit == nil:
			// That is a pillar, and a minion must not be given a made-up one.
			return orchestrate.Result{}, errors.New("shadow mode calls only functions that change nothing")
		}
		if fs.isSalts(kind, name) {
			if err := handover.Check(kind, name, a.Args, a.Kwargs); err != nil {
				return orchestrate.Result{}, err
			}
		}
		record := value.NewMap(value.F("kind", value.Str(string(kind))), value.F("fun", value.Str(name)), value.F("arg", a.Args), value.F("kwarg", a.Kwargs))
		result := orchestrate.Result{Comment: value.Str(fmt.Sprintf("Shadow mode: the %s %s would have been called", kind, name))}
		switch {
		case kind == orchestrate.State:
			result.Changes = value.NewMap(value.F("shadow", record))
		case strings.HasPrefix(name, "cmd."):
			result.Value = value.Str("") // so that a template can go on
		}
		return result, call.Emit(ctx, callTag, record)
	}), true
}

// passesOn reports whether a function only waits, or asks for runs, jobs and calls, which have stand-ins in turn.
func passesOn(f orchestrate.Function) bool {
	switch string(f.Kind) + " " + f.Name {
	case "runner state.orchestrate", "runner salt.execute", "runner salt.cmd", "module saltutil.runner", "module saltutil.wheel",
		"state salt.state", "state salt.function", "state salt.runner", "state salt.wheel", "state salt.parallel_runners", "state salt.wait_for_event",
		"state natron.rollout", "state natron.sleep", "state natron.approval", "state module.run", "state module.mod_watch":
		return true
	}
	return false
}

// Task drops the conditions that would run something, so that the step shows what it would do if they let it.
func Task(t orchestrate.Task) orchestrate.Task {
	for _, hook := range []string{"unless", "onlyif", "check_cmd"} {
		if _, plain := t.Step.Hooks.Get(hook).(value.Bool); !plain {
			t.Step.Hooks = t.Step.Hooks.Without(hook)
		}
	}
	return t
}

// Engine is where answers go.
type Engine interface {
	Tell(ctx context.Context, in core.Input) error
}

// Answer answers for a job's minions, none of which is sent it. That makes no return
// events: those of the job that Salt's own reactor starts come through the bridge.
func Answer(ctx context.Context, engine Engine, d core.Dispatch, throughSalt bool) error {
	comment := value.Str("Shadow mode: " + d.Job.Fun + " would have run")
	answer := orchestrate.Answer{Status: orchestrate.MinionOK, Return: comment}
	_, refused := defuse.Module(defuse.Call{Fun: d.Job.Fun, Args: d.Job.Args, Kwargs: d.Job.Kwargs})
	switch {
	case d.Again:
		answer = orchestrate.Answer{Status: orchestrate.MinionUnknown, Reason: "the job is from before a restart, and shadow mode does not follow it"}
	case throughSalt && refused != nil:
		answer = orchestrate.Answer{Status: orchestrate.MinionNotAttempted, Reason: refused.Error()}
	case strings.HasPrefix(d.Job.Fun, "state."):
		record := value.NewMap(value.F("fun", value.Str(d.Job.Fun)), value.F("arg", saltfmt.JobArgs(d.Job)))
		answer.Return = value.NewMap(value.F("test_|-shadow_|-shadow_|-nop", value.NewMap(
			value.F("name", value.Str("shadow")), value.F("result", value.Bool(true)), value.F("comment", comment),
			value.F("changes", value.NewMap(value.F("shadow", record))), value.F("__run_num__", value.Int(0)),
		)))
	}
	return tell(ctx, engine, d, answer)
}

func tell(ctx context.Context, engine Engine, d core.Dispatch, answer orchestrate.Answer) error {
	for _, answer.Minion = range d.Minions {
		if err := engine.Tell(ctx, core.GivenUp{JID: d.JID, Answer: answer}); err != nil {
			return err
		}
	}
	return nil
}
