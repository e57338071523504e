package saltyaml

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// DoubleQuoted returns s in double quotes, as the yaml_dquote filter spells it.
func DoubleQuoted(s value.String) value.String {
	d := dumper{DumpOptions: DumpOptions{ASCII: true}, spaced: true}
	d.styled(s, doubleQuoted, 0, false)
	return d.out.Build()
}

// SingleQuoted returns s in single quotes, as the yaml_squote filter spells it.
func SingleQuoted(s value.String) value.String {
	d := dumper{spaced: true}
	d.styled(s, singleQuoted, 0, false)
	return d.out.Build()
}

func (d *dumper) string(s value.String, indent int, mayWrap bool) {
	if !utf8.ValidString(s.Text()) {
		d.word("!!binary")
		encoded := base64.StdEncoding.EncodeToString([]byte(s.Text()))
		d.styled(value.MarkedStr(encoded, s.Marks()&held), doubleQuoted, indent, false)
		return
	}
	d.styled(s, d.styleFor(s), indent, mayWrap)
}

// styleFor picks the lightest style that reads back as the same string.
func (d *dumper) styleFor(s value.String) style {
	text := s.Text()
	multiline, previous := false, rune(0)
	for _, r := range text {
		if !d.printable(r) || isBreak(r) && previous == ' ' || r == ' ' && isBreak(previous) {
			return doubleQuoted
		}
		multiline, previous = multiline || isBreak(r), r
	}
	stretches := 0
	for range s.Stretches() {
		stretches++
	}
	switch {
	case multiline && stretches > 1 && s.Marks()&held != 0:
		return doubleQuoted // line breaks on both sides of a hole would fold apart
	case multiline && strings.ContainsAny(text, "\u2028\u2029"):
		return doubleQuoted // only YAML 1.1 takes these for line breaks
	case multiline || looksTyped(text) || looksLikeSyntax(text, d.inFlow):
		return singleQuoted
	}
	return plain
}

func isBreak(r rune) bool { return strings.ContainsRune(yamlBreaks, r) }

func (d *dumper) printable(r rune) bool {
	if r < 0xa0 || d.ASCII {
		return r == '\n' || r >= ' ' && r <= '~'
	}
	return r < 0xd800 || r >= 0xe000 && r <= 0xfffd && r != 0xfeff
}

func looksTyped(text string) bool {
	_, isText, _ := resolve(text)
	return !isText || text == "<<" || text == "=" || isDigit(text[0]) && dateForm.MatchString(text)
}

// looksLikeSyntax reports whether a line of text, not empty, would be misread unquoted.
func looksLikeSyntax(text string, inFlow bool) bool {
	spaced := text + " "
	return strings.ContainsAny(text[:1], " #,[]{}&*!|>'\"%@`") ||
		strings.HasPrefix(spaced, "- ") || strings.HasPrefix(spaced, "? ") ||
		strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...") || strings.HasSuffix(text, " ") ||
		strings.Contains(spaced, ": ") || strings.Contains(text, " #") ||
		inFlow && strings.ContainsAny(text, ",?[]{}:")
}

// styled writes s in the given style.
func (d *dumper) styled(s value.String, st style, indent int, mayWrap bool) {
	quote, spelt := "", value.Mark(0)
	switch st {
	case singleQuoted:
		quote, spelt = "'", spelling.Doubled
	case doubleQuoted:
		quote, spelt = `"`, spelling.Backslashed
	}
	d.word(quote)
	w := stringWriter{dumper: d, style: st, indent: indent, mayWrap: mayWrap, rest: s.Text()}
	for text, m := range s.Stretches() {
		m &^= spelling.Indent // in a string it is content
		if m&held != 0 {
			m |= spelt
		}
		d.write("", m)
		for text != "" {
			r, width := pyfmt.DecodeRune(text)
			w.rest = w.rest[width:]
			w.char(r, text[:width], m)
			text = text[width:]
		}
	}
	d.attach(quote)
}

// stringWriter writes the inside of one scalar. What it adds to lay out a
// marked stretch over several lines is marked [spelling.Indent] as well.
type stringWriter struct {
	*dumper
	style    style
	indent   int
	mayWrap  bool
	rest     string // after the current character
	previous rune
	started  bool
	wrapped  bool // the previous character was a space, written as a line break
}

func (w *stringWriter) char(r rune, text string, m value.Mark) {
	wraps := r == ' ' && w.wrapsHere()
	switch {
	case wraps:
		w.nextLine(m)
	case w.style == doubleQuoted:
		w.write(w.escape(r, text), m)
	case r == '\n':
		w.newline(m)
	case r == '\'' && w.style == singleQuoted:
		w.write("''", m)
	default:
		w.write(text, m)
	}
	w.previous, w.started, w.wrapped = r, true, wraps
}

func (w *stringWriter) wrapsHere() bool {
	return w.mayWrap && w.column > w.Width && w.started && w.previous != ' ' &&
		w.rest != "" && (w.style == doubleQuoted || w.rest[0] != ' ')
}

// newline writes one between single quotes. YAML folds one newline of each run
// away, so the run gets another at its end.
func (w *stringWriter) newline(m value.Mark) {
	w.write("\n", m)
	if !strings.HasPrefix(w.rest, "\n") {
		w.nextLine(m)
	}
}

func (w *stringWriter) nextLine(m value.Mark) {
	if m&held != 0 {
		m |= spelling.Indent
	}
	w.write("\n", m)
	w.write(strings.Repeat(" ", w.indent), m)
}

func (w *stringWriter) escape(r rune, text string) string {
	const letters = `0abtnvfre"\N_LP`
	if r == ' ' && w.wrapped {
		return `\ `
	}
	if w.printable(r) && !isBreak(r) && r != '"' && r != '\\' {
		return text
	}
	for i, meaning := range []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029") {
		if r == meaning {
			return `\` + letters[i:i+1]
		}
	}
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
