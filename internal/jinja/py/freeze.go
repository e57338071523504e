package py

import "github.com/natron/natron/value"

func isContainer(v value.Value) bool {
	switch v.(type) {
	case value.List, value.Map:
		return true
	}
	return false
}

// Thaw returns v in a form that a template may change. It copies nothing.
func Thaw(v value.Value) Value {
	switch v := v.(type) {
	case value.List:
		return &List{frozen: v}
	case value.Map:
		return &Dict{frozen: v}
	}
	return v
}

// Freeze returns v as plain data, and charges for reading all of it. Whatever
// has items becomes a list.
func (t *Thread) Freeze(v Value) (value.Value, Weight) {
	frozen := t.freeze(v, 0)
	return frozen, t.Weigh(frozen)
}

func checkDataDepth(depth int) {
	if depth > value.MaxDepth {
		Limitf("data nests more than %d deep; does a list or a map contain itself?", value.MaxDepth)
	}
}

func (t *Thread) freeze(v Value, depth int) value.Value {
	checkDataDepth(depth)
	switch v := v.(type) {
	case nil:
		return nil
	case Markup:
		return v.String
	case Bytes:
		return v.String
	case value.Value:
		return v
	case Omitted:
		return value.String{}
	case *Dict:
		return t.freezeDict(v, depth)
	case *List:
		if v.items == nil && v.thawed == nil {
			return v.frozen
		}
	}
	if !IsIterable(v) {
		Failf("%s cannot be used as data", TypeName(v))
	}
	var frozen []value.Value
	for item := range t.Iterate(v) {
		t.Step(4)
		t.Alloc(4 * slotSize)
		frozen = append(frozen, t.freeze(item, depth+1))
	}
	return value.NewList(frozen...)
}

func (t *Thread) freezeDict(d *Dict, depth int) value.Map {
	if d.entries == nil {
		return d.frozen
	}
	var b value.MapBuilder
	b.Grow(d.Len())
	for k, item := range d.All(t) {
		name := t.freeze(k, depth+1)
		if isContainer(name) {
			Failf("a map with %s as a key cannot be used as data", TypeName(k))
		}
		t.Alloc(entrySize)
		b.Put(name, t.freeze(item, depth+1))
	}
	return b.Map()
}

// Weight measures frozen data as if nothing in it were shared.
type Weight struct {
	Nodes, Bytes int
	// Levels is the sum of the depths of the nodes.
	Levels int
	Marks  value.Mark
}

// Weigh measures v, and refuses data that could not be written out within the limits.
func (t *Thread) Weigh(v value.Value) Weight {
	var w Weight
	t.weigh(v, 0, &w)
	return w
}

func (t *Thread) weigh(v value.Value, depth int, w *Weight) {
	checkDataDepth(depth)
	t.Step(1)
	w.Nodes++
	w.Levels += depth
	switch v := v.(type) {
	case value.String:
		w.Bytes += v.Len()
		w.Marks |= t.marksOf(v)
		CheckString(w.Bytes)
	case value.BigInt:
		w.Bytes += t.Str(v).Len()
	case value.List:
		for _, item := range v.All() {
			t.weigh(item, depth+1, w)
		}
	case value.Map:
		for k, item := range v.All() {
			t.weigh(k, depth+1, w)
			t.weigh(item, depth+1, w)
		}
	}
}
