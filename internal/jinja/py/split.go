package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/value"
)

func separator(c *Call) value.String {
	sep := c.String(0)
	if sep.Len() == 0 {
		c.Failf("the separator is empty")
	}
	return sep
}

func split(c *Call) Value {
	s, most, backward := c.Text(), c.IntOr(1, -1), c.Name == "rsplit"
	if c.Given(0) {
		return NewList(c.Split(s, separator(c).Text(), most, backward))
	}
	if backward {
		return NewList(c.fieldsBackward(s, most))
	}
	return NewList(c.fields(s, most))
}

// piece adds bytes i to j of text to parts.
func (x Text) piece(parts []Value, i, j int) []Value {
	x.t.Alloc(2 * slotSize)
	return x.t.Append(parts, x.Slice(i, j))
}

// Split cuts s at no more than most separators, or at all of them if most is negative.
func (t *Thread) Split(s value.String, sep string, most int, backward bool) []Value {
	text, start, end := t.Open(s), 0, s.Len()
	var parts []Value
	for ; most != 0 && strings.Contains(s.Text()[start:end], sep); most-- {
		if rest := s.Text()[start:end]; backward {
			i := strings.LastIndex(rest, sep)
			parts, end = text.piece(parts, i+len(sep), end), i
		} else {
			i := start + strings.Index(rest, sep)
			parts, start = text.piece(parts, start, i), i+len(sep)
		}
	}
	if parts = text.piece(parts, start, end); backward {
		slices.Reverse(parts)
	}
	return parts
}

func (t *Thread) fields(s value.String, most int) (parts []Value) {
	text := t.Open(s)
	for rest := strings.TrimLeftFunc(s.Text(), IsSpace); rest != ""; most-- {
		start, n := s.Len()-len(rest), strings.IndexFunc(rest, IsSpace)
		if n < 0 || most == 0 {
			n = len(rest)
		}
		parts, rest = text.piece(parts, start, start+n), strings.TrimLeftFunc(rest[n:], IsSpace)
	}
	return parts
}

func (t *Thread) fieldsBackward(s value.String, most int) (parts []Value) {
	text := t.Open(s)
	for rest := strings.TrimRightFunc(s.Text(), IsSpace); rest != ""; most-- {
		start := len(strings.TrimRightFunc(rest, func(r rune) bool { return !IsSpace(r) }))
		if most == 0 {
			start = 0
		}
		parts, rest = text.piece(parts, start, len(rest)), strings.TrimRightFunc(rest[:start], IsSpace)
	}
	slices.Reverse(parts)
	return parts
}

// LineEnd returns where the first line of s ends, and where the next begins.
func LineEnd(s string) (end, next int) {
	end = strings.IndexFunc(s, func(r rune) bool {
		return '\n' <= r && r <= '\r' || '\x1c' <= r && r <= '\x1e' || r == '\u0085' || r == '\u2028' || r == '\u2029'
	})
	if end < 0 {
		return len(s), len(s)
	}
	_, width := utf8.DecodeRuneInString(s[end:])
	if strings.HasPrefix(s[end:], "\r\n") {
		width = 2
	}
	return end, end + width
}

// Lines is Python's splitlines.
func (t *Thread) Lines(s value.String, keepEnds bool) (parts []Value) {
	text := t.Open(s)
	for start := 0; start < s.Len(); {
		end, next := LineEnd(s.Text()[start:])
		if keepEnds {
			end = next
		}
		parts, start = text.piece(parts, start, start+end), start+next
	}
	return parts
}

func partition(c *Call) Value {
	s, sep := c.Text(), separator(c).Text()
	start, missing := strings.Index(s.Text(), sep), s.Len()
	if c.Name == "rpartition" {
		start, missing = strings.LastIndex(s.Text(), sep), 0
	}
	end := start + len(sep)
	if start < 0 {
		start, end = missing, missing
	}
	text := c.Open(s)
	return NewTuple(text.Slice(0, start), text.Slice(start, end), text.Slice(end, s.Len()))
}

func join(c *Call) Value {
	_, isMarkup := c.Self.(Markup)
	return c.Join(c.Text(), c.Arg(0), func(item Value) value.String {
		s, ok := AsString(item)
		if !ok {
			c.Failf("an item is %s, not a string; the join filter takes anything", TypeName(item))
		}
		if isMarkup {
			return c.Escape(item).String
		}
		return s
	})
}

// Join puts sep between the texts of the items of v.
func (t *Thread) Join(sep value.String, v Value, text func(Value) value.String) value.String {
	b, first := t.Builder(), true
	for item := range t.Iterate(v) {
		if !first {
			b.Add(sep)
		}
		b.Add(text(item))
		first = false
	}
	return b.Build()
}
