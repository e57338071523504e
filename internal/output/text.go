package output

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// Color is a colour of the terminal. The zero Color is the terminal's own.
type Color string

// The colours are those that Salt uses.
const (
	Red     Color = "31"
	Green   Color = "32"
	Yellow  Color = "33"
	Blue    Color = "34"
	Magenta Color = "35"
	Cyan    Color = "36"
)

func (c Color) bright() Color { return "1;" + c }

func (p Printer) paint(c Color, text string) string {
	if !p.Color || c == "" {
		return text
	}
	return "\x1b[0;" + string(c) + "m" + text + "\x1b[0;0m"
}

// Escape returns text that a terminal shows on one line, in the order in which it
// is written. Control characters other than tab, characters that change the
// direction of writing, and bytes that are not UTF-8 become backslash escapes.
func Escape(text string) string {
	var b strings.Builder
	for text != "" {
		r, width := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case width == 1 && (r == utf8.RuneError || unicode.IsControl(r) && r != '\t'):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unruly(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(text[:width])
		}
		text = text[width:]
	}
	return b.String()
}

// unruly reports whether JSON or YAML may hold r as it is, and a terminal would obey it.
func unruly(r rune) bool {
	return r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// EscapeJSON returns JSON of the same meaning that cannot drive a terminal.
func EscapeJSON(text []byte) []byte {
	escaped := make([]byte, 0, len(text))
	for at := bytes.IndexFunc(text, unruly); at >= 0; at = bytes.IndexFunc(text, unruly) {
		r, width := utf8.DecodeRune(text[at:])
		escaped = fmt.Appendf(append(escaped, text[:at]...), `\u%04x`, r)
		text = text[at+width:]
	}
	return append(escaped, text...)
}

// word returns v as Python prints it, masked and escaped, on one line.
func word(v value.Value) string { return Escape(pyfmt.Str(v).String()) }

// lines is [word] for text that may take any number of lines.
func lines(v value.Value) []string { return splitLines(pyfmt.Str(v).String()) }

func splitLines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		if body, ended := strings.CutSuffix(line, "\n"); ended {
			line = strings.TrimSuffix(body, "\r")
		}
		all = append(all, Escape(line))
	}
	return all
}
