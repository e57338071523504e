package core

import (
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Input is something that happened, for [Partition.Decide]. One that comes twice
// or too late is ignored.
type Input interface{ decide(*decision) }

// Recovered comes once, after the log has been applied, and takes up the work
// that was under way.
type Recovered struct {
	// Head is the log's last sequence number.
	Head uint64
}

// Arrived brings the next event of the log, with what the rules make of it.
type Arrived struct {
	At      Position
	Event   *reactor.Event
	Matches []reactor.Match
}

// Rendered answers [Render]. A file may give both requests and errors.
type Rendered struct {
	Reaction Reaction
	Requests []orchestrate.Request
	Emitted  []Emission
	Errors   []string
}

// Submitted asks for a run. Its id is in the [Opened] record that follows.
type Submitted struct {
	Request orchestrate.Request `pack:"request"`
	User    string              `pack:"user"`
	// Caller is the run whose template or step asks, if one does.
	Caller string `pack:"caller"`
}

// Compiled answers [Compile]. With Errors, the run fails.
type Compiled struct {
	Planned Planned
	Base    Base
	Emitted []Emission
	Errors  []string
}

// Returned answers [Perform].
type Returned struct {
	Run     string
	Step    int
	Result  orchestrate.Result
	Emitted []Emission
}

// Emission is an event that a template or a step sent. It is committed with their result.
type Emission struct {
	Tag  string    `pack:"tag"`
	Data value.Map `pack:"data"`
}

// Delivered brings what a minion sent. Without a Spool, no item counts as a repeat.
type Delivered struct {
	Minion string `pack:"minion"`
	Spool  string `pack:"spool"`
	Items  []Item `pack:"items"`
}

// Item is the answer of a job, or an event that the job or its minion sent.
type Item struct {
	Number uint64 `pack:"number"`
	JID    string `pack:"jid"`
	// Fun comes with Answer, in case the job is no longer known.
	Fun    string              `pack:"fun"`
	Answer *orchestrate.Answer `pack:"answer"`
	// Stopped reports that the job failed because its minion stopped.
	Stopped bool      `pack:"stopped"`
	Event   *Emission `pack:"event"`
}

// GivenUp ends a job for a minion that will not answer.
type GivenUp struct {
	JID    string
	Answer orchestrate.Answer
}

// Found answers [LookBack], with the oldest event first.
type Found struct {
	Run    string
	Step   int
	Events []*reactor.Event
}

// Decided answers a step that waits for approval.
type Decided struct {
	Run      string               `pack:"run"`
	Step     int                  `pack:"step"`
	Decision orchestrate.Decision `pack:"decision"`
}

// Retried carries on a run that has ended. First and Event are those of its first attempt.
type Retried struct {
	First Opened    `pack:"first"`
	Event value.Map `pack:"event"`
	User  string    `pack:"user"`
}

// Cancelled asks to end a run, with the runs that it started.
type Cancelled struct {
	Run    string `pack:"run"`
	Reason string `pack:"reason"`
}

// Pausing pauses a rule, or resumes it.
type Pausing struct {
	Rule  string `pack:"rule"`
	By    string `pack:"by"`
	Pause bool   `pack:"pause"`
}

// Scheduled sets the rules' clocks and limits: after [Recovered], and whenever the rules change.
type Scheduled struct{ Rules *reactor.Rules }

// Tick fires the timers that are due. See [Partition.Deadline].
type Tick struct{}

// Draining stops further steps from starting, ahead of an orderly stop.
type Draining struct {
	// Off lets them start again, as the stop has been called off.
	Off bool
}
