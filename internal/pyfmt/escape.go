package pyfmt

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// held is the marks of text that must stay data.
const held = value.Outside | value.Secret

// Python carries a byte that is not UTF-8 as this lone surrogate plus the byte.
const strayByte = 0xdc00

// DecodeRune is [utf8.DecodeRuneInString], except that a byte that is not UTF-8
// becomes a lone surrogate, as in Python. [Unescape] turns that back into the byte.
func DecodeRune(text string) (r rune, width int) {
	r, width = utf8.DecodeRuneInString(text)
	if r == utf8.RuneError && width == 1 {
		r = strayByte + rune(text[0])
	}
	return r, width
}

// addQuoted adds s between quotes. escape returns "" for a rune that stands for itself.
func addQuoted(b *value.StringBuilder, s value.String, quote rune, escape func(rune) string) {
	b.AddText(string(quote), 0)
	for text, m := range s.Stretches() {
		m &^= spelling.Indent // between quotes it is content
		if m&held != 0 {
			m |= spelling.Backslashed
		}
		start := 0
		for i := 0; i < len(text); {
			r, width := DecodeRune(text[i:])
			if spelt := escape(r); spelt != "" {
				b.AddText(text[start:i], m)
				b.AddText(spelt, m)
				start = i + width
			}
			i += width
		}
		b.AddText(text[start:], m)
	}
	b.AddText(string(quote), 0)
}

// Unescape undoes the backslash escapes of Python's repr, JSON and YAML's
// double quotes. Whatever is none of those stays as it is.
func Unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			return string(append(out, text...))
		}
		out = append(out, text[:i]...)
		r, width := escaped(text[i:])
		if r >= strayByte+utf8.RuneSelf && r <= strayByte+0xff {
			out = append(out, byte(r))
		} else {
			out = utf8.AppendRune(out, r)
		}
		text = text[i+width:]
	}
}

// escaped reads the escape at the start of text.
func escaped(text string) (r rune, width int) {
	if len(text) < 2 {
		return '\\', 1
	}
	const letters, meanings = `\'"/ 0abtnvfreN_`, "\\'\"/ \x00\a\b\t\n\v\f\r\x1b\x85\xa0"
	if i := strings.IndexByte(letters, text[1]); i >= 0 {
		return rune(meanings[i]), 2
	}
	switch text[1] {
	case 'L':
		return '\u2028', 2
	case 'P':
		return '\u2029', 2
	case 'x':
		return hexEscape(text, 4)
	case 'U':
		return hexEscape(text, 10)
	case 'u':
		r, width = hexEscape(text, 6)
		if rest := text[width:]; strings.HasPrefix(rest, `\u`) {
			low, _ := hexEscape(rest, 6)
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				return pair, 12
			}
		}
		return r, width
	}
	return '\\', 1
}

func hexEscape(text string, width int) (rune, int) {
	if len(text) >= width {
		if n, err := strconv.ParseUint(text[2:width], 16, 21); err == nil {
			return rune(n), width
		}
	}
	return '\\', 1
}
