package forward

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/reactor"
)

const (
	// backlog is how many events wait in memory, and so the most that share one fsync or flush.
	backlog  = 64
	maxPause = 30 * time.Second
	// storeDelay gathers moves of the cursor, whose fsyncs would compete with the log's.
	storeDelay = time.Second
	// lastStoreTime is how long a stop waits for the cursor to be stored.
	lastStoreTime = time.Second
)

// feed takes events from the log to one destination.
type feed struct {
	selection
	log        Log
	sink       sink
	cursor     cursor
	logger     *slog.Logger
	firstPause time.Duration
}

func (f *feed) run(ctx context.Context) {
	defer f.stop(ctx)
	for {
		err := f.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		f.store(ctx)
		f.logger.Error("cannot read the events to forward", "error", err)
		if !sleep.For(ctx, maxPause) {
			return
		}
	}
}

// stop outlasts ctx, as a cluster's store takes no write under one that has ended.
func (f *feed) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastStoreTime)
	defer cancel()
	f.store(ctx)
	f.sink.close()
}

// follow forwards from the cursor on, until ctx ends or the log fails.
func (f *feed) follow(ctx context.Context) error {
	from, err := f.cursor.position(ctx, f.log)
	if err != nil && ctx.Err() == nil {
		f.logger.Warn("forwarding from the oldest event, as the last one forwarded is no longer in the log", "error", err)
	}
	events := make(chan *reactor.Event, backlog)
	go func() {
		defer close(events)
		err = f.log.FollowEvents(ctx, from, "", func(e *reactor.Event) error {
			events <- e
			return ctx.Err()
		})
	}()
	var due <-chan time.Time
	for {
		select {
		case <-due:
			due = nil
			f.store(ctx)
		case first, ok := <-events:
			if !ok {
				return err
			}
			if f.forward(ctx, first, events); due == nil {
				due = time.After(storeDelay)
			}
		}
	}
}

// forward delivers an event together with those that are waiting behind it.
func (f *feed) forward(ctx context.Context, event *reactor.Event, waiting <-chan *reactor.Event) {
	batch := f.messages(event)
	for range len(waiting) {
		event = <-waiting
		batch = append(batch, f.messages(event)...)
	}
	if f.deliver(ctx, batch) {
		f.cursor.Place = Place{Event: event.ID}
	}
}

// deliver tries until it has succeeded or ctx ends. After that it always fails, so
// that the cursor cannot pass what was left undelivered.
func (f *feed) deliver(ctx context.Context, batch []message) bool {
	for pause := f.firstPause; ctx.Err() == nil; {
		if len(batch) == 0 {
			return true
		}
		n, err := f.sink.send(ctx, batch)
		switch batch = batch[n:]; {
		case err == nil:
			return true
		case errors.Is(err, errTooLarge) && batch[0].short != nil:
			f.logger.Warn("forwarding an event without its data", "event", batch[0].id, "error", err)
			batch[0].body, batch[0].short = batch[0].short(), nil
		case ctx.Err() == nil:
			f.logger.Warn("cannot forward; trying again", "in", pause, "error", err)
			f.store(ctx)
			sleep.For(ctx, pause)
			pause = min(2*pause, maxPause)
		}
	}
	return false
}

func (f *feed) store(ctx context.Context) {
	if err := f.cursor.store(ctx); err != nil {
		f.logger.Warn("cannot store how far forwarding has come; a restart will repeat some", "error", err)
	}
}
