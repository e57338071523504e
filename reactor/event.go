// Package reactor decides what an event sets off. It matches events against
// rules, in Salt's form or natron's, and starts nothing itself.
package reactor

import (
	"time"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// Event is something that happened.
type Event struct {
	ID   string    `pack:"id"`
	Tag  string    `pack:"tag"`
	Data value.Map `pack:"data"`
	// Time is when natron took the event.
	Time time.Time `pack:"time"`
	// Source says how it came: "webhook", "api", "nats", "nats:SOURCE", "minion:ID",
	// "minion:ID/call" (from natron call on that minion), "salt", "master", "cron" or "trigger".
	Source string `pack:"source"`
	Cause  Cause  `pack:"cause"`
	// Delivery, if set, is the same for each time that a sender delivers this event.
	Delivery string `pack:"delivery"`
}

// Cause places an event or a run in the chain that led to it. But for its Trace,
// it is zero for whatever starts a chain.
type Cause struct {
	// Event and Run are the nearest event and run before it in the chain.
	Event string `pack:"event"`
	Run   string `pack:"run"`
	// Root is the event or run that started the chain.
	Root string `pack:"root"`
	// Path names the reactions and runbooks that the chain went through, in order.
	Path []string `pack:"path"`
	// Holders are the runs in the chain that took a slot of a rule's concurrency.
	Holders []string `pack:"holders"`
	// Trace is the W3C traceparent with which the first event came, if it had one.
	Trace string `pack:"trace"`
}

// Value returns the event as templates and expressions see it: a map of id, tag
// and data, in which the tag and the data are outside text. As in Salt, the data
// has the event's time under _stamp.
func (e Event) Value() value.Map {
	data := e.Data.With("_stamp", value.Str(e.Time.UTC().Format(pyfmt.ISOTime)))
	return value.NewMap(
		value.F("id", value.Str(e.ID)),
		value.F("tag", value.MarkedStr(e.Tag, value.Outside)),
		value.F("data", value.Marked(data, value.Outside)),
	)
}
