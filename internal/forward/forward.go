// Package forward sends events, and the returns of jobs that ask for it, to files,
// URLs and NATS subjects: at least once, in the order of the log, with secrets masked.
//
// Each destination reads the log at its own pace, so a dead one holds up nothing
// else. Its cursor is stored only after what lies before it has been delivered: a
// crash between the two delivers that again.
package forward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/reactor"
)

// Log is where events come from.
type Log interface {
	// After returns the position of an event, or for no id that of the log's end.
	After(ctx context.Context, id string) (core.Position, error)
	FollowEvents(ctx context.Context, after core.Position, tag string, see func(*reactor.Event) error) error
}

// Forwarder serves all the destinations of a master.
type Forwarder struct{ feeds []*feed }

// Open reads the cursors. A new destination starts at the end of the log,
// and one that is no longer in the settings is forgotten.
func Open(ctx context.Context, settings *config.Forwarding, places Places, log Log, logger *slog.Logger) (*Forwarder, error) {
	stored := map[string]*Place{}
	err := places.Load(ctx, func(name string, p Place) { stored[name] = &p })
	for name := range stored {
		if _, ok := settings.Destinations[name]; !ok {
			err = errors.Join(err, places.Delete(ctx, name))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("returners: %w", err)
	}
	var f Forwarder
	for name, destination := range settings.Destinations {
		to, err := newSink(destination)
		if err != nil {
			return nil, fmt.Errorf("returners: %s: %w", name, err)
		}
		one := &feed{
			log: log, sink: to, logger: logger.With("returner", name), firstPause: 250 * time.Millisecond,
			cursor:    cursor{places: places, name: name},
			selection: newSelection(name, slices.Contains(settings.EventReturn, name), settings),
		}
		if err := one.cursor.open(ctx, log, stored[name]); err != nil {
			return nil, fmt.Errorf("returners: %s: %w", name, err)
		}
		f.feeds = append(f.feeds, one)
	}
	return &f, nil
}

// Run forwards until ctx ends.
func (f *Forwarder) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, one := range f.feeds {
		group.Go(func() { one.run(ctx) })
	}
	group.Wait()
}
