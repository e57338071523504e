// Package history answers questions about events and runs. It only reads the log.
//
// Its index says which commits concern each id. The index is local and follows
// from the log alone, so deleting its file loses nothing. Entries lie in the order
// of their ids, in blocks, and a query passes over a block by its digest.
package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/natron/natron/internal/boltguard"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/pack"
)

const (
	// Changing the layout of the index only costs a rebuild.
	layout = "5"
	// Entries are written in batches, and read from memory until then.
	flushAfter   = time.Second
	flushEntries = 10_000
)

// ErrNotFound is wrapped by the error for an id that the log does not hold.
var ErrNotFound = errors.New("not found")

// History is safe for concurrent use. Its answers include every commit that was
// acknowledged before the question.
type History struct {
	log   *journal.Log
	path  string
	db    *bbolt.DB
	codec *pack.Codec
	hub   hub

	// indexing is held to change the index, and is taken before mu.
	indexing sync.Mutex
	flushing *time.Timer // nil while the file is up to date
	broken   error

	mu      sync.Mutex
	state   state
	runs    table[Summary]
	events  table[eventEntry]
	jobs    table[jobEntry]
	rules   table[RuleTally]
	bases   table[baseEntry]
	minutes table[Minute]
	horizon time.Time  // what ended before this has been dropped
	base    placedBase // the last one read
}

// state is how far the index has come.
type state struct {
	Identity string `pack:"identity"`
	Seq      uint64 `pack:"seq"`
	// Cursor is the least of the Cursors, which like the Bases are by partition.
	Cursor  core.Position   `pack:"cursor"`
	Cursors []core.Position `pack:"cursors"`
	Bases   []core.Position `pack:"bases"`
}

// baseEntry is where a partition recorded a base.
type baseEntry struct {
	At        core.Position `pack:"a"`
	Partition int           `pack:"p"`
}

// Open opens the index at path, and starts it afresh if it is damaged or belongs
// to another log. Nothing is answered until [History.Run] runs.
func Open(log *journal.Log, path string, logger *slog.Logger) (*History, error) {
	h := &History{
		log: log, path: path, codec: &pack.Codec{}, horizon: log.Horizon(),
		runs: newTable("runs", (*Summary).stamp), events: newTable("events", (*eventEntry).stamp),
		jobs:    newTable("jobs", func(j *jobEntry) stamp { return stamp{seq: j.Seq} }),
		bases:   newTable("bases", func(b *baseEntry) stamp { return stamp{seq: b.At.Seq} }),
		rules:   newTable("rules", func(*RuleTally) stamp { return stamp{} }),
		minutes: newTable("minutes", func(*Minute) stamp { return stamp{} }),
	}
	err := h.open()
	if err != nil && !errors.Is(err, errLogShortened) && !errors.Is(err, bolterrors.ErrTimeout) {
		logger.Warn("rebuilding the history index from the log", "file", path, "cause", err)
		if err = os.RemoveAll(path); err == nil {
			err = h.open()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the history index %s: %w", path, err)
	}
	return h, nil
}

func (h *History) open() error {
	err := boltguard.Use(h.path, func() (err error) {
		h.db, err = bbolt.Open(h.path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
		return err
	})
	if err != nil {
		return err
	}
	identity := layout + " " + h.log.Identity()
	partitions := h.log.Layout().Count()
	h.state = state{Identity: identity, Cursors: make([]core.Position, partitions), Bases: make([]core.Position, partitions)}
	switch err = h.view(h.readState); {
	case err != nil:
	case h.state.Identity != identity:
		err = errors.New("it was made from another log, or by another release")
	case h.state.Seq > 0 && h.state.Seq+1 < h.log.Floor():
		err = errors.New("it is older than the start of the log")
	case h.state.Seq > h.log.Head():
		// Going on would forget acknowledged events, and could repeat finished steps.
		err = fmt.Errorf("%w: it had %d commits, and now has %d. Restore the data from a backup, or delete the index to go on with what is left",
			errLogShortened, h.state.Seq, h.log.Head())
	default:
		return nil
	}
	return errors.Join(err, h.db.Close())
}

func (h *History) readState(tx *bbolt.Tx) error {
	if info, err := os.Stat(h.path); err != nil || info.Size() < tx.Size() {
		return errors.Join(errors.New("it is cut short"), err)
	}
	if meta := tx.Bucket([]byte("meta")); meta != nil {
		return h.codec.Unmarshal(meta.Get([]byte("state")), &h.state)
	}
	return nil
}

// Run indexes the log until ctx ends.
func (h *History) Run(ctx context.Context) error {
	var err error
	next := h.state.Seq + 1
	if h.state.Seq == 0 {
		next, err = h.log.Floor(), h.log.Replay(h.index)
	}
	if err == nil {
		err = h.log.Follow(ctx, next, func(commit journal.Commit) error {
			if next++; commit.Seq >= next {
				return ErrOvertaken
			}
			return h.index(commit)
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("index the log: %w", err)
}

// Close writes the index and closes it. Questions that still wait get an error.
func (h *History) Close() error {
	h.hub.close()
	h.indexing.Lock()
	defer h.indexing.Unlock()
	return errors.Join(h.flush(), h.db.Close())
}

// flush writes what has changed. The caller holds indexing.
func (h *History) flush() error {
	if h.flushing == nil {
		return h.broken
	}
	h.flushing.Stop()
	h.flushing = nil
	h.broken = h.update(func(tx *bbolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists([]byte("meta"))
		if err != nil {
			return err
		}
		return errors.Join(
			meta.Put([]byte("state"), h.codec.Marshal(&h.state)),
			h.runs.write(tx, h.codec), h.events.write(tx, h.codec), h.jobs.write(tx, h.codec), h.rules.write(tx, h.codec),
			h.bases.write(tx, h.codec), h.minutes.write(tx, h.codec),
		)
	})
	if h.broken == nil {
		h.mu.Lock()
		h.runs.changed, h.events.changed, h.jobs.changed = map[string]*Summary{}, map[string]*eventEntry{}, map[string]*jobEntry{}
		h.rules.changed, h.bases.changed, h.minutes.changed = map[string]*RuleTally{}, map[string]*baseEntry{}, map[string]*Minute{}
		h.mu.Unlock()
	}
	return h.broken
}

func (h *History) flushNow() error {
	h.indexing.Lock()
	defer h.indexing.Unlock()
	return h.flush()
}

// CatchUp returns once the index has everything that the log has now.
func (h *History) CatchUp(ctx context.Context) error {
	if err := h.log.Sync(ctx); err != nil {
		return err
	}
	head := h.log.Head()
	return h.await(ctx, anyCommit, func() (bool, error) { return h.snapshot().Seq >= head, nil })
}

func (h *History) snapshot() state {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}
