package py

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/natron/natron/value"
)

// Binary applies +, -, *, /, //, % or **.
func (t *Thread) Binary(op string, x, y Value) Value {
	result := t.arithmetic(op, x, y)
	if result != nil {
		return result
	}
	switch op {
	case "+":
		result = t.add(x, y)
	case "-":
		if isSetLike(x) && IsIterable(y) {
			result = t.NewSet(x).Combine(t, "difference", y)
		}
	case "*":
		if n, ok := AsInt(y); ok {
			result = t.repeat(x, n)
		} else if n, ok := AsInt(x); ok {
			result = t.repeat(y, n)
		}
	case "%":
		if _, ok := AsString(x); ok {
			result = t.Percent(x, y)
		}
	}
	if result == nil {
		Failf("cannot apply %s to %s and %s", op, TypeName(x), TypeName(y))
	}
	return result
}

// Unary applies - or +.
func (t *Thread) Unary(op string, x Value) Value {
	if f, ok := x.(value.Float); ok && op == "-" {
		return -f
	}
	result := t.arithmetic(op, value.Int(0), x)
	if result == nil {
		Failf("cannot apply %s to %s", op, TypeName(x))
	}
	return result
}

func both[T any](x, y Value) bool {
	_, okX := x.(T)
	_, okY := y.(T)
	return okX && okY
}

func (t *Thread) add(x, y Value) Value {
	a, okX := AsString(x)
	b, okY := AsString(y)
	switch {
	case both[value.String](x, y):
		return t.Concat(a, b)
	case okX && okY:
		return Markup{t.Concat(t.Escape(x).String, t.Escape(y).String)}
	case both[Bytes](x, y):
		return Bytes{t.Concat(x.(Bytes).String, y.(Bytes).String)}
	case both[*List](x, y), both[*Tuple](x, y):
		m, n := x.(Sequence), y.(Sequence)
		return t.tabulate(x, m.Len()+n.Len(), func(i int) Value {
			if i < m.Len() {
				return m.At(i)
			}
			return n.At(i - m.Len())
		})
	}
	return nil
}

// tabulate returns n items, in a tuple if like is one, and otherwise in a list.
func (t *Thread) tabulate(like Value, n int, item func(int) Value) Value {
	CheckItems(n)
	t.Alloc((n + 4) * slotSize)
	items := make([]Value, n)
	for i := range items {
		items[i] = item(i)
	}
	if _, ok := like.(*Tuple); ok {
		return NewTuple(items...)
	}
	return NewList(items)
}

func (t *Thread) repeat(v Value, n int) Value {
	switch v := v.(type) {
	case value.String:
		b := t.Builder()
		b.Repeat(v, n)
		return b.Build()
	case Markup:
		return Markup{t.repeat(v.String, n).(value.String)}
	case *List, *Tuple:
		s := v.(Sequence)
		return t.tabulate(v, Times(s.Len(), n), func(i int) Value { return s.At(i % s.Len()) })
	}
	return nil
}

// Compare applies ==, !=, <, <=, >, >=, "in" or "not in".
func (t *Thread) Compare(op string, x, y Value) bool {
	switch op {
	case "==", "!=":
		return t.Equal(x, y) == (op == "==")
	case "in", "not in":
		return t.Contains(y, x) == (op == "in")
	case ">", ">=":
		x, y = y, x
	}
	if isSetLike(x) && isSetLike(y) {
		return t.NewSet(x).within(t, t.NewSet(y)) && (len(op) == 2 || t.Len(x) < t.Len(y))
	}
	if isNaN(x) || isNaN(y) {
		return false
	}
	order := t.Order(x, y)
	return order < 0 || order == 0 && len(op) == 2
}

func isNaN(v Value) bool {
	f, ok := v.(value.Float)
	return ok && math.IsNaN(float64(f))
}

// orderScalars compares two numbers or two strings.
func (t *Thread) orderScalars(x, y Value) (order int, ok bool) {
	if both[Bytes](x, y) {
		x, y = x.(Bytes).String, y.(Bytes).String
	}
	if a, ok := AsString(x); ok {
		b, ok := AsString(y)
		t.Step(min(a.Len(), b.Len()) / 128)
		return strings.Compare(a.Text(), b.Text()), ok
	}
	if both[value.Int](x, y) {
		return cmp.Compare(x.(value.Int), y.(value.Int)), true
	}
	a, okX := AsFloat(x)
	b, okY := AsFloat(y)
	if !okX || !okY || a != b || math.Abs(a) < 1<<53 {
		return cmp.Compare(a, b), okX && okY
	}
	t.Step(32)
	return exact(x).Cmp(exact(y)), true
}

func exact(number Value) *big.Float {
	if n, ok := AsBig(number); ok {
		return new(big.Float).SetInt(n)
	}
	return big.NewFloat(float64(number.(value.Float)))
}

// Order compares as Python's sorted does, and returns -1, 0 or +1.
func (t *Thread) Order(x, y Value) int {
	t.Enter()
	defer t.Leave()
	if order, ok := t.orderScalars(x, y); ok {
		return order
	}
	if !both[*List](x, y) && !both[*Tuple](x, y) {
		Failf("cannot order %s and %s", TypeName(x), TypeName(y))
	}
	a, b := x.(Sequence), y.(Sequence)
	for i := range min(a.Len(), b.Len()) {
		if !t.Equal(a.At(i), b.At(i)) {
			return t.Order(a.At(i), b.At(i))
		}
	}
	return cmp.Compare(a.Len(), b.Len())
}

// Sort returns items in the order of their keys. Equal items keep their order.
func (t *Thread) Sort(items []Value, reverse bool, keyOf func(Value) Value) []Value {
	type keyed struct {
		key, item Value
		place     int
	}
	t.Alloc(len(items) * 3 * slotSize)
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{keyOf(item), item, i}
	}
	slices.SortFunc(all, func(a, b keyed) int {
		if reverse {
			a.key, b.key = b.key, a.key
		}
		t.Step(1)
		return cmp.Or(t.Order(a.key, b.key), a.place-b.place)
	})
	for i, k := range all {
		items[i] = k.item
	}
	return items
}

// Equal is Python's ==.
func (t *Thread) Equal(x, y Value) bool {
	Need(x)
	Need(y)
	t.Enter()
	defer t.Leave()
	if order, ok := t.orderScalars(x, y); ok {
		return order == 0 && !isNaN(x)
	}
	switch {
	case x == y:
		return true
	case both[*List](x, y), both[*Tuple](x, y), both[Range](x, y):
		return t.equalItems(x.(Sequence), y.(Sequence))
	case both[*Dict](x, y):
		return t.equalEntries(x.(*Dict), y.(*Dict))
	case isSetLike(x) && isSetLike(y):
		return t.Len(x) == t.Len(y) && t.Compare("<=", x, y)
	}
	return false
}

func (t *Thread) equalItems(a, b Sequence) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		if !t.Equal(a.At(i), b.At(i)) {
			return false
		}
	}
	return true
}

func (t *Thread) equalEntries(a, b *Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	for k, v := range a.All(t) {
		if w, ok := b.Get(t, k); !ok || !t.Equal(v, w) {
			return false
		}
	}
	return true
}

// Contains is Python's "item in container".
func (t *Thread) Contains(container, item Value) bool {
	if s, ok := AsString(container); ok {
		part, ok := AsString(item)
		if !ok {
			Failf("cannot look for %s in a string", TypeName(item))
		}
		t.Step(s.Len() / 16)
		return strings.Contains(s.Text(), part.Text())
	}
	switch c := container.(type) {
	case *Dict:
		_, ok := c.Get(t, item)
		return ok
	case *Set:
		return c.has(t, item)
	case View:
		if c.part == keys {
			return t.Contains(c.dict, item)
		}
	case interface{ Contains(Value) bool }:
		return c.Contains(item)
	}
	if !IsIterable(container) {
		Failf("cannot look for something in %s", TypeName(container))
	}
	return t.index(t.Sequence(container), item, 0, math.MaxInt) >= 0
}

// index returns the first place of item in s from start up to stop, or -1.
func (t *Thread) index(s Sequence, item Value, start, stop int) int {
	for i := start; i < min(stop, s.Len()); i++ {
		if t.Equal(s.At(i), item) {
			return i
		}
	}
	return -1
}
