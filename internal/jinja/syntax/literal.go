package syntax

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/natron/natron/value"
)

const maxDigits = 4300

func number(t token) value.Value {
	if len(t.text) > maxDigits {
		failf(t.line, "a number has more than %d digits, the limit", maxDigits)
	}
	digits := strings.ReplaceAll(t.text, "_", "")
	if t.kind == tokenFloat {
		f, _ := strconv.ParseFloat(digits, 64) // out of range is infinity, as in Python
		return value.Float(f)
	}
	n, _ := new(big.Int).SetString(digits, 0) // the lexer has checked the form
	return value.Integer(n)
}

// unquote reads a string literal. As in Python, an unknown escape keeps its backslash.
func unquote(t token) string {
	rest := t.text[1 : len(t.text)-1]
	var b strings.Builder
	for {
		plain, escaped, found := strings.Cut(rest, `\`)
		b.WriteString(plain)
		if !found {
			return b.String()
		}
		text, width := unescape(escaped, t.line)
		b.WriteString(text)
		rest = escaped[width:]
	}
}

// unescape reads the escape whose backslash came just before s.
func unescape(s string, line Pos) (text string, width int) {
	if i := strings.IndexByte(`\'"abfnrtv`, s[0]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 1
	}
	if i := strings.IndexByte("xuU", s[0]); i >= 0 {
		digits := 2 << i
		n, err := strconv.ParseUint(s[1:min(1+digits, len(s))], 16, 32)
		if err != nil || len(s) <= digits || n > unicode.MaxRune {
			failf(line, `\%c in a string needs %d hex digits of a character; write \\ for a backslash`, s[0], digits)
		}
		return string(rune(n)), 1 + digits
	}
	if s[0] == '\n' {
		return "", 1
	}
	var octal rune
	for ; width < min(3, len(s)) && '0' <= s[width] && s[width] <= '7'; width++ {
		octal = octal*8 + rune(s[width]-'0')
	}
	if width > 0 {
		return string(octal), width
	}
	return `\`, 0
}
