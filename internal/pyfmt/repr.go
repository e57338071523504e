// Package pyfmt spells values as Python does: str, repr and json.dumps.
//
// Marks survive stretch by stretch. The quotes, brackets and commas that a
// spelling adds are unmarked; the inside of an outside or secret string keeps
// its marks and gains [spelling.Backslashed].
package pyfmt

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/natron/natron/value"
)

// Str returns v as Python's str spells it.
func Str(v value.Value) value.String {
	if s, ok := v.(value.String); ok {
		return s
	}
	return Repr(v)
}

// Repr returns v as Python's repr spells it.
func Repr(v value.Value) value.String {
	var b value.StringBuilder
	addRepr(&b, v)
	return b.Build()
}

func addRepr(b *value.StringBuilder, v value.Value) {
	switch v := v.(type) {
	case value.String:
		quote := reprQuote(v)
		addQuoted(b, v, quote, func(r rune) string { return reprEscape(r, quote) })
	case value.List:
		b.AddText("[", 0)
		for i, item := range v.All() {
			if i > 0 {
				b.AddText(", ", 0)
			}
			addRepr(b, item)
		}
		b.AddText("]", 0)
	case value.Map:
		b.AddText("{", 0)
		separator := ""
		for k, item := range v.All() {
			b.AddText(separator, 0)
			addRepr(b, k)
			b.AddText(": ", 0)
			addRepr(b, item)
			separator = ", "
		}
		b.AddText("}", 0)
	default:
		b.AddText(scalar(v), 0)
	}
}

// scalar spells null, a boolean or a number.
func scalar(v value.Value) string {
	switch v := v.(type) {
	case value.Bool:
		if v {
			return "True"
		}
		return "False"
	case value.Int:
		return strconv.FormatInt(int64(v), 10)
	case value.BigInt:
		return v.String()
	case value.Float:
		return v.String()
	}
	return "None"
}

// reprQuote picks the quote as Python does, with one exception: outside text
// cannot force the author's own ' to be spelt \', which YAML would misread.
func reprQuote(s value.String) rune {
	var single, double, ownSingle, ownDouble bool
	for text, m := range s.Stretches() {
		hasSingle, hasDouble := strings.Contains(text, "'"), strings.Contains(text, `"`)
		single, double = single || hasSingle, double || hasDouble
		if m&held == 0 {
			ownSingle, ownDouble = ownSingle || hasSingle, ownDouble || hasDouble
		}
	}
	if single && !double || ownSingle && !ownDouble {
		return '"'
	}
	return '\''
}

func reprEscape(r, quote rune) string {
	switch {
	case r == quote || r == '\\':
		return `\` + string(r)
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case unicode.IsPrint(r):
		return ""
	case r <= 0xff:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}
