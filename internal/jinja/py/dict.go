package py

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/natron/natron/value"
)

const (
	scanLimit = 8 // a scan beats hashing up to about this many entries
	entrySize = 192
)

// key is a hashable value in a form that Go's == compares as Python's does.
type key struct {
	kind byte // zero for a removed entry
	num  int64
	text string
}

// keyOf returns v's key, if v is hashable.
func (t *Thread) keyOf(v Value) (key, bool) {
	switch v := v.(type) {
	case value.String:
		t.Step(v.Len() / 64)
		return key{kind: 's', text: v.Text()}, true
	case Markup:
		return t.keyOf(v.String)
	case Bytes:
		t.Step(v.Len() / 64)
		return key{kind: 'y', text: v.Text()}, true
	case nil:
		return key{kind: 'n'}, true
	case value.Bool, value.Int:
		n, _ := AsInt(v)
		return key{kind: 'i', num: int64(n)}, true
	case value.BigInt:
		return key{kind: 'b', text: t.Str(v).Text()}, true
	case value.Float:
		if f := float64(v); f == math.Trunc(f) && !math.IsInf(f, 0) {
			whole, _ := big.NewFloat(f).Int(nil)
			return t.keyOf(value.Integer(whole))
		}
		return key{kind: 'f', num: int64(math.Float64bits(float64(v)))}, true
	case *Tuple:
		return t.tupleKey(v)
	}
	Need(v)
	return key{}, false
}

func (t *Thread) tupleKey(u *Tuple) (key, bool) {
	t.Enter()
	defer t.Leave()
	var text strings.Builder
	for _, item := range u.Items {
		k, ok := t.keyOf(item)
		if !ok {
			return key{}, false
		}
		t.Alloc(entrySize + len(k.text))
		fmt.Fprintf(&text, "%c%d,%d,%s", k.kind, k.num, len(k.text), k.text)
	}
	return key{kind: 't', text: text.String()}, true
}

// IsHashable reports whether v can be a key of a dict.
func (t *Thread) IsHashable(v Value) bool {
	_, ok := t.keyOf(v)
	return ok
}

func (t *Thread) mustKey(v Value) key {
	k, ok := t.keyOf(v)
	if !ok {
		Failf("%s cannot be a key of a map or a member of a set", TypeName(v))
	}
	return k
}

type entry struct {
	id         key
	key, value Value
}

// Dict is Python's dict. It reads from frozen data until it is first changed or
// looped over. The zero Dict is empty.
type Dict struct {
	frozen value.Map
	// While frozen is in use, entries holds just its lists and maps that have been handed out.
	entries []entry
	index   map[key]int // nil up to scanLimit entries
	removed int
}

// ThawMap returns a dict that reads from m.
func ThawMap(m value.Map) Dict { return Dict{frozen: m} }

// Len returns the number of entries.
func (d *Dict) Len() int {
	if n := d.frozen.Len(); n > 0 {
		return n
	}
	return len(d.entries) - d.removed
}

func (d *Dict) find(id key) int {
	if d.index == nil {
		return slices.IndexFunc(d.entries, func(e entry) bool { return e.id == id })
	}
	if i, ok := d.index[id]; ok {
		return i
	}
	return -1
}

func (d *Dict) add(t *Thread, e entry) {
	CheckItems(len(d.entries) - d.removed + 1)
	t.Alloc(entrySize)
	d.entries = append(d.entries, e)
	if d.index != nil {
		t.Step(8)
		d.index[e.id] = len(d.entries) - 1
	} else if len(d.entries) > scanLimit {
		d.reindex()
	}
}

func (d *Dict) reindex() {
	d.entries = slices.DeleteFunc(d.entries, func(e entry) bool { return e.id.kind == 0 })
	d.index, d.removed = make(map[key]int, len(d.entries)), 0
	for i, e := range d.entries {
		d.index[e.id] = i
	}
}

// Get returns the value under k, and whether there is one.
func (d *Dict) Get(t *Thread, k Value) (Value, bool) {
	id := t.mustKey(k)
	if id.kind == 's' {
		return d.Field(t, id.text)
	}
	scalar, ok := k.(value.Value)
	if !ok && k != nil {
		return d.get(t, id, nil, false)
	}
	item, ok := d.frozen.Lookup(scalar)
	return d.get(t, id, item, ok)
}

// Field is [Dict.Get] for a string key.
func (d *Dict) Field(t *Thread, name string) (Value, bool) {
	item := d.frozen.Get(name)
	return d.get(t, key{kind: 's', text: name}, item, item != nil || d.frozen.Has(name))
}

// get finishes a look-up, given what the frozen data holds under id.
func (d *Dict) get(t *Thread, id key, frozen value.Value, isFrozen bool) (Value, bool) {
	if isFrozen && !isContainer(frozen) {
		return frozen, true
	}
	if i := d.find(id); i >= 0 {
		return d.entries[i].value, true
	}
	if !isFrozen {
		return nil, false
	}
	thawed := Thaw(frozen)
	d.add(t, entry{id: id, value: thawed})
	return thawed, true
}

// own makes the private copy that a change needs.
func (d *Dict) own(t *Thread) {
	if d.frozen.Len() == 0 {
		return
	}
	old := *d
	*d = Dict{entries: make([]entry, 0, old.Len())}
	for k, v := range old.frozen.All() {
		e := entry{id: t.mustKey(k), key: k}
		if i := old.find(e.id); i >= 0 {
			e.value = old.entries[i].value
		} else {
			e.value = Thaw(v)
		}
		d.add(t, e)
	}
}

// Put stores v under k. A key that is already there keeps its place.
func (d *Dict) Put(t *Thread, k, v Value) {
	d.own(t)
	id := t.mustKey(k)
	if i := d.find(id); i >= 0 {
		d.entries[i].value = v
	} else {
		d.add(t, entry{id, k, v})
	}
}

// Set stores v under an unmarked string key.
func (d *Dict) Set(t *Thread, name string, v Value) { d.Put(t, value.Str(name), v) }

func (d *Dict) remove(t *Thread, k Value) (Value, bool) {
	d.own(t)
	id := t.mustKey(k)
	i := d.find(id)
	if i < 0 {
		return nil, false
	}
	v := d.entries[i].value
	d.entries[i] = entry{}
	delete(d.index, id)
	if d.removed++; d.removed > len(d.entries)/2 {
		d.reindex()
	}
	return v, true
}

// All iterates over the keys and values in order.
func (d *Dict) All(t *Thread) iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		d.own(t)
		for i := 0; i < len(d.entries); i++ { //nolint:intrange // the loop's body may remove entries
			t.Step(1)
			if e := d.entries[i]; e.id.kind != 0 && !yield(e.key, e.value) {
				return
			}
		}
	}
}

// Update stores the entries of a dict, or of a sequence of pairs.
func (d *Dict) Update(t *Thread, from Value) {
	if other, ok := from.(*Dict); ok {
		for k, v := range other.All(t) {
			d.Put(t, k, v)
		}
		return
	}
	for _, item := range t.Collect(from) {
		pair := t.Sequence(item)
		if pair.Len() != 2 {
			Failf("a map is made from pairs, but one item has %d parts", pair.Len())
		}
		d.Put(t, pair.At(0), pair.At(1))
	}
}

// Items returns the view that the items method gives.
func (d *Dict) Items() View { return View{d, items} }

// View is what a dict's keys, values and items methods give.
type View struct {
	dict *Dict
	part string
}

const (
	keys   = "keys"
	values = "values"
	items  = "items"
)

// Len returns the number of items.
func (v View) Len() int { return v.dict.Len() }

func (v View) each(t *Thread, yield func(Value) bool) {
	for k, item := range v.dict.All(t) {
		switch v.part {
		case keys:
			item = k
		case items:
			t.Alloc(5 * slotSize)
			item = NewTuple(k, item)
		}
		if !yield(item) {
			return
		}
	}
}
