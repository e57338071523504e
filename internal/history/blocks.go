package history

import (
	"bytes"
	"context"

	"go.etcd.io/bbolt"
)

// blockSize is the most entries under one digest. A query reads every digest, and
// the entries of the blocks that may hold what it wants.
const blockSize = 128

// blocks are a table's two buckets. A digest is stored under the first id of its
// block, which reaches to the next. As ids grow, both are mostly appended to.
type blocks struct{ entries, digests *bbolt.Bucket }

// span is the ids from start up to but not including end. An empty end is no bound.
type span struct{ start, end string }

func (s span) reaches(id string) bool { return s.end == "" || id < s.end }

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

// summarize makes a block's digest anew, and splits the block if it has grown too large.
func (b blocks) summarize(block span) error {
	if err := b.digests.Delete([]byte(block.start)); err != nil {
		return err
	}
	d := digest{seen: map[string]bool{}}
	c := b.entries.Cursor()
	within := func(id []byte) bool { return id != nil && block.reaches(string(id)) }
	for id, data := c.Seek([]byte(block.start)); within(id); {
		first := bytes.Clone(id)
		for d.reset(); within(id) && d.entries < blockSize; id, data = c.Next() {
			d.add(data)
		}
		if err := b.digests.Put(first, d.encode()); err != nil {
			return err
		}
	}
	return nil
}

// scan gives take the selected entries within a span, the newest first, for as long as it returns true.
func (b blocks) scan(ctx context.Context, within span, s selector, take func(id, data []byte) bool) error {
	digests, entries := b.digests.Cursor(), b.entries.Cursor()
	end := []byte(within.end)
	for start, digest := seekBelow(digests, within.end); start != nil && ctx.Err() == nil; start, digest = digests.Prev() {
		if s.mayHold(digest) {
			low := []byte(max(within.start, string(start)))
			for id, data := seekBelow(entries, string(end)); bytes.Compare(id, low) >= 0; id, data = entries.Prev() {
				if s.wants(data) && !take(id, data) {
					return nil
				}
			}
		}
		if end = start; string(end) <= within.start {
			break
		}
	}
	return ctx.Err()
}

// remove deletes the entries of a block that are selected, unless they are spared.
func (b blocks) remove(block span, s selector, spared map[string]bool) error {
	var doomed []string
	c := b.entries.Cursor()
	for id, data := c.Seek([]byte(block.start)); id != nil && block.reaches(string(id)); id, data = c.Next() {
		if s.wants(data) && !spared[string(id)] {
			doomed = append(doomed, string(id))
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	for _, id := range doomed {
		if err := b.entries.Delete([]byte(id)); err != nil {
			return err
		}
	}
	return b.summarize(block)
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
