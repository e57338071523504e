package orchestrate

import (
	"fmt"
	"hash/fnv"
	"time"

	"github.com/natron/natron/value"
)

// Advance tells the run one thing, and returns all that follows from it. The
// effects have already been applied. Its cost follows the number of effects, not
// of steps.
func (r *Run) Advance(now time.Time, in Input) []Effect {
	if r.end != "" {
		return nil
	}
	var effects []Effect
	record := func(e Effect) {
		e.At = now
		r.Apply(e)
		effects = append(effects, e)
	}
	if e, ok := r.answer(in); ok {
		record(e)
	}
	if r.cancel != nil {
		for i := range r.turn {
			if phase := r.steps[i].Phase; phase != PhasePending && phase != PhaseFinished {
				record(r.finished(i, *r.cancel))
			}
		}
		record(Effect{Kind: Ended, Status: StatusCancelled})
		return effects
	}
	for len(r.due) > 0 {
		record(r.decide(r.due[0]))
	}
	if r.idle() {
		record(Effect{Kind: Ended, Status: r.outcome()})
	}
	return effects
}

func (r *Run) outcome() Status {
	if r.failures > 0 {
		return StatusFailed
	}
	return StatusSucceeded
}

// answer returns the direct effect of an input, if it has one.
func (r *Run) answer(in Input) (Effect, bool) {
	if r.cancel != nil {
		return Effect{}, false
	}
	if in.Kind == Cancel {
		// Noted first, so that a crash among the effects that follow cannot revive the run.
		result := Result{Verdict: Failed, Comment: in.Result.Comment}
		if result.Comment.Len() == 0 {
			result.Comment = value.Str("The run was cancelled")
		}
		return Effect{Kind: Noted, Status: StatusCancelled, Result: &result}, true
	}
	if in.Step < 0 || in.Step >= len(r.steps) {
		return Effect{}, false
	}
	switch s := &r.steps[in.Step]; {
	case in.Kind == Begin && s.Phase == PhaseReady:
		return Effect{Kind: Started, Step: in.Step}, true
	case in.Kind == Returned && s.Phase == PhaseStarted:
		return r.returned(in.Step, in.Result), true
	case in.Kind == Repeat && s.Phase == PhaseStarted:
		return Effect{Kind: Ready, Step: in.Step, Wake: s.wake}, true
	case in.Kind == Woken && s.Phase == PhaseWaiting && s.retrying:
		return Effect{Kind: Ready, Step: in.Step}, true
	case in.Kind == Woken && s.Phase == PhaseWaiting && in.Wake != nil:
		return Effect{Kind: Ready, Step: in.Step, Wake: in.Wake}, true
	}
	return Effect{}, false
}

// decide starts or skips a step whose requisites have finished.
func (r *Run) decide(i int) Effect {
	step := &r.plan.Steps[i]
	if step.kept() {
		kind := Finished
		if step.Mode == ModeProbe {
			kind = Noted
		}
		return Effect{Kind: kind, Step: i, Result: step.Prior}
	}
	if step.Mode == ModeListener && len(step.Requisites) > 0 && len(r.changesBehind(step)) == 0 {
		return Effect{Kind: Noted, Step: i, Result: &Result{}}
	}
	if result := r.foregone(step); result != nil && !r.announces(step) {
		return r.finished(i, *result)
	}
	return Effect{Kind: Ready, Step: i}
}

// foregone returns the result of a step whose function is not to be called, or nil.
func (r *Run) foregone(step *Step) *Result {
	if result, skip := r.judge(step); skip {
		return &result
	}
	if step.Fault.Len() > 0 {
		return &Result{Verdict: Failed, Comment: step.Fault}
	}
	return nil
}

// announces reports whether a step sends an event, for which it needs a task even
// if its result is foregone.
func (r *Run) announces(step *Step) bool {
	return value.Truth(step.Hooks.Get("fire_event")) && !r.dry(step)
}

func (r *Run) finished(i int, result Result) Effect {
	result = result.warned(r.plan.Steps[i].Warnings...)
	if r.plan.Steps[i].Mode == ModeProbe {
		return Effect{Kind: Noted, Step: i, Result: &result}
	}
	return Effect{Kind: Finished, Step: i, Result: &result}
}

func (r *Run) returned(i int, result Result) Effect {
	if result.Await != nil {
		return Effect{Kind: Waiting, Step: i, Result: &result}
	}
	s, step := &r.steps[i], &r.plan.Steps[i]
	if !r.dry(step) && step.Retry.wants(s.retries, result) && r.foregone(step) == nil {
		heading := value.Str(fmt.Sprintf("Attempt %d of %d: ", s.retries+1, step.Retry.Attempts))
		result.Comment = value.Concat(s.history, heading, result.Comment, value.Str("\n"))
		result.Await = &Await{For: r.pause(i)}
		return Effect{Kind: Waiting, Step: i, Result: &result, Retry: true}
	}
	if s.retries > 0 {
		result.Comment = value.Concat(s.history, result.Comment)
	}
	return r.finished(i, result)
}

// dry reports whether the step must change nothing.
func (r *Run) dry(step *Step) bool {
	return r.context.Test || step.Test || step.Mode == ModeProbe
}

// wants reports whether a result, after so many retries, calls for another attempt.
func (t *Retry) wants(retries int, result Result) bool {
	return t != nil && result.Verdict != t.Until && retries+1 < t.Attempts
}

// pause returns the time until a step's next attempt. The splay is a hash, so that
// a replay agrees while runs and minions differ. It is never zero, which in an
// Await means no timer.
func (r *Run) pause(i int) time.Duration {
	retry := r.plan.Steps[i].Retry
	pause := retry.Interval
	if retry.Splay > 0 {
		h := fnv.New64a()
		h.Write(fmt.Append(nil, r.steps[i].retries, i, r.context.Opts.Get("id"), r.context.Run))
		pause += time.Duration(h.Sum64()>>1) % retry.Splay
	}
	return max(pause, time.Millisecond)
}
