package roster

import (
	"context"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/fleet/bucket"
)

// row is a minion's record in a table.
type row[T any] interface {
	same(T) bool
	// shared returns the same record, with its values taken from the pool.
	shared(*pool) T
}

// table holds one kind of record for accepted minions, in memory and on disk.
type table[T row[T]] struct {
	bucket   *bucket.Bucket[T]
	pool     *pool
	accepted func(id string) bool

	// writing is held from reading a record until its successor is in memory.
	writing sync.Mutex
	// mu is never held over a write.
	mu   sync.RWMutex
	rows map[string]T
}

func openTable[T row[T]](ctx context.Context, nc *nats.Conn, r *Roster, kind string) (*table[T], error) {
	b, err := bucket.Open[T](ctx, nc, bucketName, kind, r.options.Seal)
	if err != nil {
		return nil, err
	}
	t := &table[T]{bucket: b, pool: &r.pool, accepted: r.options.Keys.IsAccepted, rows: map[string]T{}}
	if err := b.Load(ctx, t.remember); err != nil {
		return nil, err
	}
	// A crash just after a key was deleted must not leave its data to the id's next owner.
	for id := range t.rows {
		if t.accepted(id) {
			continue
		}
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
func (t *table[T]) update(ctx context.Context, id string, change func(T) (T, error)) (changed bool, err error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	// A call that was under way when its key went must not bring the data back.
	if !t.accepted(id) {
		return false, fmt.Errorf("%s has no accepted key", id)
	}
	before, _ := t.get(id)
	after, err := change(before)
	if err != nil || after.same(before) {
		return false, err
	}
	if err := t.bucket.Put(ctx, id, after); err != nil {
		return false, err
	}
	t.remember(id, after)
	return true, nil
}

func (t *table[T]) remember(id string, record T) {
	record = record.shared(t.pool)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows[id] = record
}

func (t *table[T]) delete(ctx context.Context, id string) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if _, ok := t.get(id); !ok {
		return nil
	}
	if err := t.bucket.Delete(ctx, id); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.rows, id)
	return nil
}
