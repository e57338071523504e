// Package reactor decides what an event sets off. It matches events against
// rules, in Salt's form or natron's, and reads rendered reaction files. It
// starts nothing itself.
package reactor

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// MaxTagLength is the longest tag, in bytes.
const MaxTagLength = 1024

// Event is something that happened.
type Event struct {
	ID   string    `pack:"id"`
	Tag  string    `pack:"tag"`
	Data value.Map `pack:"data"`
	// Time is when natron took the event.
	Time time.Time `pack:"time"`
	// Source says how it came: "webhook", "api", "nats", "minion:ID", "master",
	// [FromClock] or [FromHand].
	Source string `pack:"source"`
	Cause  Cause  `pack:"cause"`
	// Delivery, if set, is the same for each time that a sender delivers this event.
	Delivery string `pack:"delivery"`
}

// An event from one of these sources starts the one rule that its tag names. No
// sender can choose an event's source, so none can start a rule by such a tag.
const (
	FromClock = "cron"
	FromHand  = "trigger"
)

// StartTag returns the tag of an event from the clock or by hand for a rule.
func StartTag(source, rule string) string { return "natron/" + source + "/" + rule }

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

// Vars returns the variables of a rule or a reaction file, given an event's
// [Event.Value]: event, Salt's tag and data, and the item or the events that a
// rule's controls have added to it.
func Vars(event value.Map) value.Map {
	var vars value.MapBuilder
	vars.Grow(4)
	vars.Set("event", event)
	for _, name := range [...]string{"tag", "data", "item", "events"} {
		if event.Has(name) {
			vars.Set(name, event.Get(name))
		}
	}
	return vars.Map()
}

// CheckTag says why an event cannot have this tag, or returns nil.
func CheckTag(tag string) error {
	switch {
	case tag == "":
		return errors.New("the tag is empty")
	case len(tag) > MaxTagLength:
		return fmt.Errorf("the tag has %d bytes, and the limit is %d", len(tag), MaxTagLength)
	case !utf8.ValidString(tag) || strings.ContainsFunc(tag, unicode.IsControl):
		return fmt.Errorf("the tag %q is not printable UTF-8", tag)
	}
	return nil
}
