package orchestrate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// modWatch ends the name of the function that answers a watch for its family.
const modWatch = ".mod_watch"

// Task is what to perform for a started step. It shares nothing that changes with
// its run, so any goroutine may hold it.
type Task struct {
	// Context is the run's, with the step's own saltenv and test mode.
	Context Context
	Step    Step
	Mode    Mode
	// Wake is set if the step's function has been waiting.
	Wake *Wake
	// Changed lists the watched steps that have changed, as in [Call.Changed].
	Changed []string
	// ByHand is as in [Call.ByHand].
	ByHand bool

	retries int
	steps   value.Map
	since   time.Time
	// foregone, if set, is the result, and all that is left to do is to announce it.
	foregone *Result
}

// Task returns what to perform for a step that has started.
func (r *Run) Task(step int) Task {
	s := &r.plan.Steps[step]
	t := Task{Context: r.context, Step: *s, Mode: s.Mode, Wake: r.steps[step].wake, Changed: r.changesBehind(s), retries: r.steps[step].retries}
	t.steps, t.since = r.outputs(s), r.lookBack(step)
	t.Context.Env, t.Context.Test = cmp.Or(s.Env, r.context.Env), r.dry(s)
	if t.Mode == ModeNormal && len(t.Changed) > 0 {
		t.Mode = ModeWatch
	}
	if r.announces(s) {
		t.foregone = r.foregone(s)
	}
	return t
}

// Repeatable reports whether a task that a crash cut off may be performed again.
func (h *Host) Repeatable(t Task) bool {
	if t.foregone != nil || t.Step.Idempotent || t.Context.Test && t.Step.Kind == State {
		return true
	}
	harmless := func(name string) bool {
		f, known := h.Functions.Lookup(t.Step.Kind, name)
		return !known || f.Idempotent || f.ReadOnly
	}
	return harmless(t.Step.Fun) && (t.Mode != ModeWatch || harmless(t.Step.family()+modWatch))
}

// Perform does a task: its when, unless, onlyif and creates, its function, mod_watch,
// check_cmd and fire_event. Whatever goes wrong, a panic included, is a failed
// result. emit may be nil where there is no bus.
func (h *Host) Perform(ctx context.Context, t Task, emit func(ctx context.Context, tag string, data value.Map) error) (result Result) {
	defer func() {
		if p := recover(); p != nil {
			result = Failf("%s panicked: %v", t.Step.Fun, p)
		}
		result = t.keepSecrets(result)
	}()
	call := &Call{Context: t.Context, Host: h, ID: t.Step.ID, SLS: t.Step.SLS, ByHand: t.ByHand, Changed: t.Changed, Emit: emit}
	call.Prior, call.Since, call.steps = t.Step.Prior, t.since, t.steps
	if t.foregone != nil {
		return t.announce(ctx, call, *t.foregone)
	}
	result, err := t.act(ctx, call)
	switch {
	case err != nil:
		result = Failf("%v", err)
	case result.Await != nil:
		return result
	case !call.Test:
		result = t.check(ctx, call, result)
	}
	if !call.Test && !t.Step.Retry.wants(t.retries, result) {
		return t.announce(ctx, call, t.keepSecrets(result))
	}
	return result
}

// keepSecrets marks the step's secrets wherever its result repeats them.
func (t *Task) keepSecrets(result Result) Result {
	return result.keeping(t.Step.Args, t.Step.Kwargs, t.Step.Hooks, t.Step.Shell)
}

// act passes the gates and calls the function, or takes up where it was waiting.
func (t *Task) act(ctx context.Context, call *Call) (Result, error) {
	if t.unforeseeable() {
		return Result{Verdict: WouldChange, Comment: value.Str("It depends on the results of steps that a dry run does not make")}, nil
	}
	why, err := t.evaluate(call)
	if why != "" {
		// Unlike Salt's gates, a false when leaves nothing to check, and the $[[ ]] unfilled.
		t.Step.Hooks = t.Step.Hooks.Without("check_cmd")
	} else if err == nil && t.Wake == nil {
		why, err = t.gate(ctx, call)
	}
	if why != "" || err != nil {
		return Result{Comment: value.MarkedStr(why, value.Outside), Extra: value.NewMap(value.F(gatedKey, value.Bool(true)))}, err
	}
	invoke := *call
	invoke.Wake = t.Wake
	if len(t.Changed) > 0 && t.Mode != ModeListener {
		if _, ok := call.Host.Functions.Lookup(State, t.Step.family()+modWatch); ok {
			return t.watch(ctx, &invoke)
		}
	}
	return invoke.Invoke(ctx, t.Step.Kind, t.Step.Fun, t.Step.Args, t.Step.Kwargs)
}

// watch calls the function, and then mod_watch if that changed nothing. Either may
// wait, so the memo is kept under the name of the one that does.
func (t *Task) watch(ctx context.Context, call *Call) (result Result, err error) {
	watcher := t.Step.family() + modWatch
	var memos value.Map
	if t.Wake != nil {
		memos, _ = t.Wake.Memo.(value.Map)
	}
	invoke := func(fun string, kwargs value.Map) (Result, error) {
		call.Wake = nil
		if memos.Has(fun) {
			call.Wake = new(*t.Wake)
			call.Wake.Memo = memos.Get(fun)
		}
		result, err := call.Invoke(ctx, State, fun, t.Step.Args, kwargs)
		if result.Await != nil {
			result.Await = new(*result.Await)
			result.Await.Memo = value.NewMap(value.F(fun, result.Await.Memo))
		}
		return result, err
	}
	if !memos.Has(watcher) {
		result, err = invoke(t.Step.Fun, t.Step.Kwargs)
		if err != nil || result.Await != nil || result.Changes.Len() > 0 {
			return result, err
		}
	}
	if t.Mode == ModeProbe {
		return Result{Verdict: WouldChange}, nil
	}
	_, sfun, _ := strings.Cut(t.Step.Fun, ".")
	return invoke(watcher, t.Step.Kwargs.With("sfun", value.Str(sfun)))
}

// announce sends the event that fire_event asks for, with Salt's tag and data.
// It returns the result, with a warning if that failed.
func (t *Task) announce(ctx context.Context, call *Call, result Result) Result {
	asked := t.Step.Hooks.Get("fire_event")
	if call.Emit == nil || !value.Truth(asked) {
		return result
	}
	suffix, isText := asked.(value.String)
	if !isText {
		suffix = t.Step.Name
	}
	id, _ := coerce.Text(call.Opts.Get("id"))
	ret := value.NewMap(
		value.F("name", t.Step.Name), value.F("result", value.Bool(result.Verdict == OK)),
		value.F("changes", result.Changes), value.F("comment", result.Comment),
		value.F("__sls__", value.Str(t.Step.SLS)), value.F("__id__", value.MarkedStr(t.Step.ID, value.Outside)),
	)
	tag := fmt.Sprintf("salt/state_result/%s/%s/%s", call.Run, id, suffix)
	if err := call.Emit(ctx, tag, value.NewMap(value.F("ret", ret), value.F("jid", value.Str(call.Run)))); err != nil {
		return result.warned("fire_event: " + err.Error())
	}
	return result
}
