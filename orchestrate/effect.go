package orchestrate

import "time"

// InputKind says what a run is being told.
type InputKind uint8

// The inputs of [Run.Advance]. One that does not fit the step's present state,
// such as a result that comes after a cancel, is ignored.
const (
	// Proceed has the run do whatever it can: when it is new, and after recovery.
	Proceed InputKind = iota
	// Begin grants a ready step its worker.
	Begin
	// Returned brings the Result of a started step's [Task].
	Returned
	// Woken brings the Wake that a waiting step awaited.
	Woken
	// Repeat makes a started step, which a crash cut off, ready again.
	Repeat
	// Cancel ends the run, and fails the steps under way with Result's comment.
	Cancel
)

// Input is one thing that happened to a run.
type Input struct {
	Kind   InputKind
	Step   int
	Result Result
	Wake   *Wake
}

// EffectKind says what changed in a run.
type EffectKind uint8

// Effect kinds are stored: never renumber them.
const (
	// Ready means that the step wants a worker: answer with [Begin].
	Ready EffectKind = iota + 1
	// Started means that the step's [Task] is to be performed: answer with [Returned].
	Started
	// Waiting means that the step waits for Result.Await: answer with [Woken].
	Waiting
	// Finished means that the step has its final Result, whether or not it ran.
	Finished
	// Ended means that the run is over, with Status. Drop whatever it still has under way.
	Ended
	// Noted is the run's own bookkeeping. It is stored like the rest, and needs no answer.
	// It stands in for Finished where the step is hidden, and opens a cancel.
	Noted
)

// Effect is one change in a run, and for its driver a thing to do. Effects are
// facts: applying a run's effects in order to a new run of the same plan
// rebuilds it without deciding anything again.
type Effect struct {
	Kind   EffectKind `pack:"kind"`
	Step   int        `pack:"step"`
	At     time.Time  `pack:"at"`
	Result *Result    `pack:"result"`
	// Wake is set on the Ready that follows a wait.
	Wake   *Wake  `pack:"wake"`
	Status Status `pack:"status"`
	// Retry is set on the Waiting that is the pause between two attempts.
	Retry bool `pack:"retry"`
}
