package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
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
// master's disk by the time that it goes on.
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
	hangUp, err := connect(ctx, l, c.Patience)
	if err != nil {
		return orchestrate.Result{}, err
	}
	defer hangUp()

	// The id is only for show, as in fire_event's tag: the master knows of no such job.
	job := wire.Job{JID: strings.Replace(time.Now().UTC().Format("20060102150405.000000"), ".", "", 1), Fun: fun, Args: args, Kwargs: kwargs}
	result, err := h.perform(ctx, job, func(ctx context.Context, tag string, data value.Map) error {
		item := wire.Item{Event: &wire.Event{Tag: tag, Data: data}}
		err := cmp.Or(agent.CheckTag(s.ID, tag), spool.Check(item))
		if err == nil {
			_, err = wire.Deliver.Call(ctx, l.Client(), wire.Delivery{Items: []wire.Item{item}})
		}
		return err
	})
	if result.Await != nil {
		return orchestrate.Result{}, fmt.Errorf("%s has to wait, which only a step of a run can", fun)
	}
	return result, err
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
