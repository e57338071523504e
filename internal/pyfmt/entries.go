package pyfmt

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/natron/natron/value"
)

// Entry is a key of a map with its value.
type Entry struct{ Key, Value value.Value }

// Entries lists m, sorted by key if asked. Keys that Python cannot compare,
// such as strings with numbers, keep their order.
func Entries(m value.Map, sorted bool) []Entry {
	entries := make([]Entry, 0, m.Len())
	texts, numbers := 0, 0
	for k, v := range m.All() {
		entries = append(entries, Entry{k, v})
		if _, ok := k.(value.String); ok {
			texts++
		} else if number(k) != nil {
			numbers++
		}
	}
	if sorted && max(texts, numbers) == len(entries) {
		slices.SortFunc(entries, func(a, b Entry) int { return Compare(a.Key, b.Key) })
	}
	return entries
}

// Compare orders two strings or two numbers. Anything else ties.
func Compare(a, b value.Value) int {
	if a, ok := a.(value.String); ok {
		if b, ok := b.(value.String); ok {
			return cmp.Compare(a.Text(), b.Text())
		}
	}
	if a, b := number(a), number(b); a != nil && b != nil {
		return a.Cmp(b)
	}
	return 0
}

// number returns v exactly, or nil if it has no place among the numbers.
func number(v value.Value) *big.Float {
	switch v := v.(type) {
	case value.Bool:
		if v {
			return big.NewFloat(1)
		}
		return big.NewFloat(0)
	case value.Int:
		return new(big.Float).SetInt64(int64(v))
	case value.BigInt:
		return new(big.Float).SetInt(v.Big())
	case value.Float:
		if !math.IsNaN(float64(v)) {
			return big.NewFloat(float64(v))
		}
	}
	return nil
}
