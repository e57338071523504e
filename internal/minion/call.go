package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/minion/agent"
	"github.com/natron/natron/internal/minion/link"
	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// ErrNotConnected is wrapped by the error for a call that did not begin, for want of a master.
var ErrNotConnected = errors.New("cannot connect")

// Caller runs functions with the master's files and pillar, whether or not a daemon
// is running. It takes no jobs, and the master does not count it as present.
type Caller struct {
	Settings *config.Minion
	// ID, if it is set and not the minion's own, is an id to act under, with a key of its own.
	ID string
	// Patience is how long to wait for a master that is away, or has not accepted the key.
	Patience time.Duration
	Logger   *slog.Logger
}

// Call connects, and calls a module function. The events that it sends are on the
// master's disk by the time that it goes on, or else on this machine's.
func (c Caller) Call(ctx context.Context, fun string, args value.List, kwargs value.Map) (orchestrate.Result, error) {
	s, keyFile := *c.Settings, filepath.Join(c.Settings.PKIDir(), KeyFile)
	if c.ID != "" && c.ID != s.ID {
		s.ID, s.Opts, keyFile = c.ID, s.Opts.With("id", value.Str(c.ID)), filepath.Join(s.PKIDir(), "ids", c.ID)
	}
	// The link's troubles are this call's error, and need no log.
	l, err := newLink(ctx, &s, keyFile, link.Config{Role: wire.Caller, Patience: c.Patience, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf("%w: %w", ErrNotConnected, err)
	}
	h, err := newHost(&s, l, c.Logger)
	if err != nil {
		return orchestrate.Result{}, err
	}
	h.equip(proc.New(""), nil)
	h.plugins.Fill(ctx, h.grains)
	out := sender{outbox: newOutbox(&s, l.Client(), c.Logger), id: s.ID}
	switch hangUp, err := connect(ctx, l, c.Patience); {
	case err == nil:
		defer hangUp()
		if err := out.flush(ctx); err != nil {
			c.Logger.Warn("cannot deliver the events that earlier calls have left", "error", err)
		}
	case errors.Is(err, wire.ErrUnreachable) && (fun == "event.send" || fun == "event.fire_master"):
		out.away = err
	default:
		return orchestrate.Result{}, err
	}

	// The id is only for show, as in fire_event's tag: the master knows of no such job.
	result, err := h.perform(ctx, wire.Job{JID: agent.JobID(time.Now()), Fun: fun, Args: args, Kwargs: kwargs}, out.send)
	if result.Await != nil {
		return orchestrate.Result{}, fmt.Errorf("%s has to wait, which only a step of a run can", fun)
	}
	return result, err
}

// sender sends the events of one call.
type sender struct {
	outbox
	id   string
	away error // why there is no connection, if there is none
}

func (s sender) send(ctx context.Context, tag string, data value.Map) error {
	item := wire.Item{Event: &wire.Event{Tag: tag, Data: data}}
	if err := cmp.Or(agent.CheckTag(s.id, tag), spool.Check(item)); err != nil {
		return err
	}
	switch err := s.put(ctx, *item.Event); {
	case err != nil && s.away != nil:
		return fmt.Errorf("%w; nor can the event be kept: %w", s.away, err)
	case err != nil: // a disk that is full must not silence the event that says so
		_, err = wire.Deliver.Call(ctx, s.client, wire.Delivery{Items: []wire.Item{item}})
		return err
	}
	err := s.away
	if err == nil {
		err = s.flush(ctx)
	}
	if err == nil || refused(err) {
		return err
	}
	s.logger.Warn("the event waits on this machine's disk, for the minion or the next call to deliver", "tag", tag, "cause", err)
	return nil
}

// connect runs a link until hangUp is called, if it connects in time. However little
// that is, each master gets one whole try.
func connect(ctx context.Context, l *link.Link, patience time.Duration) (hangUp func(), err error) {
	linkCtx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	hangUp = func() {
		cancel()
		wg.Wait()
	}
	connected := make(chan struct{})
	announce := sync.OnceFunc(func() { close(connected) })
	wg.Go(func() {
		l.Run(linkCtx, func(ctx context.Context) error {
			announce()
			<-ctx.Done()
			return context.Cause(ctx)
		})
	})
	var failed <-chan struct{} // counts only once patience is over
	for over := time.After(patience); err == nil; {
		select {
		case <-connected:
			return hangUp, nil
		case <-over:
			failed = l.Failed()
		case <-failed:
			err = fmt.Errorf("%w: %w", ErrNotConnected, l.Trouble())
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	hangUp()
	return nil, err
}
