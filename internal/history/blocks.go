package history

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"go.etcd.io/bbolt"
)

// blockSize is the most entries under one digest. A query reads every digest, and
// the entries of the blocks that may hold what it wants.
const blockSize = 128

// blocks are a table's two buckets. Both have one value for each block, under its first id,
// and a block reaches to the next. As ids grow, both are mostly appended to.
type blocks struct{ entries, digests *bbolt.Bucket }

// row is an entry as it is stored.
type row struct{ id, data []byte }

// span is the ids from start up to but not including end. An empty end is no bound.
type span struct{ start, end string }

func (s span) reaches(id []byte) bool { return s.end == "" || string(id) < s.end }

// rows yields a block's entries, the least id first. Each id and each entry follows its length.
func (b blocks) rows(start []byte) iter.Seq[row] {
	return func(yield func(row) bool) {
		rest := b.entries.Get(start)
		next := func() (field []byte) {
			n, width := binary.Uvarint(rest)
			if width == 0 {
				panic("a block ends within an entry") // for boltguard, like any other damage
			}
			field, rest = rest[width:][:n], rest[width:][n:]
			return field
		}
		for len(rest) > 0 {
			if !yield(row{next(), next()}) {
				return
			}
		}
	}
}

func joinRows(rows []row) []byte {
	size := 0
	for _, r := range rows {
		size += len(r.id) + len(r.data) + 4
	}
	out := make([]byte, 0, size)
	for _, r := range rows {
		out = append(binary.AppendUvarint(out, uint64(len(r.id))), r.id...)
		out = append(binary.AppendUvarint(out, uint64(len(r.data))), r.data...)
	}
	return out
}

// around returns the block that an id belongs in.
func (b blocks) around(id string) span {
	c := b.digests.Cursor()
	start, _ := seekBelow(c, id+"\x00")
	end, _ := c.Seek([]byte(id + "\x00"))
	return span{string(start), string(end)}
}

// seekBelow moves to the last key before high, or to the last of all if high is empty.
func seekBelow(c *bbolt.Cursor, high string) (key, data []byte) {
	if high != "" {
		if key, _ = c.Seek([]byte(high)); key != nil {
			return c.Prev()
		}
	}
	return c.Last()
}

// get returns nil if there is no such entry.
func (b blocks) get(id string) []byte {
	for r := range b.rows([]byte(b.around(id).start)) {
		if string(r.id) == id {
			return r.data
		}
	}
	return nil
}

// put stores entries that are in order, in place of any with their ids.
func (b blocks) put(fresh []row) error {
	for len(fresh) > 0 {
		block := b.around(string(fresh[0].id))
		var merged []row
		for old := range b.rows([]byte(block.start)) {
			for len(fresh) > 0 && bytes.Compare(fresh[0].id, old.id) <= 0 {
				merged, fresh = append(merged, fresh[0]), fresh[1:]
			}
			if n := len(merged); n == 0 || !bytes.Equal(merged[n-1].id, old.id) {
				merged = append(merged, old)
			}
		}
		n := 0
		for n < len(fresh) && block.reaches(fresh[n].id) {
			n++
		}
		if err := b.replace(block, append(merged, fresh[:n]...)); err != nil {
			return err
		}
		fresh = fresh[n:]
	}
	return nil
}

// replace stores entries in place of a block's, as several blocks if they are too many for one.
func (b blocks) replace(block span, rows []row) error {
	err := errors.Join(b.entries.Delete([]byte(block.start)), b.digests.Delete([]byte(block.start)))
	d := digest{seen: map[string]bool{}}
	for part := range slices.Chunk(rows, blockSize) {
		d.reset()
		for _, r := range part {
			d.add(r.data)
		}
		err = errors.Join(err, b.entries.Put(part[0].id, joinRows(part)), b.digests.Put(part[0].id, d.encode()))
	}
	return err
}

// scan gives take the selected entries within a span, the newest first, for as long as it returns true.
func (b blocks) scan(ctx context.Context, within span, s selector, take func(id, data []byte) bool) error {
	digests := b.digests.Cursor()
	var rows []row
	for start, digest := seekBelow(digests, within.end); start != nil && ctx.Err() == nil; start, digest = digests.Prev() {
		if s.mayHold(digest) {
			rows = slices.AppendSeq(rows[:0], b.rows(start))
			for _, r := range slices.Backward(rows) {
				if string(r.id) >= within.start && within.reaches(r.id) && s.wants(r.data) && !take(r.id, r.data) {
					return nil
				}
			}
		}
		if string(start) <= within.start {
			break
		}
	}
	return ctx.Err()
}

// remove deletes the entries of a block that are selected, unless they are spared.
func (b blocks) remove(block span, s selector, spared map[string]bool) error {
	rows := slices.Collect(b.rows([]byte(block.start)))
	left := slices.DeleteFunc(rows, func(r row) bool { return s.wants(r.data) && !spared[string(r.id)] })
	if len(left) == len(rows) {
		return nil
	}
	return b.replace(block, left)
}

// next returns the first n blocks from an id on that may hold what is selected.
func (b blocks) next(from string, n int, s selector) (found []span) {
	c := b.digests.Cursor()
	for start, digest := c.Seek([]byte(from)); start != nil && len(found) < n; {
		end, following := c.Next()
		if s.mayHold(digest) {
			found = append(found, span{string(start), string(end)})
		}
		start, digest = end, following
	}
	return found
}
