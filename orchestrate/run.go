package orchestrate

import (
	"time"

	"github.com/natron/natron/value"
)

// Phase is where a step stands.
type Phase string

// A step that is skipped goes straight from pending to finished. One that a
// failhard or a cancel kept from starting stays pending.
const (
	PhasePending  Phase = "pending"
	PhaseReady    Phase = "ready"
	PhaseStarted  Phase = "started"
	PhaseWaiting  Phase = "waiting"
	PhaseFinished Phase = "finished"
)

// StepState is what has become of a step so far.
type StepState struct {
	Phase Phase
	// Result is final once the step has finished.
	Result Result
	// Await is what a waiting step waits for, and Since is when it began to.
	Await *Await
	Since time.Time
	// Start and End span all the step's attempts and waits.
	Start, End time.Time
	// Number is Salt's __run_num__: how many steps had their turn before this one.
	Number int
	// Ran reports whether the step got past its requisites and its unless, onlyif and creates.
	Ran bool
	// Hidden marks a step that is not for showing: a probe, or a listener that has not fired.
	Hidden bool
}

// progress is a StepState, and the bookkeeping that goes with it.
type progress struct {
	StepState
	wake     *Wake
	retrying bool         // the wait is the pause between two attempts
	retries  int          // attempts that are over
	history  value.String // their comments
	blockers int          // unfinished requisites, counted when the step's turn comes
	blocked  []int        // the steps that count this one among their blockers
	forgiven bool         // it failed, and a step with Recovers has made up for that
}

// Run is one execution of a plan. It performs nothing and reads no clock:
// [Run.Advance] says what is to be done, and a driver does it. A Run is not safe
// for concurrent use.
//
// All its state follows from its effects. To recover a run, apply them to a new
// one, advance it with [Proceed], and take up the steps that [Run.Steps] showed
// as ready, started or waiting: their effects are not given a second time.
type Run struct {
	context Context
	plan    *Plan
	steps   []progress

	turn    int   // the first step whose turn has not come
	due     []int // pending steps whose turn has come and whose requisites have finished
	working int   // steps that are ready or started
	waiting int
	resting int // the waiting ones for which neither a job nor a run is at work

	numbered int
	failures int
	begun    bool
	halted   bool    // a failhard step has failed
	cancel   *Result // what the steps under way fail with, once the run is cancelled
	end      Status
}

// NewRun returns a run that has not begun. Advance it with [Proceed].
func NewRun(c Context, p *Plan) *Run {
	r := &Run{context: c, plan: p, steps: make([]progress, len(p.Steps))}
	for i := range r.steps {
		r.steps[i].Phase = PhasePending
		r.steps[i].Hidden = p.Steps[i].Mode != ModeNormal
	}
	r.passTurn()
	return r
}

// Context returns what the run knows.
func (r *Run) Context() Context { return r.context }

// Plan returns the run's plan, which must not be changed.
func (r *Run) Plan() *Plan { return r.plan }

// Status returns where the run stands.
func (r *Run) Status() Status {
	switch {
	case r.end != "":
		return r.end
	case !r.begun:
		return StatusQueued
	case r.working == 0 && r.waiting > 0 && r.resting == r.waiting:
		return StatusWaiting
	}
	return StatusRunning
}

// Step returns the state of one step of the plan.
func (r *Run) Step(step int) StepState { return r.steps[step].StepState }

// Steps returns the state of every step, in the plan's order.
func (r *Run) Steps() []StepState {
	states := make([]StepState, len(r.steps))
	for i := range r.steps {
		states[i] = r.steps[i].StepState
	}
	return states
}

// Apply makes the change that an effect records. Nothing else changes a run. It
// must be given the effects that a run of the same plan gave, in their order.
func (r *Run) Apply(e Effect) {
	switch {
	case e.Kind == Ended:
		r.end = e.Status
	case e.Kind == Noted && e.Status == StatusCancelled:
		r.cancel = e.Result
	default:
		r.applyToStep(e)
		r.passTurn()
	}
}

func (r *Run) applyToStep(e Effect) {
	s := &r.steps[e.Step]
	if s.Phase == PhasePending && e.Kind != Noted && r.plan.Steps[e.Step].Mode != ModeProbe {
		s.Number, s.Hidden = r.numbered, false
		r.numbered++
	}
	if s.Await != nil && s.Await.rests() {
		r.resting--
	}
	s.Await, s.Since = nil, time.Time{}
	switch e.Kind {
	case Ready:
		r.move(s, PhaseReady)
		s.wake = e.Wake
	case Started:
		r.move(s, PhaseStarted)
		if !s.Ran {
			s.Start = e.At
		}
		s.Ran, r.begun = true, true
	case Waiting:
		r.move(s, PhaseWaiting)
		s.Await, s.Since, s.retrying = e.Result.Await, e.At, e.Retry
		if s.Await.rests() {
			r.resting++
		}
		if e.Retry {
			s.retries++
			s.history = e.Result.Comment
		}
	case Finished, Noted:
		r.finish(e)
	case Ended:
	}
}

func (r *Run) move(s *progress, to Phase) {
	r.count(s.Phase, -1)
	r.count(to, 1)
	s.Phase = to
}

func (r *Run) count(p Phase, n int) {
	switch p {
	case PhaseReady, PhaseStarted:
		r.working += n
	case PhaseWaiting:
		r.waiting += n
	case PhasePending, PhaseFinished:
	}
}

func (r *Run) finish(e Effect) {
	s := &r.steps[e.Step]
	r.move(s, PhaseFinished)
	if !s.Ran {
		s.Start = e.At
	}
	s.Result, s.End, s.wake = *e.Result, e.At, nil
	s.Ran = (s.Ran || r.plan.Steps[e.Step].kept()) && !s.Result.Extra.Has(gatedKey)
	r.begun = true
	for _, i := range s.blocked {
		if r.steps[i].blockers--; r.steps[i].blockers == 0 && !r.halted {
			r.due = append(r.due, i)
		}
	}
	s.blocked = nil
	if !s.Hidden {
		r.tally(&r.plan.Steps[e.Step], s)
	}
}

// tally counts a finished step toward the run's outcome.
func (r *Run) tally(step *Step, s *progress) {
	switch {
	case s.Result.Verdict == Failed:
		r.failures++
		if step.Failhard && !r.context.Test {
			r.halt(step)
		}
	case step.Recovers && s.Ran:
		for i := range r.failuresBehind(step) {
			if !r.steps[i].forgiven {
				r.steps[i].forgiven = true
				r.failures--
			}
		}
	}
}

// halt lets the steps under way finish, and starts no others. As in Salt,
// listeners still hear of what has changed, unless it is one of them that failed.
func (r *Run) halt(failed *Step) {
	r.halted, r.due = true, nil
	for r.turn < len(r.steps) && (failed.Mode == ModeListener || r.plan.Steps[r.turn].Mode != ModeListener) {
		r.turn++
	}
}

// passTurn gives their turn to as many steps as may have it.
func (r *Run) passTurn() {
	for len(r.due) > 0 && r.steps[r.due[0]].Phase != PhasePending {
		r.due = r.due[1:]
	}
	for ; r.turn < len(r.steps) && r.mayHaveTurn(r.turn); r.turn++ {
		if r.plan.Steps[r.turn].Mode != ModeListener {
			r.countBlockers(r.turn)
		}
		if r.steps[r.turn].blockers == 0 {
			r.due = append(r.due, r.turn)
		}
	}
}

func (r *Run) mayHaveTurn(i int) bool {
	if r.plan.Steps[i].Mode == ModeListener {
		return r.idle()
	}
	return i == 0 || r.plan.Steps[i-1].Parallel || r.steps[i-1].Phase == PhaseFinished
}

func (r *Run) idle() bool { return r.working+r.waiting+len(r.due) == 0 }

func (r *Run) countBlockers(i int) {
	for _, requisite := range r.plan.Steps[i].Requisites {
		for _, j := range requisite.Steps {
			if r.steps[j].Phase != PhaseFinished {
				r.steps[i].blockers++
				r.steps[j].blocked = append(r.steps[j].blocked, i)
			}
		}
	}
}
