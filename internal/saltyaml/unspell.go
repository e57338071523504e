package saltyaml

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

type style uint8

const (
	plain style = iota
	singleQuoted
	doubleQuoted
	literal
	folded
)

// scalar is how a scalar was written.
type scalar struct {
	parts []part
	style style
	tag   string // if the author gave one
	// Of a block scalar with holes: its indentation, and "-", "+" or "".
	indent int
	chomp  string
}

func (s *scalar) isBlock() bool { return s.style == literal || s.style == folded }

func (s *scalar) hasHoles() bool {
	return slices.ContainsFunc(s.parts, func(p part) bool { return p.text == "" })
}

// text fills the scalar's holes, undoing the spellings that YAML would have undone.
func (s *scalar) text(holes []hole) value.String {
	switch len(s.parts) {
	case 0:
		return value.String{}
	case 1:
		p := s.parts[0]
		if p.text != "" {
			return value.Str(p.text)
		}
		if h := holes[p.hole]; len(h) == 1 && h[0].mark&spelling.All == 0 && !s.isBlock() {
			return value.MarkedStr(h[0].text, h[0].mark)
		}
	}
	if s.isBlock() {
		return s.blockText(holes)
	}
	var b value.StringBuilder
	inJSON := false
	for _, p := range s.parts {
		if p.text != "" {
			b.AddText(p.text, 0)
			inJSON = s.style == singleQuoted && inJSON != oddQuotes(p.text)
			continue
		}
		previous := ""
		for _, piece := range holes[p.hole] {
			b.AddText(s.unspell(piece, previous, inJSON))
			previous = piece.text
		}
	}
	return b.Build()
}

// oddQuotes reports whether text has an odd number of unescaped double quotes.
func oddQuotes(text string) bool {
	odd := false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			odd = !odd
		}
	}
	return odd
}

// unspell reads one stretch of a plain or quoted scalar. inJSON is set within
// double quotes within single quotes, as in '{{ x | json }}': there the author
// wants JSON text, escapes included.
func (s *scalar) unspell(piece stretch, previous string, inJSON bool) (string, value.Mark) {
	text, m := piece.text, piece.mark
	if m&spelling.Indent != 0 {
		// Indentation goes. A line break in it is where [Dump] wrapped at a
		// space, or doubled a line break.
		text, m = "", m&^spelling.Indent
		if strings.Contains(piece.text, "\n") && !strings.HasSuffix(previous, "\n") {
			text = " "
		}
	}
	switch {
	case s.style == singleQuoted && m&spelling.Doubled != 0:
		return strings.ReplaceAll(text, "''", "'"), m &^ spelling.Doubled
	case s.style != plain && !inJSON && m&spelling.Backslashed != 0:
		return pyfmt.Unescape(text), m &^ spelling.Backslashed
	}
	return text, m
}

// blockText fills a block scalar. Text that went through `| indent` reads as if
// YAML had seen its lines; other text arrives whole.
func (s *scalar) blockText(holes []hole) value.String {
	var b value.StringBuilder
	indented := false
	for _, p := range s.parts {
		if p.text != "" {
			b.AddText(p.text, 0)
			continue
		}
		h := holes[p.hole]
		if slices.ContainsFunc(h, func(piece stretch) bool { return piece.mark&spelling.Indent != 0 }) {
			h, indented = s.unindent(h), true
		}
		for _, piece := range h {
			b.AddText(piece.text, piece.mark&^spelling.Indent)
		}
	}
	whole := b.Build()
	text := whole.Text()
	end := len(strings.TrimRight(text, "\n"))
	switch ownNewline := s.parts[len(s.parts)-1].text == "\n"; {
	case s.chomp == "+":
		return whole
	case indented && s.chomp == "-":
		return whole.Slice(0, end)
	case indented:
		return whole.Slice(0, min(end+1, len(text)))
	case ownNewline && (end == 0 || len(text)-end > 1):
		return whole.Slice(0, len(text)-1) // the hole was empty, or ended its own line
	}
	return whole
}

// unindent takes the block's own indentation off the lines of a hole, and folds
// them if the block is folded.
func (s *scalar) unindent(h hole) hole {
	h = slices.Clone(h)
	wasDeeper := false
	for i, piece := range h {
		if piece.mark&spelling.Indent == 0 {
			continue
		}
		start := strings.LastIndexByte(piece.text, '\n') + 1
		spaces := len(piece.text[start:]) - len(strings.TrimLeft(piece.text[start:], " "))
		h[i].text = piece.text[:start] + piece.text[start+min(spaces, s.indent):]

		deeper := h[i].text != "" || i+1 < len(h) && strings.IndexAny(h[i+1].text, " \t") == 0
		if s.style == folded && i > 0 && !deeper && !wasDeeper {
			h[i-1].text = foldEnd(h[i-1].text)
		}
		wasDeeper = deeper
	}
	return h
}

// foldEnd turns one final line break into a space, and drops one of several.
func foldEnd(text string) string {
	text, ok := strings.CutSuffix(text, "\n")
	if ok && !strings.HasSuffix(text, "\n") {
		return text + " "
	}
	return text
}
