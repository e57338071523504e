package py

import "github.com/natron/natron/value"

// Sequence is a list, a tuple, a range or bytes.
type Sequence interface {
	Len() int
	At(i int) Value
}

// At returns byte i as a number.
func (b Bytes) At(i int) Value { return value.Int(b.Text()[i]) }

// List is Python's list. It reads from frozen data until it is first changed.
type List struct {
	items  []Value
	frozen value.List
	thawed map[int]Value // the lists and maps in frozen that have been handed out
}

// NewList returns a list that takes over items.
func NewList(items []Value) *List { return &List{items: items} }

// Len returns the number of items.
func (l *List) Len() int { return len(l.items) + l.frozen.Len() }

// At returns item i.
func (l *List) At(i int) Value {
	if l.frozen.Len() == 0 {
		return l.items[i]
	}
	item := l.frozen.At(i)
	if !isContainer(item) {
		return item
	}
	if l.thawed == nil {
		l.thawed = map[int]Value{}
	}
	if l.thawed[i] == nil {
		l.thawed[i] = Thaw(item)
	}
	return l.thawed[i]
}

// own makes the private copy that a change needs.
func (l *List) own(t *Thread) {
	if l.frozen.Len() > 0 {
		*l = List{items: t.Collect(l)}
	}
}

// Extend adds the items of v to the end.
func (l *List) Extend(t *Thread, v Value) {
	l.own(t)
	more := t.Collect(v) // first, as v may be l
	CheckItems(len(l.items) + len(more))
	l.items = append(l.items, more...)
}

// Append adds v to the end.
func (l *List) Append(t *Thread, v Value) {
	l.own(t)
	l.items = t.Append(l.items, v)
}

// Tuple is Python's tuple.
type Tuple struct {
	Items []Value
	// Names, if set, also reach the items as attributes.
	Names []string
}

// NewTuple returns a tuple that takes over items.
func NewTuple(items ...Value) *Tuple { return &Tuple{Items: items} }

// Len returns the number of items.
func (u *Tuple) Len() int { return len(u.Items) }

// At returns item i.
func (u *Tuple) At(i int) Value { return u.Items[i] }

// Range is Python's range.
type Range struct{ start, stop, step, count int }

// NewRange returns the numbers from start up to stop.
func NewRange(start, stop, step int) Range {
	if step == 0 {
		Failf("the step of a range cannot be zero")
	}
	var count uint
	if step > 0 && start < stop {
		count = (uint(stop-start)-1)/uint(step) + 1
	} else if step < 0 && start > stop {
		count = (uint(start-stop)-1)/uint(-step) + 1
	}
	if count > MaxItems {
		Limitf("a range has more than %d items", MaxItems)
	}
	return Range{start, stop, step, int(count)}
}

// Len returns the number of items.
func (r Range) Len() int { return r.count }

// At returns item i.
func (r Range) At(i int) Value { return value.Int(r.start + i*r.step) }
