package driver

import (
	"slices"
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
func (d *Driver) Backlog() Backlog { return d.backlog.after(d.backlog.cursor()) }

// BacklogOf is [Driver.Backlog] for one partition, whoever holds it.
func (d *Driver) BacklogOf(partition int) Backlog {
	d.backlog.mu.Lock()
	cursor := d.backlog.cursors[partition]
	d.backlog.mu.Unlock()
	return d.backlog.after(cursor)
}

// backlog follows from the commits alone, so it is right after a restart too.
type backlog struct {
	mu      sync.Mutex
	cursors []core.Position // by partition
	waiting []waiting       // the oldest first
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
		switch {
		case r.Event != nil:
			if w.last, w.events = (core.Position{Seq: commit.Seq, Index: i}), w.events+1; w.events == 1 {
				w.oldest = r.Event.Time
			}
		case r.Progress != nil && b.cursors[commit.Partition].Before(r.Progress.Cursor):
			b.cursors[commit.Partition] = r.Progress.Cursor
		}
	}
	if w.events > 0 {
		b.waiting = append(b.waiting, w)
	}
	for slowest := slices.MinFunc(b.cursors, core.Position.Compare); len(b.waiting) > 0 && !slowest.Before(b.waiting[0].last); {
		b.waiting = b.waiting[1:]
	}
}

// cursor returns that of the partition which is furthest behind.
func (b *backlog) cursor() core.Position {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.MinFunc(b.cursors, core.Position.Compare)
}

func (b *backlog) after(cursor core.Position) (left Backlog) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, w := range slices.Backward(b.waiting) {
		if !cursor.Before(w.last) {
			break
		}
		left = Backlog{left.Events + w.events, w.oldest}
	}
	return left
}
