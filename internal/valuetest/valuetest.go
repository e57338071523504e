// Package valuetest makes values for tests.
package valuetest

import (
	"flag"
	"math/big"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// YAML parses text, which may also be JSON.
func YAML(t testing.TB, text string) value.Value {
	t.Helper()
	doc, err := saltyaml.Parse(value.Str(text))
	require.NoError(t, err)
	return doc.Value
}

// Map parses text that holds a map.
func Map(t testing.TB, text string) value.Map {
	t.Helper()
	m, ok := YAML(t, text).(value.Map)
	require.True(t, ok, "%s is not a map", text)
	return m
}

// String draws strings of any bytes, with any marks.
func String() *rapid.Generator[value.String] {
	return rapid.Custom(func(t *rapid.T) value.String {
		var b value.StringBuilder
		for range rapid.IntRange(0, 4).Draw(t, "stretches") {
			text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "text")
			b.AddText(text, value.Mark(rapid.IntRange(0, 7).Draw(t, "mark")))
		}
		return b.Build()
	})
}

// Value draws values of every type, nested at most depth deep.
func Value(depth int) *rapid.Generator[value.Value] {
	return rapid.Custom(func(t *rapid.T) value.Value {
		switch rapid.IntRange(0, 5+2*min(depth, 1)).Draw(t, "type") {
		case 0:
			return nil
		case 1:
			return value.Bool(rapid.Bool().Draw(t, "bool"))
		case 2:
			return value.Int(rapid.Int64().Draw(t, "int"))
		case 3:
			return value.Integer(new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "big")), 40))
		case 4:
			return value.Float(rapid.Float64().Draw(t, "float"))
		case 5:
			return String().Draw(t, "string")
		case 6:
			return value.NewList(rapid.SliceOfN(Value(depth-1), 0, 4).Draw(t, "items")...)
		}
		var b value.MapBuilder
		for range rapid.IntRange(0, 4).Draw(t, "entries") {
			b.Put(Value(0).Draw(t, "key"), Value(depth-1).Draw(t, "value"))
		}
		return b.Map()
	})
}

// Check runs a property with a fixed seed, unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// CheckOften is [Check] with n cases, or a tenth of them under the race detector.
func CheckOften(t *testing.T, n int, property func(*rapid.T)) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		n /= 10
	}
	if checks := flag.Lookup("rapid.checks").Value; checks.String() == "100" {
		require.NoError(t, checks.Set(strconv.Itoa(n)))
		defer func() { require.NoError(t, checks.Set("100")) }()
	}
	Check(t, property)
}
