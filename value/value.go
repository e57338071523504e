// Package value is natron's data model: the shapes of Python's JSON and YAML
// data, ordered and frozen.
//
// No function or method changes a value, so any number of runs can share one
// without copying or locking. Strings remember, stretch by stretch, which parts
// came from outside and which are secret.
package value

import (
	"math"
	"math/big"
	"slices"
)

// Value is a [Bool], [Int], [BigInt], [Float], [String], [List] or [Map].
// A nil Value is null, Python's None.
type Value interface{ isValue() }

// Bool is true or false.
type Bool bool

// Int is a whole number that fits in 64 bits.
type Int int64

// Float is a floating-point number.
type Float float64

// BigInt is a whole number too large for [Int], such as a 20-digit job id.
// [Integer] makes one.
type BigInt struct{ n *big.Int }

func (Bool) isValue()   {}
func (Int) isValue()    {}
func (BigInt) isValue() {}
func (Float) isValue()  {}
func (String) isValue() {}
func (List) isValue()   {}
func (Map) isValue()    {}

// Integer returns n as an [Int] if it fits, and otherwise as a [BigInt].
func Integer(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return BigInt{new(big.Int).Set(n)}
}

// Big returns a copy of the number.
func (b BigInt) Big() *big.Int {
	if b.n == nil {
		return new(big.Int)
	}
	return new(big.Int).Set(b.n)
}

// String returns the number in decimal.
func (b BigInt) String() string { return b.Big().String() }

// TypeName names v's type for an error message: "a string", "a list", "null".
func TypeName(v Value) string {
	switch v.(type) {
	case Bool:
		return "a boolean"
	case Int, BigInt:
		return "an integer"
	case Float:
		return "a float"
	case String:
		return "a string"
	case List:
		return "a list"
	case Map:
		return "a map"
	}
	return "null"
}

// Truth reports whether Python counts v as true: anything but null, false,
// zero and what is empty.
func Truth(v Value) bool {
	switch v := v.(type) {
	case Bool:
		return bool(v)
	case Int:
		return v != 0
	case BigInt:
		return v.Big().Sign() != 0
	case Float:
		return v != 0
	case String:
		return v.text != ""
	case List:
		return v.Len() > 0
	case Map:
		return v.Len() > 0
	}
	return false
}

// Equal compares as Python does: 1, 1.0 and true are equal, and the order of a
// map's keys does not matter. Neither do marks.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case List:
		b, ok := b.(List)
		return ok && a.equal(b)
	case Map:
		b, ok := b.(Map)
		return ok && a.equal(b)
	}
	ka, _ := keyOf(a)
	kb, scalar := keyOf(b)
	return scalar && ka == kb
}

// Marked returns v with m added to every string in it, map keys included.
func Marked(v Value, m Mark) Value {
	return MapStrings(v, func(s String) String { return s.Marked(m) })
}

// Unmarked returns v with m removed from every string in it, map keys included.
func Unmarked(v Value, m Mark) Value {
	return MapStrings(v, func(s String) String { return s.Unmarked(m) })
}

// Marks returns every mark that some string in v carries.
func Marks(v Value) Mark {
	var m Mark
	switch v := v.(type) {
	case String:
		m = v.Marks()
	case List:
		for _, item := range v.items {
			m |= Marks(item)
		}
	case Map:
		for k, item := range v.All() {
			m |= Marks(k) | Marks(item)
		}
	}
	return m
}

// MapStrings returns v with every string in it, map keys included, replaced by
// what f makes of it.
func MapStrings(v Value, f func(String) String) Value {
	switch v := v.(type) {
	case String:
		return f(v)
	case List:
		items := make([]Value, len(v.items))
		for i, item := range v.items {
			items[i] = MapStrings(item, f)
		}
		return List{items}
	case Map:
		var b MapBuilder
		b.Grow(v.Len())
		for k, item := range v.All() {
			b.Put(MapStrings(k, f), MapStrings(item, f))
		}
		return b.Map()
	}
	return v
}

// Identical is stricter than [Equal]: types, the order of keys and marks must agree too.
func Identical(a, b Value) bool {
	switch a := a.(type) {
	case List:
		b, ok := b.(List)
		return ok && slices.EqualFunc(a.items, b.items, Identical)
	case Map:
		b, ok := b.(Map)
		return ok && (a.t == b.t || a.Len() == b.Len() && slices.EqualFunc(a.t.entries, b.t.entries, func(x, y entry) bool {
			return Identical(x.shown(), y.shown()) && Identical(x.value, y.value)
		}))
	case BigInt:
		b, ok := b.(BigInt)
		return ok && Equal(a, b)
	case Float:
		b, ok := b.(Float)
		return ok && math.Float64bits(float64(a)) == math.Float64bits(float64(b))
	}
	return a == b
}
