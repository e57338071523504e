package history

import (
	"fmt"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/natron/natron/internal/pack"
)

// table is a bucket of entries by id, under those not yet written.
type table[T any] struct {
	bucket  []byte
	changed map[string]*T
}

func newTable[T any](bucket string) table[T] { return table[T]{[]byte(bucket), map[string]*T{}} }

// find returns an entry. The caller holds [History.mu].
func (t *table[T]) find(h *History, id string) (*T, error) {
	if entry := t.changed[id]; entry != nil {
		return entry, nil
	}
	entry := new(T)
	return entry, h.view(func(tx *bbolt.Tx) error {
		if b := tx.Bucket(t.bucket); b != nil {
			if data := b.Get([]byte(id)); data != nil {
				return h.codec.Unmarshal(data, entry)
			}
		}
		return fmt.Errorf("%s: %w", id, ErrNotFound)
	})
}

// get returns a copy of an entry. Its slices are shared, and only ever grow.
func (t *table[T]) get(h *History, id string) (T, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entry, err := t.find(h, id)
	return *entry, err
}

// edit changes an entry. The caller holds [History.mu].
func (t *table[T]) edit(h *History, id string, change func(*T)) error {
	entry, err := t.find(h, id)
	if err == nil {
		change(entry)
		t.changed[id] = entry
		h.hub.notify(id)
	}
	return err
}

func (t *table[T]) write(tx *bbolt.Tx, codec *pack.Codec) error {
	b, err := tx.CreateBucketIfNotExists(t.bucket)
	if err != nil {
		return err
	}
	b.FillPercent = 0.95 // ids grow, so pages are filled once
	for _, id := range slices.Sorted(maps.Keys(t.changed)) {
		if err := b.Put([]byte(id), codec.Append(make([]byte, 0, 192), t.changed[id])); err != nil {
			return err
		}
	}
	return nil
}

// scan gives take the written entries with ids from low up to but not including
// high, the newest first, for as long as it returns true. An empty high is no bound.
func (t *table[T]) scan(h *History, low, high string, take func(id string, entry *T) bool) error {
	return h.view(func(tx *bbolt.Tx) error {
		b := tx.Bucket(t.bucket)
		if b == nil {
			return nil
		}
		c := b.Cursor()
		id, data := c.Last()
		if high != "" && high <= string(id) {
			c.Seek([]byte(high))
			id, data = c.Prev()
		}
		for ; id != nil && string(id) >= low; id, data = c.Prev() {
			var entry T
			if err := h.codec.Unmarshal(data, &entry); err != nil {
				return err
			}
			if !take(string(id), &entry) {
				break
			}
		}
		return nil
	})
}
