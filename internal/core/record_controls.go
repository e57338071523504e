package core

import (
	"time"

	"github.com/natron/natron/value"
)

// Paused pauses a rule, or resumes it.
type Paused struct {
	Rule string    `pack:"rule"`
	On   bool      `pack:"on"`
	By   string    `pack:"by"`
	At   time.Time `pack:"at"`
}

// Remembered has an event count toward a key's threshold, or mute the key, Until a
// time. With Forget, the key starts afresh instead.
type Remembered struct {
	Rule     string    `pack:"rule"`
	Throttle bool      `pack:"throttle"`
	Key      string    `pack:"key"`
	At       time.Time `pack:"at"`
	Until    time.Time `pack:"until"`
	Forget   bool      `pack:"forget"`
}

// Collected adds a match to its key's burst. The match waits Until its release, or
// until a later one takes its place.
type Collected struct {
	Reaction Reaction  `pack:"reaction"`
	First    time.Time `pack:"first"`
	Until    time.Time `pack:"until"`
	// Only a checkpoint has all the burst's Events, and says whether it was Released.
	Events   value.List `pack:"events"`
	Released bool       `pack:"released"`
}

// Ticked is where a rule's clock stands. Without a Spec, the rule no longer has one.
type Ticked struct {
	Rule string    `pack:"rule"`
	Spec string    `pack:"spec"`
	At   time.Time `pack:"at"`
}

// Slot is the concurrency under which a run of a rule was opened.
type Slot struct {
	Key   string `pack:"key"`
	Limit int    `pack:"limit"`
}

// Granted gives a queued run its slot, which it holds until it is [Closed].
type Granted struct {
	Run string `pack:"run"`
}
