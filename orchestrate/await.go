package orchestrate

import (
	"time"

	"github.com/natron/natron/value"
)

// Await says what a step waits for. It is journaled, so the wait outlasts a restart.
type Await struct {
	// Runs are started as children. The step wakes when all of them have ended.
	Runs []Request `pack:"runs"`
	// Job is sent to minions. The step wakes when each has an answer. It goes
	// with neither Runs nor For.
	Job *Job `pack:"job"`
	// For wakes the step after this long, whatever else it waits for.
	For time.Duration `pack:"for"`
	// Memo is handed back in [Wake], as a function keeps nothing between calls.
	Memo value.Value `pack:"memo"`
}

// Wake is what a waiting step is woken with.
type Wake struct {
	Memo value.Value `pack:"memo"`
	// Runs has an outcome for each of [Await.Runs], in order.
	Runs []Outcome `pack:"runs"`
	// JID is the id of [Await.Job], and Answers has one for each of its minions, in
	// order. The log keeps each answer in a record of its own.
	JID     string   `pack:"jid"`
	Answers []Answer `pack:"-"`
	// Expired reports that [Await.For] passed.
	Expired bool `pack:"expired"`
}

// Request asks for a run: one call of a function, by the name and with the
// arguments that Salt takes. The runner "state.orchestrate" runs a runbook.
type Request struct {
	Kind   Kind       `pack:"kind"`
	Fun    string     `pack:"fun"`
	Args   value.List `pack:"args"`
	Kwargs value.Map  `pack:"kwargs"`
	// Job, if set, has a module function run on minions and not on the master. It
	// holds tgt, and may hold tgt_type, batch and the rest that salt.execute takes.
	Job value.Map `pack:"job"`
}

// Outcome is how a run ended.
type Outcome struct {
	Run    string `pack:"run"`
	Status Status `pack:"status"`
	// Return is what Salt would have returned for the request.
	Return value.Value `pack:"return"`
}

// Status is where a run stands.
type Status string

// A run is queued until its first step starts, and ends in one of the last three.
const (
	StatusQueued    Status = "queued"
	StatusRunning   Status = "running"
	StatusWaiting   Status = "waiting"
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusCancelled Status = "cancelled"
)

// Ended reports whether the run is over.
func (s Status) Ended() bool {
	return s == StatusSucceeded || s == StatusFailed || s == StatusCancelled
}
