package roster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/store"
)

// row is a minion's record in a table.
type row[T any] interface {
	same(T) bool
	// shared returns the same record, with its values taken from the pool.
	shared(*pool) T
}

// table holds one kind of record for accepted minions, in memory and on disk.
type table[T row[T]] struct {
	mirror   *bucket.Mirror[T]
	pool     *pool
	accepted func(id string) bool
	changed  func(id string)

	// mu is never held over a write.
	mu   sync.RWMutex
	rows map[string]T
}

// openTable has changed told of each record that changes, on any master.
func openTable[T row[T]](ctx context.Context, s store.Store, r *Roster, kind string, changed func(id string)) (_ *table[T], err error) {
	t := &table[T]{pool: &r.pool, accepted: r.options.Keys.IsAccepted, changed: changed, rows: map[string]T{}}
	if t.mirror, err = bucket.Follow(ctx, s, bucketName, kind, r.options.Seal, t.take); err != nil {
		return nil, err
	}
	t.mu.RLock()
	ids := slices.Collect(maps.Keys(t.rows))
	t.mu.RUnlock()
	// A crash just after a key was deleted must not leave its data to the id's next owner.
	for _, id := range slices.DeleteFunc(ids, t.accepted) {
		if err := t.delete(ctx, id); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *table[T]) get(id string) (T, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	record, ok := t.rows[id]
	return record, ok
}

// update replaces a minion's record, or the zero one, with what change makes of it.
func (t *table[T]) update(ctx context.Context, id string, change func(T) (T, error)) error {
	return t.mirror.Update(ctx, id, func() (*T, bool, error) {
		// A call that was under way when its key went must not bring the data back.
		if !t.accepted(id) {
			return nil, false, fmt.Errorf("%s has no accepted key", id)
		}
		before, _ := t.get(id)
		after, err := change(before)
		return &after, !after.same(before), err
	})
}

func (t *table[T]) delete(ctx context.Context, id string) error {
	return t.mirror.Update(ctx, id, func() (*T, bool, error) {
		_, stored := t.get(id)
		return nil, stored, nil
	})
}

func (t *table[T]) take(id string, record *T) {
	defer t.changed(id)
	if record != nil {
		record = new((*record).shared(t.pool))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.rows, id); record != nil {
		t.rows[id] = *record
	}
}
