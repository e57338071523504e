// Package feed stores Salt's events as natron's own.
//
// Salt cannot replay its stream. So whenever events may have been missed, by a lost
// connection, a restart of this master or a full store, the feed stores an event that says so.
package feed

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// A stream that has lasted this long starts the back-off anew.
	steadyTime = 10 * time.Second
	// maxOverlap bounds the events that are remembered while two streams are open.
	maxOverlap = 100_000
)

// Engine stores events.
type Engine interface {
	Add(reactor.Event) (journal.Receipt, error)
}

// Config is what a feed works with.
type Config struct {
	Client *netapi.Client
	Engine Engine
	// File keeps the time up to which the stream was read, for the gap that a restart leaves.
	File string
	// Sift sees each event, and returns the data to store, if any is to be. It must not wait.
	Sift   func(tag string, data value.Map) (_ value.Map, store bool)
	Logger *slog.Logger
}

// Feed is safe for concurrent use.
type Feed struct {
	Config
	keeper  *keeper
	suspect chan struct{}

	mu        sync.Mutex
	since     time.Time // when the unbroken stream began; zero while there is none
	lastEvent time.Time
	fault     error
}

// New returns a feed, which does nothing until [Feed.Run].
func New(config Config) *Feed {
	return &Feed{Config: config, keeper: newKeeper(config), suspect: make(chan struct{}, 1), fault: errors.New("the bridge has not reached salt-api yet")}
}

// Unbroken returns since when no event has been missed, or else why there is no stream.
func (f *Feed) Unbroken() (since time.Time, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.since, f.fault
}

// Confirm is for one who made Salt send an event, well after the time given. It reports
// whether the stream has worked since. One that has stayed silent is opened anew.
func (f *Feed) Confirm(before time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fault != nil || f.since.After(before) {
		return false
	}
	if f.lastEvent.Before(before) {
		select {
		case f.suspect <- struct{}{}:
		default:
		}
		return false
	}
	return true
}

// Miss records a gap that ends now, and that the stream itself did not show.
func (f *Feed) Miss(ctx context.Context, from time.Time, reason string) {
	f.keeper.miss(ctx, gap{from: from, reason: reason})
}

// Run follows Salt until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	var keeping sync.WaitGroup
	defer keeping.Wait()
	keeping.Go(func() { f.keeper.run(ctx) })
	missed := gap{from: f.keeper.recall(), reason: "natron's master was not running"}
	var pause netapi.Backoff
	for said := ""; ctx.Err() == nil; pause.Wait(ctx) {
		stream, err := f.Client.Listen(ctx)
		if began := time.Now(); err == nil {
			f.began(ctx, missed)
			err, said = f.follow(ctx, stream), ""
			missed = gap{from: f.heard(), reason: err.Error()}
			if time.Since(began) > steadyTime {
				pause = netapi.Backoff{}
			}
		}
		f.mu.Lock()
		f.since, f.fault = time.Time{}, err
		f.mu.Unlock()
		if ctx.Err() != nil || err.Error() == said {
			continue
		}
		f.Logger.Warn("the bridge gets no events from Salt, and keeps trying", "cause", err)
		if said == "" {
			f.keeper.tell(ctx, "down", value.F("reason", value.Str(err.Error())))
		}
		said = err.Error()
	}
}

func (f *Feed) began(ctx context.Context, missed gap) {
	f.Logger.Info("the bridge is following Salt's events")
	select {
	case <-f.suspect: // it was about an earlier stream
	default:
	}
	f.mu.Lock()
	f.since, f.fault = time.Now(), nil
	f.mu.Unlock()
	if !missed.from.IsZero() {
		f.keeper.miss(ctx, missed)
	}
	f.keeper.tell(ctx, "up")
}

// heard returns the last time at which the stream certainly worked.
func (f *Feed) heard() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lastEvent.After(f.since) {
		return f.lastEvent
	}
	return f.since
}

// follow reads a stream, and those that take over from it, until events may be missed.
// Before a token expires it opens a second stream, and changes over at an event that both have.
func (f *Feed) follow(ctx context.Context, current *netapi.Stream) error {
	var (
		next  *netapi.Stream
		first *netapi.Event              // of next
		taken map[[sha256.Size]byte]bool // from current, since next was opened
		skip  map[[sha256.Size]byte]bool // of current, as the stream before it had them
		pause netapi.Backoff
	)
	defer func() { current.Close(); next.Close() }()
	renew := time.NewTimer(time.Until(current.Renew))
	defer renew.Stop()
	for {
		var ahead <-chan netapi.Event
		if next != nil && first == nil {
			ahead = next.Events
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.suspect:
			return errors.New("the stream from salt-api had fallen silent")
		case <-renew.C:
			next.Close()
			next, _ = f.Client.Listen(ctx) // should it keep failing, the stream ends and says so
			first, taken = nil, map[[sha256.Size]byte]bool{}
			if next == nil {
				renew.Reset(pause.Next())
			} else {
				renew.Reset(max(time.Until(next.Renew), time.Second))
			}
		case e, open := <-ahead:
			if first = &e; !open {
				next.Close()
				next, first = nil, nil
				renew.Reset(pause.Next())
			}
		case e, open := <-current.Events:
			if !open {
				if first = firstOf(ctx, next, first); first == nil || !taken[first.Sum] {
					return current.Err
				}
			} else if !skip[e.Sum] {
				f.take(ctx, e)
			}
			if open && next != nil && len(taken) < maxOverlap {
				taken[e.Sum] = true
			}
		}
		if first != nil && taken[first.Sum] {
			current.Close()
			current, skip, next, first, pause = next, taken, nil, nil, netapi.Backoff{}
		}
	}
}

// firstOf returns the first event of a stream, which may be a moment behind the other.
func firstOf(ctx context.Context, stream *netapi.Stream, known *netapi.Event) *netapi.Event {
	if stream == nil || known != nil {
		return known
	}
	select {
	case e, open := <-stream.Events:
		if open {
			return &e
		}
	case <-time.After(2 * time.Second):
	case <-ctx.Done():
	}
	return nil
}

func (f *Feed) take(ctx context.Context, e netapi.Event) {
	f.mu.Lock()
	f.lastEvent = time.Now()
	f.mu.Unlock()
	if e.Unreadable != nil {
		f.keeper.miss(ctx, gap{from: time.Now(), reason: "an event could not be read: " + e.Unreadable.Error()})
	} else if data, store := f.Sift(e.Tag, e.Data); store {
		f.keeper.keep(ctx, e.Tag, data)
	}
}
