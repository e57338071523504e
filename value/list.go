package value

import (
	"iter"
	"slices"
)

// List is a frozen sequence. The zero List is empty.
type List struct{ items []Value }

// NewList returns a list of the items, which it copies.
func NewList(items ...Value) List {
	if len(items) == 0 {
		return List{}
	}
	return List{slices.Clone(items)}
}

// Strings returns a list of unmarked strings.
func Strings(texts ...string) List {
	if len(texts) == 0 {
		return List{}
	}
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = Str(text)
	}
	return List{items}
}

// Len returns the number of items.
func (l List) Len() int { return len(l.items) }

// At returns item i, and panics if there is none.
func (l List) At(i int) Value { return l.items[i] }

// All iterates over the items with their indexes.
func (l List) All() iter.Seq2[int, Value] { return slices.All(l.items) }

// Items returns the items in a slice that the caller may change.
func (l List) Items() []Value { return slices.Clone(l.items) }

// Append returns a new list with the items added at the end.
func (l List) Append(items ...Value) List { return List{slices.Concat(l.items, items)} }

func (l List) equal(other List) bool { return slices.EqualFunc(l.items, other.items, Equal) }
