package beacons

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/natron/natron/value"
)

const (
	// patience is how long a poll may take before it is cancelled, and logged as stuck.
	patience = time.Minute
	// maxTagEnd keeps a tag with a long path within what the master takes.
	maxTagEnd = 512
)

// CallFunc calls a module function.
type CallFunc func(ctx context.Context, fun string, args ...value.Value) (value.Value, error)

// Host is the minion that beacons run on.
type Host struct {
	ID   string
	Call CallFunc
	Send func(tag string, data value.Map) error
	// StateRun reports whether a state run is under way. Ended is closed when one next ends.
	StateRun func() (running bool, ended <-chan struct{})
	Logger   *slog.Logger
}

// A forgetter is a sensor that never reports what happened during a state run, so that
// a rule which mends a file does not set itself off.
type forgetter interface{ forget() }

// Run polls at once, and then at the beacon's interval until ctx ends. Call it once.
func (b *Beacon) Run(ctx context.Context, h Host) {
	if !b.enabled {
		return
	}
	if closer, ok := b.sensor.(io.Closer); ok {
		defer closer.Close()
	}
	r := &runner{Beacon: b, host: h, logger: h.Logger.With("beacon", b.name)}
	ticker := time.NewTicker(b.interval)
	defer ticker.Stop()
	for {
		if !r.givesWay() {
			if err := r.poll(ctx); ctx.Err() == nil {
				r.note(err)
			}
			if b.once {
				return
			}
		}
		if !r.await(ctx, ticker.C) {
			return
		}
	}
}

type runner struct {
	*Beacon
	host    Host
	logger  *slog.Logger
	trouble string // as last logged

	paused bool            // a state run was under way at the last look
	ended  <-chan struct{} // closed if one has ended since
}

// await waits for the next tick, and reports whether it came.
func (r *runner) await(ctx context.Context, ticks <-chan time.Time) bool {
	for {
		select {
		case <-ticks:
			return ctx.Err() == nil
		case <-r.ended:
			r.givesWay()
		case <-ctx.Done():
			return false
		}
	}
}

// givesWay reports whether the beacon is to keep still, and has it forget what a state run did.
func (r *runner) givesWay() bool {
	if !r.yields {
		return false
	}
	disturbed, ended := r.paused, r.ended
	r.paused, r.ended = r.host.StateRun()
	select {
	case <-ended:
		disturbed = true
	default:
	}
	if f, ok := r.sensor.(forgetter); ok && (disturbed || r.paused) {
		f.forget()
	}
	return r.paused
}

func (r *runner) poll(ctx context.Context) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("natron has a bug; please report it: %v", p)
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A timer of its own, as a poll that is stuck in the kernel never returns to say so.
	defer time.AfterFunc(patience, func() {
		r.logger.Error("a beacon has not answered, and is interrupted", "after", patience)
		cancel()
	}).Stop()
	var unsent error
	err = r.sensor.poll(ctx, r.host.Call, func(tag string, fields ...value.Field) {
		if err := r.host.Send(r.tag(tag), value.NewMap(fields...)); err != nil {
			unsent = fmt.Errorf("an event is dropped: %w", err)
		}
	})
	return cmp.Or(err, unsent)
}

// tag completes a tag. Its end may be any path, so it is made fit to be sent.
func (r *runner) tag(end string) string {
	return "salt/beacon/" + r.host.ID + "/" + r.name + "/" + strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return unicode.ReplacementChar
		}
		return c
	}, strings.ToValidUTF8(end[:min(len(end), maxTagEnd)], "\uFFFD"))
}

// note logs a failure, unless the last poll had the same.
func (r *runner) note(err error) {
	switch {
	case err == nil:
		r.trouble = ""
	case err.Error() != r.trouble:
		r.trouble = err.Error()
		r.logger.Error("a beacon has failed, and keeps trying", "error", err)
	}
}
