package saltyaml

import (
	"slices"
	"sync"

	"github.com/natron/natron/value"
)

// Document is parsed text that remembers where its parts were written.
// It is safe for concurrent use.
type Document struct {
	Value value.Value

	cut  cut
	root *node

	once      sync.Once // builds the following when a place is first asked for
	positions positions
	index     *place
}

// Line returns the line of the key or list item that path leads to. The path is
// map keys and list indexes, and is followed as far as it exists.
func (d *Document) Line(path ...value.Value) int { return d.position(path).line }

// Offset returns the offset of the first byte on that line that is not blank.
func (d *Document) Offset(path ...value.Value) int { return d.position(path).offset }

func (d *Document) position(path []value.Value) position {
	if d.root == nil {
		return position{line: 1}
	}
	d.once.Do(func() {
		d.positions = d.cut.positions()
		d.index = d.place(d.root)
	})
	at := d.index
	for _, step := range path {
		next := at.child(step)
		if next == nil {
			break
		}
		at = next
	}
	return d.positions.at(at.line)
}

// place is where a value was written, or in a map, its key.
type place struct {
	line     int
	children []*place
	keys     value.Map // of a map: each key's index in children
}

func (p *place) child(step value.Value) *place {
	if p.keys.Len() > 0 {
		step, _ = p.keys.Lookup(step)
	}
	if i, ok := step.(value.Int); ok && i >= 0 && int(i) < len(p.children) {
		return p.children[i]
	}
	return nil
}

func (d *Document) place(n *node) *place {
	p := &place{line: n.line}
	if n.kind == mapNode {
		var keys value.MapBuilder
		d.addEntries(p, &keys, n)
		p.keys = keys.Map()
		return p
	}
	for _, item := range n.items {
		p.children = append(p.children, d.place(item))
	}
	return p
}

func (d *Document) addEntries(p *place, keys *value.MapBuilder, n *node) {
	for _, source := range n.merges {
		d.addEntries(p, keys, source)
	}
	for pair := range slices.Chunk(n.items, 2) {
		f := filler{holes: d.cut.holes}
		k, _ := f.fill(pair[0]) // it has been filled before
		child := d.place(pair[1])
		child.line = pair[0].line
		keys.Put(k, value.Int(len(p.children)))
		p.children = append(p.children, child)
	}
}
