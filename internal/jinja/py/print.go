package py

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// Printer is an [Object] that has a text of its own.
type Printer interface{ Print() value.String }

// Str is Python's str.
func (t *Thread) Str(v Value) value.String {
	switch v := v.(type) {
	case value.String:
		return v
	case value.Int:
		return value.Str(strconv.FormatInt(int64(v), 10))
	case Markup:
		return v.String
	case Omitted:
		return value.String{}
	case Printer:
		return v.Print()
	}
	return t.Repr(v)
}

// Repr is Python's repr.
func (t *Thread) Repr(v Value) value.String {
	b := t.Builder()
	b.repr(v, 0)
	return b.Build()
}

// Show spells v for an error message: briefly, and with its secrets masked.
func (t *Thread) Show(v Value) string {
	const most = 60
	text := t.Repr(v).String()
	if n := runeBoundary(text, most); n < len(text) {
		return text[:n] + "..."
	}
	return text
}

func (b *Builder) repr(v Value, depth int) {
	checkDataDepth(depth)
	switch v := v.(type) {
	case nil:
		b.Write("None")
	case Markup:
		b.repr(v.String, depth)
	case Bytes:
		b.bytes(v)
	case value.String:
		b.t.Step(4 + v.Len()/8)
		b.Add(pyfmt.Repr(v))
	case value.BigInt:
		b.t.Step(v.Big().BitLen() / 4)
		b.Write(v.String())
	case value.Value:
		b.t.Step(4)
		b.Add(pyfmt.Repr(v))
	case *Dict:
		b.dict(v, depth)
	case Range:
		if b.Write(fmt.Sprintf("range(%d, %d", v.start, v.stop)); v.step != 1 {
			b.Write(", " + strconv.Itoa(v.step))
		}
		b.Write(")")
	case *List, *Tuple, *Set, View, *Iterator:
		opener, closer := brackets(v)
		b.Write(opener)
		separator := ""
		for item := range b.t.Iterate(v) {
			b.Write(separator)
			b.repr(item, depth+1)
			separator = ", "
		}
		b.Write(closer)
	default:
		b.Write("<" + TypeName(v) + ">")
	}
}

func brackets(v Value) (opener, closer string) {
	switch v := v.(type) {
	case *Tuple:
		if v.Len() == 1 {
			return "(", ",)"
		}
		return "(", ")"
	case *Set:
		if v.Len() == 0 {
			return "set(", ")"
		}
		return "{", "}"
	case View:
		return "dict_" + v.part + "([", "])"
	}
	return "[", "]"
}

func (b *Builder) dict(d *Dict, depth int) {
	b.Write("{")
	separator := ""
	for k, item := range d.All(b.t) {
		b.Write(separator)
		b.repr(k, depth+1)
		b.Write(": ")
		b.repr(item, depth+1)
		separator = ", "
	}
	b.Write("}")
}

func (b *Builder) bytes(v Bytes) {
	quote := "'"
	if strings.Contains(v.Text(), "'") && !strings.Contains(v.Text(), `"`) {
		quote = `"`
	}
	b.t.Step(v.Len())
	b.Write("b" + quote)
	b.Add(b.t.Rewrite(v.String, func(s string) string {
		var out []byte
		for _, c := range []byte(s) {
			switch i := strings.IndexByte("\t\n\r\\"+quote, c); {
			case i >= 0:
				out = append(out, '\\', (`tnr\` + quote)[i])
			case c < ' ' || c > '~':
				out = fmt.Appendf(out, `\x%02x`, c)
			default:
				out = append(out, c)
			}
		}
		return string(out)
	}))
	b.Write(quote)
}
