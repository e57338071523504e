package driver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/reactor"
)

// feed matches the events after the cursor against the rules, and hands them to
// the loop a commit at a time. While the loop is full, they wait in the log.
func (l *loop) feed(ctx context.Context, cursor core.Position) error {
	d := l.driver
	err := d.log.Follow(ctx, cursor.Seq, func(commit journal.Commit) error {
		var arrived []core.Arrived
		find := d.config.Finder(ctx)
		for i, record := range commit.Records {
			if at := (core.Position{Seq: commit.Seq, Index: i}); record.Event != nil && cursor.Before(at) {
				arrived = append(arrived, core.Arrived{At: at, Event: record.Event, Matches: d.match(record.Event, find)})
			}
			if ctx.Err() != nil {
				return nil
			}
		}
		if len(arrived) > 0 {
			select {
			case l.arrivals <- arrived:
			case <-ctx.Done():
			}
		}
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("read events: %w", err)
}

// match gives each partition the same list, whenever it comes to the event. A rule for which that
// is too old by now keeps the matches that it would have had, as the others leave those to this one.
func (d *Driver) match(event *reactor.Event, find reactor.Finder) []reactor.Match {
	rules := d.Rules()
	matches := stage.Match(rules, event, time.Now(), find)
	if len(d.held) == 1 || !slices.ContainsFunc(matches, func(m reactor.Match) bool { return m.Outcome == reactor.TooOld }) {
		return matches
	}
	fresh := stage.Match(rules, event, event.Time, find)
	for _, late := range matches {
		for i := 0; late.Outcome == reactor.TooOld && i < len(fresh); i++ {
			if m := fresh[i]; m.Rule == late.Rule {
				late.Key, late.Controls = m.Key, m.Controls
				fresh[i] = late
			}
		}
	}
	return fresh
}
