package saltyaml

import (
	"slices"

	"github.com/natron/natron/value"
)

type kind uint8

const (
	scalarNode kind = iota
	listNode
	mapNode
)

// node is a value in a skeleton.
type node struct {
	kind kind
	// fixed is set if there is no hole in or below the node. It then has its value.
	fixed bool
	value value.Value
	line  int

	scalar *scalar
	items  []*node // of a map: key, value, key, value
	merges []*node // the maps that fill in what this map lacks

	// With aliases expanded: how many nodes this is, how many bytes of the
	// author's text they hold, and how deeply they nest.
	values, bytes, depth int
}

func constant(line int, v value.Value) *node {
	return &node{fixed: true, value: v, line: line, values: 1}
}

// finish checks a node whose children are finished against the limits, and
// works out its value now if no hole can change it.
func (n *node) finish() error {
	fixed := true
	n.values = 1
	if n.kind == scalarNode {
		fixed = !n.scalar.hasHoles()
		for _, p := range n.scalar.parts {
			n.bytes += len(p.text)
		}
	} else {
		for _, child := range slices.Concat(n.items, n.merges) {
			fixed = fixed && child.fixed
			n.values += child.values
			n.bytes += child.bytes
			n.depth = max(n.depth, child.depth)
		}
		if n.depth++; n.depth > value.MaxDepth {
			return tooDeep(n.line)
		}
	}
	if !fixed {
		return nil
	}
	var f filler
	v, err := f.fill(n)
	n.value, n.fixed, n.scalar = v, true, nil
	return err
}

// filler makes values of nodes.
type filler struct {
	holes []hole
	bytes int // in the scalars made so far
}

func (f *filler) fill(n *node) (v value.Value, err error) {
	switch {
	case n.fixed:
		v = n.value
		f.bytes += n.bytes
	case n.kind == listNode:
		v, err = f.list(n)
	case n.kind == mapNode:
		v, err = f.mapping(n)
	default:
		v, err = f.scalar(n)
	}
	if err == nil && f.bytes > MaxExpanded {
		err = faultf(n.line, "the document holds more than the limit of %d MiB of text, counting what aliases repeat", MaxExpanded>>20)
	}
	return v, err
}

func (f *filler) scalar(n *node) (value.Value, error) {
	text := n.scalar.text(f.holes)
	f.bytes += text.Len()
	v, err := n.scalar.typed(text)
	if err != nil {
		return nil, &fault{n.line, err.Error()}
	}
	return v, nil
}

func (f *filler) list(n *node) (value.Value, error) {
	items := make([]value.Value, 0, 8)
	for _, child := range n.items {
		item, err := f.fill(child)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return value.NewList(items...), nil
}

func (f *filler) mapping(n *node) (value.Value, error) {
	var b value.MapBuilder
	b.Grow(len(n.items) / 2)
	for pair := range slices.Chunk(n.items, 2) {
		k, err := f.fill(pair[0])
		if err != nil {
			return nil, err
		}
		if _, taken := b.Lookup(k); taken {
			return nil, faultf(pair[0].line, "the key %s is already in this map", shown(k))
		}
		v, err := f.fill(pair[1])
		if err != nil {
			return nil, err
		}
		b.Put(k, v)
	}
	if n.merges == nil {
		return b.Map(), nil
	}
	return f.merged(n, b.Map())
}

// merged puts the merged entries before the map's own. As in Salt, two merged
// maps may share only a key that the map sets itself.
func (f *filler) merged(n *node, own value.Map) (value.Value, error) {
	var b value.MapBuilder
	for _, source := range n.merges {
		m, err := f.fill(source)
		if err != nil {
			return nil, err
		}
		for k, v := range m.(value.Map).All() {
			if _, overridden := own.Lookup(k); overridden {
				continue
			}
			if _, taken := b.Lookup(k); taken {
				return nil, faultf(source.line, "the key %s is in two of the maps that << merges", shown(k))
			}
			b.Put(k, v)
		}
	}
	for k, v := range own.All() {
		b.Put(k, v)
	}
	return b.Map(), nil
}

// shown spells a scalar for an error: short, and without its secrets.
func shown(v value.Value) string {
	const most = 80
	text := []rune(string(value.JSON(v)))
	if len(text) > most {
		return string(text[:most]) + "..."
	}
	return string(text)
}
