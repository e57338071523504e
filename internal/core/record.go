package core

import (
	"cmp"
	"time"

	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Record is one fact in the log. Exactly one field is set. Records are stored by
// their pack names, so a name is never changed or used again, and a record is
// never changed once made.
type Record struct {
	Event      *reactor.Event `pack:"event"`
	Matched    *Matched       `pack:"matched"`
	Reacted    *Reacted       `pack:"reacted"`
	Paused     *Paused        `pack:"paused"`
	Remembered *Remembered    `pack:"remembered"`
	Collected  *Collected     `pack:"collected"`
	Released   *Reaction      `pack:"released"`
	Ticked     *Ticked        `pack:"ticked"`
	Granted    *Granted       `pack:"granted"`
	Opened     *Opened        `pack:"opened"`
	Base       *Base          `pack:"base"`
	Planned    *Planned       `pack:"planned"`
	Stepped    *Stepped       `pack:"stepped"`
	Stowed     *Stowed        `pack:"stowed"`
	Settled    *Settled       `pack:"settled"`
	Sent       *Sent          `pack:"sent"`
	Answered   *Answered      `pack:"answered"`
	Caught     *Caught        `pack:"caught"`
	Heard      *Heard         `pack:"heard"`
	Closed     *Closed        `pack:"closed"`
	Repeated   *Repeated      `pack:"repeated"`
	Attempted  *Attempted     `pack:"attempted"`
	Progress   *Progress      `pack:"progress"`
}

// Run returns the id of the run that the record belongs to, or "".
func (r Record) Run() string {
	switch {
	case r.Opened != nil:
		return r.Opened.Run
	case r.Planned != nil:
		return r.Planned.Run
	case r.Stepped != nil:
		return r.Stepped.Run
	case r.Settled != nil:
		return r.Settled.Parent.Run
	case r.Sent != nil:
		return r.Sent.Run
	case r.Answered != nil:
		return r.Answered.Run
	case r.Caught != nil:
		return r.Caught.Run
	case r.Closed != nil:
		return r.Closed.Run
	}
	return ""
}

// Position is the place of a record in the log.
type Position struct {
	Seq   uint64 `pack:"seq"`
	Index int    `pack:"index"`
}

// Before reports whether p comes earlier in the log than q.
func (p Position) Before(q Position) bool { return p.Compare(q) < 0 }

// Compare orders positions as the log does.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Seq, q.Seq), cmp.Compare(p.Index, q.Index))
}

// Matched says what the rules made of an event. Each match that ran is open
// until its [Reacted]. Those of other partitions have no outcome.
type Matched struct {
	ID      string          `pack:"id"`
	At      Position        `pack:"at"`
	Matches []reactor.Match `pack:"matches"`
	// Event is stored only in checkpoints. Whoever reads the log finds it by At.
	Event *reactor.Event `pack:"event"`
}

// Reaction names one match of one event.
type Reaction struct {
	Event string `pack:"event"`
	Match int    `pack:"match"`
}

// Reacted closes a match. The runs that it started come just before.
type Reacted struct {
	Reaction Reaction        `pack:"reaction"`
	Rule     string          `pack:"rule"`
	At       time.Time       `pack:"at"`
	Outcome  reactor.Outcome `pack:"outcome"`
	Detail   string          `pack:"detail"`
}

// Opened begins a run or, if its request is to retry one, a further attempt at that.
type Opened struct {
	Run     string              `pack:"run"`
	At      time.Time           `pack:"at"`
	Request orchestrate.Request `pack:"request"`
	Cause   reactor.Cause       `pack:"cause"`
	// A run comes from a Rule's Match, from a Parent, or from a User.
	Rule    string  `pack:"rule"`
	Match   int     `pack:"match"`
	Parent  *Parent `pack:"parent"`
	User    string  `pack:"user"`
	Trusted bool    `pack:"trusted"`
	// Slot, if set, keeps the run queued until it is [Granted].
	Slot *Slot `pack:"slot"`
	// Extra is what the match adds to the event: an item, or the events of a debounce.
	Extra value.Map `pack:"extra"`
	// Event is stored only in checkpoints and for a retry. Otherwise the match or the parent has it.
	Event value.Map `pack:"event"`
}

// Parent names the step that awaits a run, and the run's place among those it awaits.
type Parent struct {
	Run  string `pack:"run"`
	Step int    `pack:"step"`
	Slot int    `pack:"slot"`
}

// Base is the part of a context that runs have in common. It is stored when it
// changes, and holds for each run planned until the next.
type Base struct {
	Opts   value.Map `pack:"opts"`
	Grains value.Map `pack:"grains"`
	Pillar value.Map `pack:"pillar"`
}

// Planned fixes a run's steps, and what its context adds to the [Base].
type Planned struct {
	Run    string            `pack:"run"`
	Plan   *orchestrate.Plan `pack:"plan"`
	Pillar value.Map         `pack:"pillar"`
	Env    string            `pack:"env"`
	Test   bool              `pack:"test"`
}

// Context puts a run's context together.
func (p *Planned) Context(base *Base, event value.Map) orchestrate.Context {
	opts := base.Opts
	if p.Test {
		opts = opts.With("test", value.Bool(true))
	}
	return orchestrate.Context{
		Run: p.Run, Event: event, Pillar: base.Pillar.Merge(p.Pillar),
		Opts: opts, Grains: base.Grains, Env: p.Env, Test: p.Test,
	}
}

// Stepped holds what one input changed in a run.
type Stepped struct {
	Run     string               `pack:"run"`
	Effects []orchestrate.Effect `pack:"effects"`
	// Status is the run's after the effects, for readers that keep no machine.
	Status orchestrate.Status `pack:"status"`
}

// Settled keeps a child's outcome for a step that still awaits other children.
type Settled struct {
	Parent  Parent              `pack:"parent"`
	Outcome orchestrate.Outcome `pack:"outcome"`
}

// Sent hands a step's job to the next Count of its minions. The first gives the job its id.
type Sent struct {
	Run   string    `pack:"run"`
	Step  int       `pack:"step"`
	JID   string    `pack:"jid"`
	Count int       `pack:"count"`
	At    time.Time `pack:"at"`
}

// Answered is how a job ended on one minion.
type Answered struct {
	Run    string             `pack:"run"`
	JID    string             `pack:"jid"`
	At     time.Time          `pack:"at"`
	Answer orchestrate.Answer `pack:"answer"`
}

// Caught gives an event to a step that waits for it. ID is what its field held.
type Caught struct {
	Run   string    `pack:"run"`
	Step  int       `pack:"step"`
	ID    string    `pack:"id"`
	Event value.Map `pack:"event"`
}

// Heard is the last item taken from a minion's spool, by which a repeat is known.
type Heard struct {
	Minion string `pack:"minion"`
	Spool  string `pack:"spool"`
	Number uint64 `pack:"number"`
}

// Closed ends a run.
type Closed struct {
	Run    string             `pack:"run"`
	At     time.Time          `pack:"at"`
	Status orchestrate.Status `pack:"status"`
	// Errors say why the run ended without its steps deciding so.
	Errors []string `pack:"errors"`
}

// Repeated counts the starts of a reaction or runbook that was among its own ancestors.
type Repeated struct {
	Root  string    `pack:"root"`
	Link  string    `pack:"link"`
	Count int       `pack:"count"`
	At    time.Time `pack:"at"`
}

// Attempted counts the times that a reaction or a run was taken up after a crash
// without getting further.
type Attempted struct {
	Reaction Reaction `pack:"reaction"`
	Run      string   `pack:"run"`
	Count    int      `pack:"count"`
}

// Progress ends every commit of a partition.
type Progress struct {
	// Cursor is the last event that has been matched.
	Cursor Position  `pack:"cursor"`
	Clock  ids.Clock `pack:"clock"`
	// Stopped marks the last commit of an orderly stop.
	Stopped bool `pack:"stopped"`
}
