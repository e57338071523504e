package driver

import (
	"sync"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
)

// Backlog is the events that are stored but not yet matched.
type Backlog struct {
	Events int
	// Oldest is when the first of them came, or zero if there is none.
	Oldest time.Time
}

// Backlog reads neither the log nor the partition, so it answers even when they are stuck.
func (d *Driver) Backlog() Backlog { return d.backlog.get() }

// backlog follows from the commits alone, so it is right after a restart too.
type backlog struct {
	mu      sync.Mutex
	cursor  core.Position
	waiting []waiting // the oldest first
	events  int
}

// waiting is the events of one commit, which the loop takes together.
type waiting struct {
	last   core.Position
	events int
	oldest time.Time
}

func (b *backlog) see(commit journal.Commit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var w waiting
	for i, r := range commit.Records {
		switch at := (core.Position{Seq: commit.Seq, Index: i}); {
		case r.Event != nil && b.cursor.Before(at):
			if w.last, w.events = at, w.events+1; w.events == 1 {
				w.oldest = r.Event.Time
			}
		case r.Progress != nil && b.cursor.Before(r.Progress.Cursor):
			b.cursor = r.Progress.Cursor
		}
	}
	if w.events > 0 {
		b.waiting, b.events = append(b.waiting, w), b.events+w.events
	}
	for len(b.waiting) > 0 && !b.cursor.Before(b.waiting[0].last) {
		b.waiting, b.events = b.waiting[1:], b.events-b.waiting[0].events
	}
}

func (b *backlog) get() Backlog {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		return Backlog{}
	}
	return Backlog{b.events, b.waiting[0].oldest}
}
