package value

import (
	"encoding/binary"
	"iter"
	"strings"
)

// Mark is a set of facts about a stretch of text. Bits without a name here are
// natron's own, and record how a template filter spelt the stretch.
type Mark uint8

const (
	// Outside marks text from an event, another machine or a step's output.
	// It is only ever data: never YAML structure, shell syntax or a template.
	Outside Mark = 1 << iota
	// Secret marks text that is sealed when stored and masked when shown.
	Secret
)

// Mask is shown in place of a secret stretch.
const Mask = "********"

// String is text, not always UTF-8, whose stretches carry marks. A marked
// stretch may be empty: an empty field of an event is still outside text.
// The zero String is empty and unmarked.
type String struct {
	text string
	// runs is empty without marks, and one byte if that mark covers the whole
	// text. Otherwise it holds a mark and a uvarint length for each stretch.
	runs string
}

// Str returns unmarked text.
func Str(text string) String { return String{text: text} }

// MarkedStr returns text that carries m from end to end.
func MarkedStr(text string, m Mark) String {
	if m == 0 {
		return String{text: text}
	}
	return String{text, string([]byte{byte(m)})}
}

// Text returns the text as it is, secrets included.
func (s String) Text() string { return s.text }

// String returns the text with its secrets masked, so that a value printed
// into a log or an error gives nothing away.
func (s String) String() string {
	if s.Marks()&Secret == 0 {
		return s.text
	}
	var b strings.Builder
	masked := false
	for text, m := range s.Stretches() {
		switch {
		case m&Secret == 0:
			b.WriteString(text)
		case !masked:
			b.WriteString(Mask)
		}
		masked = m&Secret != 0
	}
	return b.String()
}

// Len returns the length in bytes.
func (s String) Len() int { return len(s.text) }

// Marks returns every mark that some stretch carries.
func (s String) Marks() Mark {
	var all Mark
	for _, m := range s.Stretches() {
		all |= m
	}
	return all
}

// Stretches iterates over the text in pieces that each carry one set of marks.
func (s String) Stretches() iter.Seq2[string, Mark] {
	return func(yield func(string, Mark) bool) {
		switch len(s.runs) {
		case 0:
			if s.text != "" {
				yield(s.text, 0)
			}
			return
		case 1:
			yield(s.text, Mark(s.runs[0]))
			return
		}
		for text, runs := s.text, s.runs; runs != ""; {
			n, width := binary.Uvarint([]byte(runs[1:min(len(runs), 1+binary.MaxVarintLen64)]))
			if !yield(text[:n], Mark(runs[0])) {
				return
			}
			text, runs = text[n:], runs[1+width:]
		}
	}
}

// Marked returns the text with m added to every stretch.
func (s String) Marked(m Mark) String {
	if s.runs == "" {
		return MarkedStr(s.text, m)
	}
	return s.remark(func(old Mark) Mark { return old | m })
}

// Unmarked returns the text with m removed from every stretch.
func (s String) Unmarked(m Mark) String {
	if s.Marks()&m == 0 {
		return s
	}
	return s.remark(func(old Mark) Mark { return old &^ m })
}

func (s String) remark(f func(Mark) Mark) String {
	var r runs
	for text, m := range s.Stretches() {
		r.add(len(text), f(m))
	}
	return String{s.text, r.encode()}
}

// Slice returns bytes i to j with their marks. An empty slice of a marked
// stretch is still marked.
func (s String) Slice(i, j int) String {
	if len(s.runs) <= 1 {
		return String{s.text[i:j], s.runs}
	}
	var r runs
	start := 0
	for text, m := range s.Stretches() {
		if start > j {
			break
		}
		end := start + len(text)
		if n := min(end, j) - max(start, i); n > 0 || n == 0 && (start == end || i == j) {
			r.add(n, m)
		}
		start = end
	}
	return String{s.text[i:j], r.encode()}
}

// Concat joins strings, keeping each one's marks.
func Concat(parts ...String) String {
	var b StringBuilder
	for _, part := range parts {
		b.Add(part)
	}
	return b.Build()
}

// StringBuilder builds a [String] piece by piece. The zero StringBuilder is
// ready to use. Do not copy one that is in use.
type StringBuilder struct {
	text strings.Builder
	runs runs
}

// Add appends s with its marks.
func (b *StringBuilder) Add(s String) {
	b.text.WriteString(s.text)
	for text, m := range s.Stretches() {
		b.runs.add(len(text), m)
	}
}

// AddText appends text that carries m.
func (b *StringBuilder) AddText(text string, m Mark) {
	b.text.WriteString(text)
	b.runs.add(len(text), m)
}

// Len returns the number of bytes added so far.
func (b *StringBuilder) Len() int { return b.text.Len() }

// Build returns what has been added so far.
func (b *StringBuilder) Build() String { return String{b.text.String(), b.runs.encode()} }

// runs collects stretches, and joins neighbours with the same marks.
type runs struct {
	closed []byte
	mark   Mark // of the stretch that is still growing
	length int
}

func (r *runs) add(length int, m Mark) {
	switch {
	case length == 0 && m == 0:
	case m == r.mark:
		r.length += length
	default:
		if r.length > 0 || r.mark != 0 {
			r.closed = r.withOpen()
		}
		r.mark, r.length = m, length
	}
}

func (r *runs) withOpen() []byte {
	return binary.AppendUvarint(append(r.closed, byte(r.mark)), uint64(r.length))
}

func (r *runs) encode() string {
	if len(r.closed) == 0 {
		return MarkedStr("", r.mark).runs
	}
	return string(r.withOpen())
}
