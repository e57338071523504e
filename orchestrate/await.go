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
	// Events wakes the step once they have come.
	Events *EventWait `pack:"events"`
	// Approval wakes the step once someone has decided.
	Approval *Approval `pack:"approval"`
	// For wakes the step after this long, whatever else it waits for.
	For time.Duration `pack:"for"`
	// Memo is handed back in [Wake], as a function keeps nothing between calls.
	Memo value.Value `pack:"memo"`
}

// rests reports whether nothing is at work for the step while it waits. A wait of
// less than a millisecond is only a way to put the memo on disk.
func (a *Await) rests() bool {
	return a.Job == nil && len(a.Runs) == 0 && (a.For == 0 || a.For >= time.Millisecond)
}

// EventWait describes the events that a step waits for. One event satisfies only
// one wait in a run.
type EventWait struct {
	// Tag is a glob.
	Tag string `pack:"tag"`
	// IDs asks for one event with each of these in its data's Field. Without IDs one event is enough.
	IDs   []string `pack:"ids"`
	Field string   `pack:"field"`
	// Match is a condition on the event. Steps is its variable of that name.
	Match string    `pack:"match"`
	Steps value.Map `pack:"steps"`
	// Since lets in events from before the wait began. If it is zero, the run's start counts.
	Since time.Time `pack:"since"`
}

// Approval is a question for a person.
type Approval struct {
	Question value.String `pack:"question"`
	// Approvers, if any, are the users and groups who may decide. Whoever started the run then may not.
	Approvers []string `pack:"approvers"`
}

// Decision answers an [Approval].
type Decision struct {
	Approved bool      `pack:"approved"`
	By       string    `pack:"by"`
	At       time.Time `pack:"at"`
	Reason   string    `pack:"reason"`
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
	// Events has the id, tag and data of each event that was taken, and Missing
	// those of [EventWait.IDs] for which none came.
	Events   value.List `pack:"events"`
	Missing  []string   `pack:"missing"`
	Decision *Decision  `pack:"decision"`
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
	// Retry, if set, names a run of this request that has ended. It is carried on
	// from its failed steps, under its own id, and no new run starts.
	Retry string `pack:"retry"`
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
