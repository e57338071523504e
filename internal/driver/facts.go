package driver

import (
	"strings"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// Fact is something that the driver tells [Config.Observe]. It is told once, and
// only by the process in which it happened: recovery tells nothing.
type Fact interface{ fact() }

// EventStored is an event that has reached the log.
type EventStored struct{ Event *reactor.Event }

// EventRefused is an event that was not taken, and why.
type EventRefused struct {
	Source string
	Err    error
}

// EventMatched is an event whose tag at least one rule matched. It lacks its data.
type EventMatched struct {
	Event *reactor.Event
	At    time.Time
}

// RuleDecided is the last word on one match of an event, which lacks its data.
type RuleDecided struct {
	Event   *reactor.Event
	Match   int
	Rule    string
	Outcome reactor.Outcome
	Detail  string
	At      time.Time
}

// Run is one attempt at a run. It must not be changed.
type Run struct {
	ID, Name string
	Start    time.Time
	Retried  bool
	Cause    reactor.Cause
	// It comes from a Rule's Match, from a Step of a Parent, or from a User.
	Rule, User  string
	Match, Step int
	Parent      *Run
}

// RunOpened is the start of a run, or of a further attempt.
type RunOpened struct{ Run *Run }

// StepEnded is the end of a step that had started. Its time spans all its attempts and waits.
type StepEnded struct {
	Run        *Run
	Step       int
	ID, Fun    string
	Start, End time.Time
	Result     *orchestrate.Result
}

// Verdict returns "failed" or "ok".
func (s StepEnded) Verdict() string {
	if s.Result.Verdict == orchestrate.Failed {
		return "failed"
	}
	return "ok"
}

// MinionAnswered is how a step's job ended on one minion.
type MinionAnswered struct {
	Run       *Run
	Step      int
	JID, Fun  string
	Sent, End time.Time
	Answer    *orchestrate.Answer
}

// RunEnded is the end of a run. Why is the first error, or else names the first step that failed.
type RunEnded struct {
	Run    *Run
	End    time.Time
	Status orchestrate.Status
	Why    string
}

// SourceKind returns an event's source without the name that may follow it, as in minion:ID.
func SourceKind(source string) string {
	kind, _, _ := strings.Cut(source, ":")
	return kind
}

// Committed is a commit of the partition that is on disk.
type Committed struct{ Took time.Duration }

func (EventStored) fact()    {}
func (EventRefused) fact()   {}
func (EventMatched) fact()   {}
func (RuleDecided) fact()    {}
func (RunOpened) fact()      {}
func (StepEnded) fact()      {}
func (MinionAnswered) fact() {}
func (RunEnded) fact()       {}
func (Committed) fact()      {}
