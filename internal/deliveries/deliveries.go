// Package deliveries drops events that their sender has delivered before.
//
// An event carries its delivery id into the log. This package's file only indexes
// those, so deleting it loses no id that the log still has. It is apart from
// history, because an id must be known for longer than its event may be kept.
// What another master has taken in the last moments, the log itself refuses.
package deliveries

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/reactor"
)

const (
	// Memory is how long an id is known. Senders retry for up to about this long.
	Memory = 76 * time.Hour
	// Ids are written in batches, and the place in the log at least this often.
	flushAfter = 5 * time.Second
	flushIDs   = 10_000
)

// Key returns an event's Delivery, for an id that is unique within a scope.
func Key(scope, id string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s%s", len(scope), scope, id))
	return fmt.Sprintf("%x", sum[:16])
}

// Receipt is for an event that has been queued, now or before.
type Receipt struct {
	queued journal.Receipt
	// known is the first delivery's event, if that is on disk already.
	known     string
	duplicate bool
}

// Wait returns the event's id once that is on disk. For a duplicate it is that of the first delivery.
func (r Receipt) Wait(ctx context.Context) (id string, duplicate bool, err error) {
	if r.known != "" {
		return r.known, true, nil
	}
	if err := r.queued.Wait(ctx); err != nil {
		return "", false, err
	}
	return r.queued.Original(), r.duplicate || r.queued.Original() != r.queued.ID, nil
}

// Filter is safe for concurrent use.
type Filter struct {
	log  *journal.Log
	file *file

	mu sync.Mutex
	// recent has the deliveries that the file may not have yet.
	recent map[string]journal.Receipt

	indexing sync.Mutex
	unsaved  []*reactor.Event
	seq      uint64
	flushing *time.Timer
}

// Open opens the index at path, and brings it up to the end of the log.
func Open(ctx context.Context, log *journal.Log, path string) (*Filter, error) {
	file, seq, err := openFile(path, log.Identity(), log.Head())
	if err != nil {
		return nil, fmt.Errorf("open the index of delivery ids: %w", err)
	}
	f := &Filter{log: log, file: file, recent: map[string]journal.Receipt{}, seq: seq}
	if err = f.CatchUp(ctx); err == nil {
		err = f.flush()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("index delivery ids: %w", err), f.Close())
	}
	return f, nil
}

// CatchUp indexes the log up to its head. It may run beside [Filter.Run].
func (f *Filter) CatchUp(ctx context.Context) error {
	next, head := f.next(), f.log.Head()
	if next > head {
		return nil
	}
	errEnd := errors.New("the end of the log")
	err := f.log.Follow(ctx, next, func(c journal.Commit) error {
		if f.index(c); c.Seq >= head {
			return errEnd
		}
		return nil
	})
	if errors.Is(err, errEnd) {
		return nil
	}
	return err
}

func (f *Filter) next() uint64 {
	f.indexing.Lock()
	defer f.indexing.Unlock()
	return f.seq + 1
}

// Run keeps the index up with the log until ctx ends.
func (f *Filter) Run(ctx context.Context) error {
	err := f.log.Follow(ctx, f.next(), func(c journal.Commit) error {
		f.index(c)
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("index delivery ids: %w", err)
}

// Close writes the index and closes it.
func (f *Filter) Close() error { return errors.Join(f.flush(), f.file.db.Close()) }

// Add has add queue an event, unless one with its Delivery has come before.
func (f *Filter) Add(event reactor.Event, add func(reactor.Event) (journal.Receipt, error)) (Receipt, error) {
	key := event.Delivery
	if key == "" {
		r, err := add(event)
		return Receipt{queued: r}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r, duplicate := f.recent[key]
	if duplicate && r.Failed() {
		duplicate = false // its sender was told to try again, and this is that
	}
	if !duplicate {
		id, err := f.file.lookup(key, time.Now().Add(-Memory))
		if id != "" || err != nil {
			return Receipt{known: id}, err
		}
		if r, err = add(event); err != nil {
			return Receipt{}, err
		}
		f.recent[key] = r
	}
	return Receipt{queued: r, duplicate: duplicate}, nil
}

func (f *Filter) index(c journal.Commit) {
	f.indexing.Lock()
	if c.Seq <= f.seq {
		f.indexing.Unlock()
		return
	}
	for _, r := range c.Records {
		if e := r.Event; e != nil && e.Delivery != "" {
			f.unsaved = append(f.unsaved, &reactor.Event{ID: e.ID, Delivery: e.Delivery, Time: e.Time})
		}
	}
	// A failed flush keeps its ids in memory, and is tried again.
	if f.seq = c.Seq; f.flushing == nil {
		f.flushing = time.AfterFunc(flushAfter, func() { _ = f.flush() })
	}
	full := len(f.unsaved) >= flushIDs
	f.indexing.Unlock()
	if full {
		_ = f.flush()
	}
}

func (f *Filter) flush() error {
	f.indexing.Lock()
	defer f.indexing.Unlock()
	if f.flushing == nil && len(f.unsaved) == 0 {
		return nil
	}
	if f.flushing != nil {
		f.flushing.Stop()
		f.flushing = nil
	}
	if err := f.file.save(f.unsaved, f.seq, time.Now().Add(-Memory)); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range f.unsaved {
		delete(f.recent, e.Delivery)
	}
	maps.DeleteFunc(f.recent, func(_ string, r journal.Receipt) bool { return r.Failed() })
	f.unsaved = nil
	return nil
}
