package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/lazy"
)

type kind uint8

const (
	tokenEOF kind = iota
	tokenText
	tokenPrintOpen
	tokenPrintClose
	tokenTagOpen
	tokenTagClose
	tokenName
	tokenString
	tokenInt
	tokenFloat
	tokenOperator
)

type token struct {
	kind   kind
	text   string
	offset int
	line   Pos
}

// Text is cut into tokens of this size, so that finding the line of an output
// byte never means counting far.
const textChunk = 4096

var (
	rawOpen  = lazy.Regexp(`^\s*raw\s*(-?)%}`)
	rawClose = lazy.Regexp(`\{%([-+]?)\s*endraw\s*([-+]?)%}`)
	floatLit = lazy.Regexp(`^(?i)\d+(_\d+)*((\.\d+(_\d+)*)?e[-+]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	intLit   = lazy.Regexp(`^(?i)(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
)

type lexer struct {
	Options
	src    string
	at     int
	line   Pos
	tokens []token
}

func lex(src string, o Options) []token {
	l := lexer{Options: o, src: src, line: 1}
	omit := strings.TrimSuffix(o.Omit, "\n")
	for l.at < len(src) {
		n := nextOpener(l.rest())
		if i := strings.Index(l.rest(), omit); omit != "" && i >= 0 && (n < 0 || i <= n) {
			l.text(i, "+", false)
			l.skip(min(len(o.Omit), len(l.rest())))
			omit = ""
			continue
		}
		if n < 0 {
			l.text(len(l.rest()), "+", false)
			break
		}
		opener, sign := l.rest()[n:n+2], signAt(l.rest(), n+2)
		l.text(n, sign, opener != "{{")
		l.construct(opener, len(opener)+len(sign))
	}
	l.emit(tokenEOF, 0)
	return l.tokens
}

func nextOpener(s string) int {
	for i := 0; ; i++ {
		n := strings.IndexByte(s[i:], '{')
		if i += n; n < 0 || i+1 == len(s) {
			return -1
		}
		if c := s[i+1]; c == '{' || c == '%' || c == '#' {
			return i
		}
	}
}

func signAt(s string, i int) string {
	if 0 <= i && i < len(s) && (s[i] == '-' || s[i] == '+') {
		return s[i : i+1]
	}
	return ""
}

func (l *lexer) rest() string { return l.src[l.at:] }

func (l *lexer) skip(n int) {
	l.line += Pos(strings.Count(l.rest()[:n], "\n"))
	l.at += n
}

func (l *lexer) skipSpace() {
	l.skip(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), unicode.IsSpace)))
}

func (l *lexer) emit(k kind, n int) {
	if len(l.tokens) == MaxTokens {
		failf(l.line, "the template has more than %d tokens, the limit", MaxTokens)
	}
	l.tokens = append(l.tokens, token{k, l.rest()[:n], l.at, l.line})
	l.skip(n)
}

// text emits the next n bytes, less the white space that the following
// construct removes.
func (l *lexer) text(n int, sign string, block bool) {
	end, kept := l.at+n, l.rest()[:n]
	if sign == "-" {
		kept = strings.TrimRightFunc(kept, unicode.IsSpace)
	} else if sign == "" && block && l.LstripBlocks {
		bare := strings.TrimRight(kept, " \t")
		if i := l.at + len(bare); i == 0 || l.src[i-1] == '\n' {
			kept = bare
		}
	}
	for left := len(kept); left > 0; left -= textChunk {
		l.emit(tokenText, min(left, textChunk))
	}
	l.skip(end - l.at)
}

// afterClose removes the white space that the end of a construct asks to.
func (l *lexer) afterClose(sign string, block bool) {
	if sign == "-" {
		l.skipSpace()
	} else if sign == "" && block && l.TrimBlocks && strings.HasPrefix(l.rest(), "\n") {
		l.skip(1)
	}
}

func (l *lexer) construct(opener string, width int) {
	inside := l.rest()[width:]
	switch opener {
	case "{#":
		n := strings.Index(inside, "#}")
		if n < 0 {
			failf(l.line, "this comment has no closing #}")
		}
		l.skip(width + n + 2)
		l.afterClose(signAt(inside, n-1), true)
	case "{{":
		l.emit(tokenPrintOpen, width)
		l.code("}}", tokenPrintClose)
	default:
		if m := rawOpen().FindStringSubmatch(inside); m != nil {
			l.raw(width+len(m[0]), m[1])
			return
		}
		l.emit(tokenTagOpen, width)
		l.code("%}", tokenTagClose)
	}
}

func (l *lexer) raw(width int, sign string) {
	line := l.line
	l.skip(width)
	l.afterClose(sign, false)
	rest := l.rest()
	m := rawClose().FindStringSubmatchIndex(rest)
	if m == nil {
		failf(line, "this raw block has no endraw")
	}
	l.text(m[0], rest[m[2]:m[3]], true)
	l.skip(m[1] - m[0])
	l.afterClose(rest[m[4]:m[5]], true)
}

// code emits tokens up to closer, which does not count inside braces.
func (l *lexer) code(closer string, k kind) {
	line, braces := l.line, 0
	for l.skipSpace(); l.at < len(l.src); l.skipSpace() {
		sign := signAt(l.rest(), 0)
		if (braces == 0 || k == tokenTagClose) && strings.HasPrefix(l.rest()[len(sign):], closer) {
			l.emit(k, len(sign)+len(closer))
			l.afterClose(sign, k == tokenTagClose)
			return
		}
		switch l.src[l.at] {
		case '{':
			braces++
		case '}':
			braces = max(braces-1, 0)
		}
		l.emit(l.scan())
	}
	// The parser names the first token that is out of place, which is nearer the slip.
	l.tokens = append(l.tokens, token{tokenEOF, "", l.at, line})
}

// scan measures the token that starts here.
func (l *lexer) scan() (kind, int) {
	s := l.rest()
	r, _ := utf8.DecodeRuneInString(s)
	switch {
	case r == '\'' || r == '"':
		return tokenString, l.quoted()
	case '0' <= r && r <= '9':
		if l.src[l.at-1] != '.' { // a.0.1 is two lookups
			if lit := floatLit().FindString(s); lit != "" {
				return tokenFloat, len(lit)
			}
		}
		return tokenInt, len(intLit().FindString(s))
	case r == '_' || unicode.IsLetter(r):
		return tokenName, len(s) - len(strings.TrimLeftFunc(s, inName))
	}
	switch s[:min(2, len(s))] {
	case "//", "**", "==", "!=", "<=", ">=":
		return tokenOperator, 2
	}
	// What is no operator is passed on as one, for the parser to refuse.
	_, width := utf8.DecodeRuneInString(s)
	return tokenOperator, width
}

func inName(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func (l *lexer) quoted() int {
	s := l.rest()
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[0]:
			return i + 1
		}
	}
	failf(l.line, "this string has no closing quote")
	return 0
}
