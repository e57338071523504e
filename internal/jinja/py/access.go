package py

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Method returns v's method of that name. Run is nil if there is none.
func Method(v Value, name string) Func {
	switch v.(type) {
	case value.String:
		return StringMethod(name)
	case *Dict:
		return dictMethod(name)
	case *List:
		return listMethod(name)
	case *Tuple, Range:
		return sequenceMethod(name)
	case *Set:
		return setMethod(name)
	case Markup:
		return markupMethod(name)
	case Bytes:
		return bytesMethod(name)
	case value.Int, value.BigInt, value.Float:
		return numberMethod(name)
	}
	return Func{}
}

// Attr is Python's getattr: it finds methods and attributes, never keys.
func (t *Thread) Attr(v Value, name value.String) (Value, bool) {
	if f := Method(v, name.Text()); f.Run != nil {
		t.Alloc(4 * slotSize)
		return &Builtin{name.Text(), v, f}, true
	}
	switch v := v.(type) {
	case Object:
		return v.Attr(name)
	case *Tuple:
		if i := slices.Index(v.Names, name.Text()); i >= 0 {
			return v.Items[i], true
		}
	}
	Need(v)
	return nil, false
}

// Dot is Jinja's v.name: an attribute, or else a key.
func (t *Thread) Dot(v Value, name value.String) (Value, bool) {
	item, ok := t.Attr(v, name)
	if d, isDict := v.(*Dict); isDict && !ok {
		return d.Field(t, name.Text())
	}
	return item, ok
}

// Item is Jinja's v[k]: a key or an index, or else an attribute.
func (t *Thread) Item(v, k Value) (Value, bool) {
	Need(v)
	if d, ok := v.(*Dict); ok && t.IsHashable(k) {
		if item, ok := d.Get(t, k); ok {
			return item, true
		}
	}
	if name, ok := AsString(k); ok {
		return t.Attr(v, name)
	}
	i, ok := AsInt(k)
	s, isSequence := v.(Sequence)
	_, isString := AsString(v)
	if !ok || !isSequence && !isString {
		return nil, false
	}
	n := t.Len(v)
	if i < 0 {
		i += n
	}
	switch {
	case i < 0 || i >= n:
		return nil, false
	case isString:
		return t.Slice(v, value.Int(i), value.Int(i+1), nil), true
	}
	return s.At(i), true
}

// Lacks returns the undefined value for a key that v does not have. Source is
// the expression that gave v, if it is known.
func (t *Thread) Lacks(source string, v, k Value) *Undefined {
	t.Alloc(6 * slotSize)
	return &Undefined{func() string {
		if source == "" || len(source) > 100 {
			source = "the value"
		}
		switch v := v.(type) {
		case *Dict:
			return fmt.Sprintf("%s has no key %s%s", source, t.Show(k), t.nearestKey(v, k))
		case interface{ Lacks(k Value) string }:
			return v.Lacks(k)
		}
		if _, ok := AsInt(k); ok && IsIterable(v) {
			return fmt.Sprintf("%s has no item %s: it is %s of length %d", source, t.Show(k), TypeName(v), t.Len(v))
		}
		return fmt.Sprintf("%s has no attribute or key %s: it is %s", source, t.Show(k), TypeName(v))
	}}
}

func (t *Thread) nearestKey(d *Dict, k Value) string {
	name, ok := k.(value.String)
	if !ok || d.Len() > mostNames {
		return ""
	}
	var names []string
	for other := range d.All(t) {
		if s, ok := other.(value.String); ok {
			names = append(names, s.String())
		}
	}
	return Hint(name.String(), names)
}

const mostNames, longestName = 2000, 64

// Hint is [suggest.Hint], unless a template has made the search too long.
func Hint(word string, names []string) string {
	if len(word) > longestName || len(names) > mostNames {
		return ""
	}
	return suggest.Hint(word, names)
}

// Slice is v[start:stop:step]. A bound may be None.
func (t *Thread) Slice(v, start, stop, step Value) Value {
	switch v := v.(type) {
	case value.String:
		return t.sliceString(v, sliceOf(t.Len(v), start, stop, step))
	case Markup:
		return Markup{t.Slice(v.String, start, stop, step).(value.String)}
	case Bytes:
		return Bytes{t.cut(v.String, sliceOf(v.Len(), start, stop, step), func(i int) int { return i })}
	case Range:
		r := sliceOf(v.Len(), start, stop, step)
		return Range{v.start + r.start*v.step, v.start + r.stop*v.step, v.step * r.step, r.count}
	case *List, *Tuple:
		s := v.(Sequence)
		r := sliceOf(s.Len(), start, stop, step)
		return t.tabulate(v, r.count, func(i int) Value { return s.At(r.start + i*r.step) })
	}
	Failf("cannot take a slice of %s", TypeName(v))
	return nil
}

// sliceOf returns the positions that a slice picks from n items.
func sliceOf(n int, start, stop, step Value) Range {
	r, low, high := Range{step: bound(step, 1)}, 0, n
	if r.step == 0 {
		Failf("the step of a slice cannot be zero")
	}
	r.start, r.stop = low, high
	if r.step < 0 {
		low, high = -1, n-1
		r.start, r.stop = high, low
	}
	place := func(v Value, otherwise int) int {
		i := bound(v, otherwise)
		if v != nil && i < 0 {
			i += n
		}
		return min(max(i, low), high)
	}
	r.start, r.stop = place(start, r.start), place(stop, r.stop)
	if distance := r.stop - r.start; distance != 0 && distance > 0 == (r.step > 0) {
		r.count = (distance-max(min(r.step, 1), -1))/r.step + 1
	}
	return r
}

func bound(v Value, otherwise int) int {
	n, ok := AsInt(v)
	if v == nil {
		return otherwise
	} else if !ok {
		Failf("a bound of a slice is %s, not an integer of ordinary size", TypeName(v))
	}
	return n
}

func (t *Thread) sliceString(s value.String, r Range) value.String {
	text := s.Text()
	if t.Len(s) == len(text) {
		return t.cut(s, r, func(i int) int { return i })
	}
	t.Step(len(text) / 8)
	t.Alloc(4 * len(text))
	offsets := make([]int32, 0, utf8.RuneCountInString(text)+1)
	for i := range text {
		offsets = append(offsets, int32(i))
	}
	offsets = append(offsets, int32(len(text)))
	return t.cut(s, r, func(i int) int { return int(offsets[i]) })
}

// cut joins the characters at the positions in r, given where each starts.
func (t *Thread) cut(s value.String, r Range, offset func(int) int) value.String {
	text := t.Open(s)
	if r.step == 1 || r.count == 0 {
		first := max(r.start, 0)
		return text.Slice(offset(first), offset(first+r.count))
	}
	b := t.Builder()
	for n := range r.count {
		i := r.start + n*r.step
		b.Add(text.Slice(offset(i), offset(i+1)))
	}
	return b.Build()
}
