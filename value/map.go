package value

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
)

// A scan beats hashing up to about this many entries, and most maps are smaller.
const scanLimit = 16

// Map is a frozen mapping that keeps its keys in the order in which they were first set. Keys are scalars, compared
// as by [Equal]. The zero Map is empty.
type Map struct{ t *table }

type entry struct{ key, value Value }

// name is an unmarked string as an entry's key. It never leaves its map. Most keys are
// constants in the program, and such a one takes no memory as a name, but does as a [String].
type name string

func (name) isValue() {}

// shown returns an entry's key as others know it.
func (e entry) shown() Value {
	if n, ok := e.key.(name); ok {
		return String{text: string(n)}
	}
	return e.key
}

type table struct {
	entries []entry
	index   map[key]int // nil up to scanLimit entries
}

// key is a scalar in a form that Go's == compares as Python's does.
type key struct {
	kind byte
	num  uint64
	text string
}

func keyOf(v Value) (k key, scalar bool) {
	switch v := v.(type) {
	case nil:
		return key{}, true
	case name:
		return key{kind: 's', text: string(v)}, true
	case String:
		return key{kind: 's', text: v.text}, true
	case Bool:
		if v {
			return key{kind: 'i', num: 1}, true
		}
		return key{kind: 'i'}, true
	case Int:
		return key{kind: 'i', num: uint64(v)}, true
	case BigInt:
		return key{kind: 'b', text: v.String()}, true
	case Float:
		if f := float64(v); f == math.Trunc(f) && !math.IsInf(f, 0) {
			whole, _ := big.NewFloat(f).Int(nil)
			return keyOf(Integer(whole))
		}
		return key{kind: 'f', num: math.Float64bits(float64(v))}, true
	}
	return key{}, false
}

func (t *table) find(k key) int {
	if t == nil {
		return -1
	}
	if t.index != nil {
		if i, ok := t.index[k]; ok {
			return i
		}
		return -1
	}
	for i, e := range t.entries {
		var found bool
		switch other := e.key.(type) {
		case name:
			found = k.kind == 's' && string(other) == k.text
		case String:
			found = k.kind == 's' && other.text == k.text
		default:
			id, _ := keyOf(other)
			found = id == k
		}
		if found {
			return i
		}
	}
	return -1
}

// Field is one entry for [NewMap]. [F] makes it.
type Field struct {
	key   Value
	Value Value
}

// F returns a [Field].
func F(key string, v Value) Field { return Field{name(key), v} }

// NewMap returns a map of the fields, in order.
func NewMap(fields ...Field) Map {
	var b MapBuilder
	b.Grow(len(fields))
	for _, f := range fields {
		b.Put(f.key, f.Value)
	}
	return b.Map()
}

// Len returns the number of entries.
func (m Map) Len() int { return len(m.entries()) }

func (m Map) entries() []entry {
	if m.t == nil {
		return nil
	}
	return m.t.entries
}

// Get returns the value under a string key, or nil.
func (m Map) Get(name string) Value {
	if i := m.t.find(key{kind: 's', text: name}); i >= 0 {
		return m.t.entries[i].value
	}
	return nil
}

// Has reports whether the map has a string key, even one that holds null.
func (m Map) Has(name string) bool { return m.t.find(key{kind: 's', text: name}) >= 0 }

// Lookup returns the value under a key of any type, and whether there is one.
func (m Map) Lookup(k Value) (Value, bool) {
	if k, scalar := keyOf(k); scalar {
		if i := m.t.find(k); i >= 0 {
			return m.t.entries[i].value, true
		}
	}
	return nil, false
}

// All iterates over the keys and values in order.
func (m Map) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, e := range m.entries() {
			if !yield(e.shown(), e.value) {
				return
			}
		}
	}
}

// With returns a new map in which name is set to v.
func (m Map) With(name string, v Value) Map {
	b := m.Builder()
	b.Set(name, v)
	return b.Map()
}

// Without returns a map that lacks the named keys.
func (m Map) Without(names ...string) Map {
	if !slices.ContainsFunc(names, m.Has) {
		return m
	}
	var b MapBuilder
	b.Grow(m.Len() - 1)
	for _, e := range m.t.entries {
		if id, _ := keyOf(e.key); id.kind != 's' || !slices.Contains(names, id.text) {
			b.Put(e.key, e.value)
		}
	}
	return b.Map()
}

// Merge returns m overlaid with other. Where both hold a map under one key,
// those are merged in turn; otherwise other's value wins.
func (m Map) Merge(other Map) Map {
	if m.Len() == 0 {
		return other
	}
	if other.Len() == 0 {
		return m
	}
	b := m.Builder()
	for _, e := range other.t.entries {
		k, v := e.key, e.value
		old, _ := m.Lookup(k)
		if under, ok := old.(Map); ok {
			if over, ok := v.(Map); ok {
				v = under.Merge(over)
			}
		}
		b.Put(k, v)
	}
	return b.Map()
}

// Builder returns a builder that starts with a copy of the map's entries.
func (m Map) Builder() *MapBuilder {
	if m.t == nil {
		return &MapBuilder{}
	}
	entries := append(make([]entry, 0, m.Len()+1), m.t.entries...)
	return &MapBuilder{&table{entries, maps.Clone(m.t.index)}}
}

func (m Map) equal(other Map) bool {
	if m.Len() != other.Len() {
		return false
	}
	for k, v := range m.All() {
		if w, ok := other.Lookup(k); !ok || !Equal(v, w) {
			return false
		}
	}
	return true
}

// MapBuilder collects the entries of a [Map]. The zero MapBuilder is ready to
// use. Do not copy one that is in use.
type MapBuilder struct{ t *table }

// Grow makes room for n more entries.
func (b *MapBuilder) Grow(n int) {
	if b.t == nil {
		b.t = &table{}
	}
	b.t.entries = slices.Grow(b.t.entries, n)
}

// Set stores v under an unmarked string key.
func (b *MapBuilder) Set(key string, v Value) { b.Put(name(key), v) }

// Add stores each entry of m in turn.
func (b *MapBuilder) Add(m Map) {
	for _, e := range m.entries() {
		b.Put(e.key, e.value)
	}
}

// Put stores v under k. A key that is already there keeps its place. Put
// panics if k is a list or a map.
func (b *MapBuilder) Put(k, v Value) {
	id, scalar := keyOf(k)
	if !scalar {
		panic("value: " + TypeName(k) + " cannot be a map key")
	}
	if i := b.t.find(id); i >= 0 {
		b.t.entries[i].value = v
		return
	}
	if s, ok := k.(String); ok && s.runs == "" {
		k = name(s.text) // so that equal maps are deeply equal too
	}
	b.Grow(1)
	t := b.t
	t.entries = append(t.entries, entry{k, v})
	switch {
	case t.index != nil:
		t.index[id] = len(t.entries) - 1
	case len(t.entries) > scanLimit:
		t.index = make(map[key]int, cap(t.entries))
		for i, e := range t.entries {
			id, _ := keyOf(e.key)
			t.index[id] = i
		}
	}
}

// Lookup returns what has been stored under k so far.
func (b *MapBuilder) Lookup(k Value) (Value, bool) { return Map{b.t}.Lookup(k) }

// Map returns the entries as a frozen map, and leaves the builder empty.
func (b *MapBuilder) Map() Map {
	m := Map{b.t}
	b.t = nil
	if m.Len() == 0 {
		return Map{}
	}
	return m
}
