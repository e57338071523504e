package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/natron/natron/internal/pack"
)

// Retention deletes from this many blocks at a time, and indexing goes on in between.
const blocksPerDrop = 64

// table is entries by id: those in the file, under those not yet written.
type table[T any] struct {
	name    string
	stamp   func(*T) stamp
	changed map[string]*T
}

func newTable[T any](name string, stamp func(*T) stamp) table[T] {
	return table[T]{name, stamp, map[string]*T{}}
}

// blocks has nil buckets until the table is first written.
func (t *table[T]) blocks(tx *bbolt.Tx) blocks {
	return blocks{tx.Bucket([]byte(t.name)), tx.Bucket([]byte(t.name + " digests"))}
}

// find returns an entry. The caller holds [History.mu].
func (t *table[T]) find(h *History, id string) (*T, error) {
	if entry := t.changed[id]; entry != nil {
		return entry, nil
	}
	entry := new(T)
	return entry, h.view(func(tx *bbolt.Tx) error {
		if b := t.blocks(tx); b.entries != nil {
			if data := b.get(id); data != nil {
				_, packed := split(data)
				return h.codec.Unmarshal(packed, entry)
			}
		}
		return missing{id, h.horizon}
	})
}

// get returns a copy of an entry. Its slices are shared, and only ever grow.
func (t *table[T]) get(h *History, id string) (T, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entry, err := t.find(h, id)
	return *entry, err
}

// edit changes an entry, unless retention has removed it. The caller holds [History.mu].
func (t *table[T]) edit(h *History, id string, change func(*T)) error {
	entry, err := t.find(h, id)
	if err == nil {
		change(entry)
		t.changed[id] = entry
		h.hub.notify(id)
	} else if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (t *table[T]) write(tx *bbolt.Tx, codec *pack.Codec) error {
	for _, name := range []string{t.name, t.name + " digests"} {
		bucket, err := tx.CreateBucketIfNotExists([]byte(name))
		if err != nil {
			return err
		}
		bucket.FillPercent = 0.95 // ids grow, so pages are filled once
	}
	// An entry takes about this much. More is no harm: the rows keep the buffers that they were written in.
	const usualBytes = 192
	rows, buffer := make([]row, 0, len(t.changed)), make([]byte, 0, usualBytes*len(t.changed))
	for id, entry := range t.changed {
		start := len(buffer)
		buffer = codec.Append(t.stamp(entry).append(append(buffer, id...)), entry)
		rows = append(rows, row{buffer[start : start+len(id)], buffer[start+len(id):]})
	}
	slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a.id, b.id) })
	return t.blocks(tx).put(rows)
}

// scan gives take the written entries that are selected, the newest first, for as long as it returns true.
func (t *table[T]) scan(ctx context.Context, h *History, within span, s selector, take func(id string, entry *T) bool) error {
	return h.view(func(tx *bbolt.Tx) (failed error) {
		b := t.blocks(tx)
		if b.entries == nil {
			return nil
		}
		err := b.scan(ctx, within, s, func(id, data []byte) bool {
			var entry T
			_, packed := split(data)
			failed = h.codec.Unmarshal(packed, &entry)
			return failed == nil && take(string(id), &entry)
		})
		return cmp.Or(failed, err)
	})
}

// drop deletes the written entries that began below the floor, unless they are spared.
func (t *table[T]) drop(ctx context.Context, h *History, floor below, spared map[string]bool) error {
	for from, more := "", true; more && ctx.Err() == nil; {
		h.indexing.Lock()
		err := h.update(func(tx *bbolt.Tx) error {
			b := t.blocks(tx)
			if more = false; b.entries == nil {
				return nil
			}
			for _, block := range b.next(from, blocksPerDrop, floor) {
				if err := b.remove(block, floor, spared); err != nil {
					return err
				}
				from, more = block.end, block.end != ""
			}
			return nil
		})
		h.indexing.Unlock()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
