package py

import (
	"sort"
	"strings"

	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// marksOf is s.Marks, charged by the stretch.
func (t *Thread) marksOf(s value.String) (all value.Mark) {
	for _, m := range s.Stretches() {
		t.Step(1)
		all |= m
	}
	return all
}

// Origin returns the marks that pass to text made from the values: those of
// every string in them, less their spellings.
func (t *Thread) Origin(values ...Value) (all value.Mark) {
	t.Enter()
	for _, v := range values {
		switch v := v.(type) {
		case value.String:
			all |= t.marksOf(v)
		case Markup:
			all |= t.marksOf(v.String)
		case Bytes:
			all |= t.marksOf(v.String)
		case *Dict:
			for k, item := range v.All(t) {
				all |= t.Origin(k, item)
			}
		case *List, *Tuple, *Set, View, *Iterator:
			for item := range t.Iterate(v) {
				all |= t.Origin(item)
			}
		case Printer:
			all |= t.marksOf(v.Print())
		}
	}
	t.Leave()
	return all &^ spelling.All
}

// Derive returns new text that is marked, from end to end, as made from the values.
func (t *Thread) Derive(text string, from ...Value) value.String {
	CheckString(len(text))
	t.Alloc(len(text))
	return value.MarkedStr(text, t.Origin(from...))
}

// Builder builds a string within the limits.
type Builder struct {
	t *Thread
	b value.StringBuilder
}

// Builder returns an empty builder. Do not copy one that is in use.
func (t *Thread) Builder() Builder { return Builder{t: t} }

// AddText appends text that carries m.
func (b *Builder) AddText(text string, m value.Mark) {
	CheckString(b.b.Len() + len(text))
	b.t.Alloc(len(text) + 2)
	b.b.AddText(text, m)
}

// Write appends unmarked text.
func (b *Builder) Write(text string) { b.AddText(text, 0) }

// Add appends s with its marks.
func (b *Builder) Add(s value.String) { b.AddMarked(s, 0) }

// AddMarked appends s with m added to its marks.
func (b *Builder) AddMarked(s value.String, m value.Mark) {
	if m != 0 && s.Len() == 0 {
		b.AddText("", m)
	}
	for text, own := range s.Stretches() {
		b.AddText(text, own|m)
	}
}

// Repeat appends n copies of s.
func (b *Builder) Repeat(s value.String, n int) {
	CheckString(b.Len() + Times(s.Len(), n))
	if text := b.t.Open(s); n <= 0 || s.Len() == 0 {
		b.AddText("", b.t.Origin(s))
	} else if len(text.ends) == 0 {
		b.AddText(strings.Repeat(s.Text(), n), text.only)
	} else {
		for range n {
			b.Add(s)
		}
	}
}

// Len returns the number of bytes so far.
func (b *Builder) Len() int { return b.b.Len() }

// Build returns the string.
func (b *Builder) Build() value.String { return b.b.Build() }

// Concat joins strings, keeping each one's marks.
func (t *Thread) Concat(parts ...value.String) value.String {
	b := t.Builder()
	for _, part := range parts {
		b.Add(part)
	}
	return b.Build()
}

// Text is a string made ready for being cut many times.
type Text struct {
	t    *Thread
	text string
	// With one stretch or none, only is its mark. Otherwise each has an end and a mark.
	only  value.Mark
	ends  []int
	marks []value.Mark
}

// Open prepares s for cutting.
func (t *Thread) Open(s value.String) Text {
	x, count := Text{t: t, text: s.Text()}, 0
	for _, m := range s.Stretches() {
		x.only = m
		count++
	}
	if count <= 1 {
		return x
	}
	t.Alloc(count * slotSize)
	t.Step(count)
	end := 0
	for text, m := range s.Stretches() {
		end += len(text)
		x.ends, x.marks = append(x.ends, end), append(x.marks, m)
	}
	return x
}

// Slice returns bytes i to j with their marks. A stretch that is cut loses its
// spelling, and an empty slice of marked text is still marked.
func (x Text) Slice(i, j int) value.String {
	if len(x.ends) == 0 {
		if j-i == len(x.text) {
			return value.MarkedStr(x.text, x.only)
		}
		return value.MarkedStr(x.text[i:j], x.only&^spelling.All)
	}
	b := x.t.Builder()
	for k, start := sort.SearchInts(x.ends, i), 0; k < len(x.ends); k++ {
		if k > 0 {
			start = x.ends[k-1]
		}
		if start > j {
			break
		}
		from, to, m := max(start, i), min(x.ends[k], j), x.marks[k]
		if to-from < x.ends[k]-start {
			m &^= spelling.All
		}
		if from < to || start == x.ends[k] || i == j {
			b.AddText(x.text[from:to], m)
		}
	}
	return b.Build()
}

// Origin returns the marks that pass to text made from bytes i to j.
func (x Text) Origin(i, j int) value.Mark { return x.t.marksOf(x.Slice(i, j)) &^ spelling.All }

// Rewrite returns s with each stretch replaced by what f makes of it. A stretch
// that changes loses its spelling.
func (t *Thread) Rewrite(s value.String, f func(string) string) value.String {
	const chunk = 1 << 16 // so that the limits stop an f that makes text much longer
	b := t.Builder()
	for text, m := range s.Stretches() {
		var changed strings.Builder
		for rest := text; rest != ""; {
			n := runeBoundary(rest, chunk)
			t.Step(n / 8)
			changed.WriteString(f(rest[:n]))
			CheckString(changed.Len())
			rest = rest[n:]
		}
		if changed.String() != text {
			m &^= spelling.All
		}
		b.AddText(changed.String(), m)
	}
	return b.Build()
}

// runeBoundary returns the first offset from i on that does not cut a character.
func runeBoundary(s string, i int) int {
	for limit := i + 3; i < min(len(s), limit) && s[i]&0xc0 == 0x80; {
		i++
	}
	return min(i, len(s))
}

// Escape returns v as HTML, unless it is that already.
func (t *Thread) Escape(v Value) Markup {
	if m, ok := v.(Markup); ok {
		return m
	}
	return Markup{t.Rewrite(t.Str(v), func(s string) string {
		for _, swap := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {`"`, "&#34;"}, {"'", "&#39;"}} {
			s = strings.ReplaceAll(s, swap[0], swap[1])
		}
		return s
	})}
}
