package py

import (
	"iter"
	"unicode/utf8"

	"github.com/natron/natron/value"
)

// Value is nil for None, a scalar of package value, one of this package's
// types, or an [Object].
type Value = any

// Markup is a string that needs no HTML escaping.
type Markup struct{ value.String }

// Bytes is Python's bytes.
type Bytes struct{ value.String }

// Undefined stands for something that is missing. It may be passed around and
// tested, but any other use fails.
type Undefined struct {
	// Why says what is missing. It is called only on failure.
	Why func() string
}

// Omitted is what an inline if without an else gives: undefined, but harmless.
// It prints as nothing, is false, and has no items.
type Omitted struct{}

// Missing returns an undefined value that fails with this message.
func Missing(why string) *Undefined { return &Undefined{func() string { return why }} }

// IsDefined reports whether v is a real value.
func IsDefined(v Value) bool {
	switch v.(type) {
	case *Undefined, Omitted:
		return false
	}
	return true
}

// Need fails if v is undefined.
func Need(v Value) {
	if u, ok := v.(*Undefined); ok {
		Failf("%s", u.Why())
	}
}

// Object is a value that another package defines, such as a macro or a loop.
type Object interface {
	// TypeName is as in "a macro".
	TypeName() string
	Attr(name value.String) (v Value, ok bool)
}

// Callable is a value that can be called.
type Callable interface{ Call(c *Call) Value }

// Iterator is a lazy sequence, as map and select give. Unlike Python's it can
// be read more than once.
type Iterator struct{ Items iter.Seq[Value] }

// TypeName names v's type for an error message, and fails if v is undefined:
// that is then the better message.
func TypeName(v Value) string {
	switch v := v.(type) {
	case *Undefined:
		Need(v)
	case Omitted:
		return "the result of an if without an else"
	case Markup:
		return "a string"
	case Bytes:
		return "bytes"
	case value.Value:
		return value.TypeName(v)
	case *List:
		return "a list"
	case *Tuple:
		return "a tuple"
	case *Dict:
		return "a map"
	case *Set:
		return "a set"
	case Range:
		return "a range"
	case View:
		return "a view of a map"
	case *Iterator:
		return "an iterator"
	case Object:
		return v.TypeName()
	}
	return "None"
}

// AsString returns the text of a string, plain or [Markup].
func AsString(v Value) (value.String, bool) {
	switch v := v.(type) {
	case value.String:
		return v, true
	case Markup:
		return v.String, true
	}
	return value.String{}, false
}

// Truth is Python's bool.
func Truth(v Value) bool {
	switch v := v.(type) {
	case value.Bool:
		return bool(v)
	case nil, Omitted:
		return false
	case *Undefined:
		Need(v)
	case interface{ Len() int }:
		return v.Len() > 0
	case value.Value:
		return value.Truth(v)
	}
	return true
}

// Len is Python's len.
func (t *Thread) Len(v Value) int {
	if s, ok := AsString(v); ok {
		t.Step(s.Len() / 32)
		return utf8.RuneCountInString(s.Text())
	}
	switch v := v.(type) {
	case Omitted:
		return 0
	case interface{ Len() int }:
		return v.Len()
	case *Iterator:
		return len(t.Collect(v))
	}
	Failf("%s has no length", TypeName(v))
	return 0
}

// IsIterable reports whether [Thread.Iterate] takes v.
func IsIterable(v Value) bool {
	switch v.(type) {
	case Sequence, value.String, Markup, *Dict, *Set, View, *Iterator, Omitted:
		return true
	}
	return false
}

// Iterate is Python's iter. It charges for each item.
func (t *Thread) Iterate(v Value) iter.Seq[Value] {
	if !IsIterable(v) {
		Failf("cannot loop over %s", TypeName(v))
	}
	return func(yield func(Value) bool) {
		t.Enter()
		t.each(v, func(item Value) bool {
			t.Step(2)
			return yield(item)
		})
		t.Leave()
	}
}

func (t *Thread) each(v Value, yield func(Value) bool) {
	if s, ok := AsString(v); ok {
		text := t.Open(s)
		for i := 0; i < s.Len(); {
			_, width := utf8.DecodeRuneInString(s.Text()[i:])
			if t.Alloc(2 * slotSize); !yield(text.Slice(i, i+width)) {
				return
			}
			i += width
		}
		return
	}
	switch v := v.(type) {
	case Sequence:
		for i := 0; i < v.Len(); i++ { //nolint:intrange // the loop's body may change the list
			if !yield(v.At(i)) {
				return
			}
		}
	case *Dict:
		View{v, keys}.each(t, yield)
	case *Set:
		View{v.members, keys}.each(t, yield)
	case View:
		v.each(t, yield)
	case *Iterator:
		v.Items(yield)
	}
}

// Collect returns the items of v in a new slice.
func (t *Thread) Collect(v Value) []Value {
	var items []Value
	if s, ok := v.(Sequence); ok {
		CheckItems(s.Len())
		items = make([]Value, 0, s.Len())
	}
	for item := range t.Iterate(v) {
		items = t.Append(items, item)
	}
	return items
}

// Append adds an item to a slice, within the limits.
func (t *Thread) Append(items []Value, item Value) []Value {
	CheckItems(len(items) + 1)
	t.Alloc(2 * slotSize)
	return append(items, item)
}

// Sequence returns v itself if its items can be reached by position, and
// otherwise a list of them.
func (t *Thread) Sequence(v Value) Sequence {
	if s, ok := v.(Sequence); ok {
		return s
	}
	return NewList(t.Collect(v))
}
