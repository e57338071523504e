package minion

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/wire"
)

// outboxPace is how often a daemon looks for events that calls have left. They leave
// them only when the master is away, and finding that again takes about as long.
const outboxPace = 4 * time.Second

// outbox is the spool that the calls under one id share. A process holds it only to
// change it, and never while it waits for the master. Any number may therefore deliver
// the same events, each from the oldest on, and the master ignores the repeats.
type outbox struct {
	dir, keyFile string
	client       *wire.Client
	logger       *slog.Logger
}

func newOutbox(s *config.Minion, client *wire.Client, logger *slog.Logger) outbox {
	return outbox{filepath.Join(s.DataDir(), "outbox", s.ID), spoolKeyFile(s), client, logger}
}

func spoolKeyFile(s *config.Minion) string { return filepath.Join(s.PKIDir(), "spool.key") }

func openSpool(path, keyFile string, logger *slog.Logger) (*spool.Spool, error) {
	key, err := seal.Open(keyFile)
	if err != nil {
		return nil, err
	}
	s, damaged, err := spool.Open(path, key)
	if damaged > 0 {
		logger.Warn("part of the spool could not be read, and is dropped", "file", path, "bytes", damaged)
	}
	return s, err
}

// flag names a file that exists while events may be waiting, which is cheap to look for.
func (o outbox) flag() string { return filepath.Join(o.dir, "waiting") }

func (o outbox) edit(ctx context.Context, change func(*spool.Spool) error) (err error) {
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	unlock, err := lockfile.Wait(ctx, filepath.Join(o.dir, "lock"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	// Opening the spool syncs the directory, and so the flag.
	if err := os.WriteFile(o.flag(), nil, 0o600); err != nil {
		return err
	}
	s, err := openSpool(filepath.Join(o.dir, "spool"), o.keyFile, o.logger)
	if err != nil {
		return err
	}
	if err := errors.Join(change(s), s.Close()); err != nil || len(s.Next(0).Items) > 0 {
		return err
	}
	return os.Remove(o.flag())
}

// put returns once the event is on disk.
func (o outbox) put(ctx context.Context, e wire.Event) error {
	return o.edit(ctx, func(s *spool.Spool) error { return s.Event("", e) })
}

// flush delivers what is waiting. An event that the master refuses is dropped, and the
// error then wraps a [*wire.RemoteError]. After any other error the rest still wait.
func (o outbox) flush(ctx context.Context) error {
	if _, err := os.Stat(o.flag()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var waiting wire.Delivery
	err := o.edit(ctx, func(s *spool.Spool) error {
		waiting = s.Next(math.MaxInt)
		return nil
	})
	if err != nil {
		return err
	}
	done, failure := o.deliver(ctx, waiting)
	if done == 0 {
		return failure
	}
	return errors.Join(failure, o.edit(ctx, func(s *spool.Spool) error { return s.Acknowledge(done) }))
}

// deliver returns the number of the last item that the master has taken or refused.
func (o outbox) deliver(ctx context.Context, waiting wire.Delivery) (done uint64, err error) {
	for _, item := range waiting.Items {
		_, failure := wire.Deliver.Call(ctx, o.client, wire.Delivery{Spool: waiting.Spool, Outbox: true, Items: []wire.Item{item}})
		if refused(failure) {
			err = errors.Join(err, fmt.Errorf("the master refuses the event %s, which is dropped: %w", item.Event.Tag, failure))
		} else if failure != nil {
			return done, errors.Join(err, failure)
		}
		done = item.Number
	}
	return done, err
}

func refused(err error) bool {
	_, ok := errors.AsType[*wire.RemoteError](err)
	return ok
}

// keepEmpty delivers what calls leave, until ctx ends.
func (o outbox) keepEmpty(ctx context.Context) {
	for {
		pause := outboxPace
		if err := o.flush(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, wire.ErrUnreachable) {
			o.logger.Error("cannot deliver the events that calls have left", "error", err)
			pause = time.Minute
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}
