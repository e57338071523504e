package value

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// JSON returns v as compact JSON, for showing: keys keep their order, secrets
// are masked, and the other marks are dropped. Keys that are not strings are
// quoted, and NaN and the infinities become null.
func JSON(v Value) []byte { return appendJSON(nil, v) }

// MarshalJSON implements [encoding/json.Marshaler] as [JSON] does.
func (s String) MarshalJSON() ([]byte, error) { return JSON(s), nil }

// MarshalJSON implements [encoding/json.Marshaler] as [JSON] does.
func (l List) MarshalJSON() ([]byte, error) { return JSON(l), nil }

// MarshalJSON implements [encoding/json.Marshaler] as [JSON] does.
func (m Map) MarshalJSON() ([]byte, error) { return JSON(m), nil }

// MarshalJSON implements [encoding/json.Marshaler] as [JSON] does.
func (b BigInt) MarshalJSON() ([]byte, error) { return JSON(b), nil }

// MarshalJSON implements [encoding/json.Marshaler] as [JSON] does.
func (f Float) MarshalJSON() ([]byte, error) { return JSON(f), nil }

// String returns the list as JSON, with its secrets masked.
func (l List) String() string { return string(JSON(l)) }

// String returns the map as JSON, with its secrets masked.
func (m Map) String() string { return string(JSON(m)) }

// String spells the number as Python does: 1.0, 1e+16, inf.
func (f Float) String() string {
	x := float64(f)
	switch abs := math.Abs(x); {
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case abs != 0 && (abs < 1e-4 || abs >= 1e16):
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	text := strconv.FormatFloat(x, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func appendJSON(out []byte, v Value) []byte {
	switch v := v.(type) {
	case Bool:
		return strconv.AppendBool(out, bool(v))
	case Int:
		return strconv.AppendInt(out, int64(v), 10)
	case BigInt:
		return append(out, v.String()...)
	case Float:
		if !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0) {
			return append(out, v.String()...)
		}
	case String:
		return appendQuoted(out, v.String())
	case List:
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case Map:
		return appendObject(out, v)
	}
	return append(out, "null"...)
}

func appendObject(out []byte, m Map) []byte {
	out = append(out, '{')
	first := true
	for k, item := range m.All() {
		if !first {
			out = append(out, ',')
		}
		first = false
		if _, ok := k.(String); !ok {
			k = Str(string(JSON(k)))
		}
		out = appendJSON(append(appendJSON(out, k), ':'), item)
	}
	return append(out, '}')
}

func appendQuoted(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[r>>4], hex[r&0xf])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
