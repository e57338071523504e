package sim

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Stub says how one try at a step goes. With the zero Stub, a step that [Step.IsReal]
// runs on minions that all succeed at once, and any other succeeds with changes.
type Stub struct {
	// Result, if set, stands in for the function, even for a real one.
	Result *orchestrate.Result
	// Skipped has the step's unless, onlyif or creates pass it over.
	Skipped bool
	// Targets, if set, are the minions that the step's target means.
	Targets []string
	// Answers are by minion. Their Minion is a glob, and the first that matches counts.
	Answers []orchestrate.Answer
	// Decision, if set, answers the step's approval.
	Decision *orchestrate.Decision
	// Takes is how long the step, each of its minions or its approver needs.
	Takes time.Duration
}

// Forever is what a step [Stub.Takes] that never ends.
const Forever = 100 * 365 * 24 * time.Hour

// try is a step being performed.
type try struct {
	*Step
	real bool // a real function has been called
}

// IsReal reports whether the step's function is called: it only waits, sends an event or is for tests.
func (s *Step) IsReal() bool { return isRealStep(s.Kind, s.Fun) }

func isRealStep(kind orchestrate.Kind, fun string) bool {
	switch family(fun) {
	case "salt":
		return kind == orchestrate.State || fun == "salt.execute"
	case "natron", "test":
		return kind == orchestrate.State
	case "event":
		return true
	}
	return false
}

func family(fun string) string {
	name, _, _ := strings.Cut(fun, ".")
	return name
}

// HasGate reports whether the step has an unless, an onlyif or a creates that a simulation cannot test.
func (s *Step) HasGate() bool {
	return !value.Equal(withoutCommands(s.Hooks.Without("check_cmd")), s.Hooks.Without("check_cmd"))
}

// withoutCommands drops the hooks that would look at the machine. A plain True or False stays.
func withoutCommands(hooks value.Map) value.Map {
	for _, name := range []string{"unless", "onlyif", "creates", "check_cmd"} {
		if _, plain := hooks.Get(name).(value.Bool); !plain {
			hooks = hooks.Without(name)
		}
	}
	return hooks
}

func (s *Sim) perform(ctx context.Context, e core.Perform) {
	run := s.runs[e.Run]
	step := run.steps[e.Step]
	if e.Task.Wake == nil {
		step.stub = s.world.Stub(run, step)
	}
	if e.Task.Step.Hooks = withoutCommands(e.Task.Step.Hooks); step.stub.Skipped {
		e.Task.Step.Hooks = e.Task.Step.Hooks.With("onlyif", value.Bool(false))
	}
	s.current = &try{Step: step}
	var sent stage.Outbox
	result := s.stepHost.Perform(ctx, e.Task, sent.Emit)
	done := s.now.Add(step.stub.Takes)
	returned := core.Returned{Run: e.Run, Step: e.Step, Result: result, Emitted: sent.Events()}
	if s.current.real && (result.Await != nil || e.Task.Wake != nil) {
		s.Tell(s.now, returned) // it is the wait that takes the time
	} else {
		s.Tell(done, returned)
	}
	if result.Await != nil && result.Await.Approval != nil && step.stub.Decision != nil {
		s.Tell(done, core.Decided{Run: e.Run, Step: e.Step, Decision: *step.stub.Decision})
	}
	s.current = nil
}

// asStep returns what stands in for a function when a step calls it.
func (s *Sim) asStep(f orchestrate.Function) orchestrate.Function {
	return orchestrate.Define(f.About, func(ctx context.Context, call *orchestrate.Call, a anyArgs) (orchestrate.Result, error) {
		step := s.current
		if step.Called = true; !strings.HasSuffix(f.Name, ".mod_watch") {
			step.Given = Arguments(a.Args, a.Kwargs)
		}
		if step.stub.Result == nil && isRealStep(f.Kind, f.Name) {
			step.real = true
			return callAlone(ctx, call, f, a)
		}
		if err := checkArguments(f, a.Args, a.Kwargs); err != nil {
			return orchestrate.Result{}, err
		}
		result := Success(f.ReadOnly)
		if step.stub.Result != nil {
			result = *step.stub.Result
		}
		if call.Test && result.Verdict == orchestrate.OK && result.Changes.Len() > 0 {
			result.Verdict = orchestrate.WouldChange
		}
		return result, nil
	})
}

// Success is the result of a step that has no stub.
func Success(unchanged bool) orchestrate.Result {
	result := orchestrate.Result{Comment: value.Str("Simulated"), Value: value.Bool(true)}
	if !unchanged {
		result.Changes = value.NewMap(value.F("simulated", value.Bool(true)))
	}
	return result
}

// callAlone calls a real function, which can reach no other.
func callAlone(ctx context.Context, call *orchestrate.Call, f orchestrate.Function, a anyArgs) (orchestrate.Result, error) {
	alone, host := *call, *call.Host
	host.Functions, alone.Host = orchestrate.NewRegistry(f), &host
	result, err := alone.Invoke(ctx, f.Kind, f.Name, a.Args, a.Kwargs)
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // the caller's own Invoke names the function
	}
	return result, err
}

// Arguments puts a call's arguments in one map, with the positional ones under "arg".
func Arguments(args value.List, kwargs value.Map) value.Map {
	if args.Len() == 0 {
		return kwargs
	}
	return kwargs.With("arg", args)
}
