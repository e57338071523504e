package driver

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/stage"
)

// feed matches the events after the cursor against the rules, and hands them to
// the loop a commit at a time. While the loop is full, they wait in the log.
func (d *Driver) feed(ctx context.Context, cursor core.Position) error {
	err := d.log.Follow(ctx, cursor.Seq, func(commit journal.Commit) error {
		var arrived []core.Arrived
		find := d.config.Finder(ctx)
		for i, record := range commit.Records {
			if at := (core.Position{Seq: commit.Seq, Index: i}); record.Event != nil && cursor.Before(at) {
				arrived = append(arrived, core.Arrived{At: at, Event: record.Event, Matches: stage.Match(d.Rules(), record.Event, time.Now(), find)})
			}
			if ctx.Err() != nil {
				return nil
			}
		}
		if len(arrived) > 0 {
			select {
			case d.loop.arrivals <- arrived:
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
