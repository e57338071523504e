package pyfmt

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"

	"github.com/natron/natron/value"
)

// JSONOptions are the arguments of json.dumps. The zero value gives one line,
// keys in their own order, and non-ASCII text as it is.
type JSONOptions struct {
	// Indent, if positive, puts each item on its own line, this many spaces deeper.
	Indent int
	// Lines puts each item on its own line even without Indent, as indent=0 does.
	Lines    bool
	SortKeys bool
	// ASCII escapes every other character.
	ASCII bool
	// HTMLSafe escapes <, >, & and ', as the tojson filter does.
	HTMLSafe bool
	// ItemSeparator defaults to ", ", or "," at the end of a line. KeySeparator defaults to ": ".
	ItemSeparator, KeySeparator string
}

// JSON returns v as Python's json.dumps spells it.
func JSON(v value.Value, o JSONOptions) value.String {
	o.Indent = max(o.Indent, 0)
	o.Lines = o.Lines || o.Indent > 0
	if o.Lines {
		o.ItemSeparator = cmp.Or(o.ItemSeparator, ",")
	}
	o.ItemSeparator = cmp.Or(o.ItemSeparator, ", ")
	o.KeySeparator = cmp.Or(o.KeySeparator, ": ")
	w := jsonWriter{JSONOptions: o}
	w.value(v, 0)
	return w.out.Build()
}

type jsonWriter struct {
	JSONOptions
	out value.StringBuilder
}

func (w *jsonWriter) value(v value.Value, depth int) {
	switch v := v.(type) {
	case value.String:
		addQuoted(&w.out, v, '"', w.escape)
	case value.List:
		w.collection("[", "]", v.Len(), depth, func(i int) { w.value(v.At(i), depth+1) })
	case value.Map:
		entries := Entries(v, w.SortKeys)
		w.collection("{", "}", len(entries), depth, func(i int) {
			key, ok := entries[i].Key.(value.String)
			if !ok {
				key = value.Str(jsonScalar(entries[i].Key))
			}
			addQuoted(&w.out, key, '"', w.escape)
			w.out.AddText(w.KeySeparator, 0)
			w.value(entries[i].Value, depth+1)
		})
	default:
		w.out.AddText(jsonScalar(v), 0)
	}
}

func (w *jsonWriter) collection(opening, closing string, n, depth int, item func(int)) {
	w.out.AddText(opening, 0)
	for i := range n {
		if i > 0 {
			w.out.AddText(w.ItemSeparator, 0)
		}
		w.newline(depth + 1)
		item(i)
	}
	if n > 0 {
		w.newline(depth)
	}
	w.out.AddText(closing, 0)
}

func (w *jsonWriter) newline(depth int) {
	if w.Lines {
		w.out.AddText("\n"+strings.Repeat(" ", depth*w.Indent), 0)
	}
}

func (w *jsonWriter) escape(r rune) string {
	if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
		return `\` + `"\bfnrt`[i:i+1]
	}
	switch {
	case w.ASCII && r > 0xffff:
		high, low := utf16.EncodeRune(r)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	case r < ' ', utf16.IsSurrogate(r), w.ASCII && r > '~', w.HTMLSafe && strings.ContainsRune("<>&'", r):
		return fmt.Sprintf(`\u%04x`, r)
	}
	return ""
}

func jsonScalar(v value.Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case value.Bool:
		return strings.ToLower(scalar(v))
	case value.Float:
		switch f := float64(v); {
		case math.IsNaN(f):
			return "NaN"
		case math.IsInf(f, 1):
			return "Infinity"
		case math.IsInf(f, -1):
			return "-Infinity"
		}
	}
	return scalar(v)
}
