package regex

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner reads a pattern or a replacement.
type scanner struct {
	rest     string
	encoding encoding
}

func (s *scanner) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) next() rune {
	if s.rest == "" {
		failf("it ends in the middle of an escape or a set")
	}
	r, width := s.encoding.first(s.rest)
	s.rest = s.rest[width:]
	return r
}

func (s *scanner) upTo(closer string) string {
	text, rest, found := strings.Cut(s.rest, closer)
	if !found {
		failf("a %s is missing", closer)
	}
	s.rest = rest
	return text
}

// span reads up to most of the characters in set.
func (s *scanner) span(set string, most int) string {
	head := s.rest[:min(most, len(s.rest))]
	n := len(head) - len(strings.TrimLeft(head, set))
	s.rest = s.rest[n:]
	return head[:n]
}

const (
	octal   = "01234567"
	decimal = octal + "89"
)

func (s *scanner) number(otherwise int) int {
	n, err := strconv.Atoi(s.span(decimal, 9))
	if err != nil {
		return otherwise
	}
	return n
}

// class reads the letter of \d, \s, \w or their opposites.
func (s *scanner) class() (string, bool) {
	letter := s.span("dDsSwW", 1)
	return letter, letter != ""
}

// groupNumber reads the digits of \1 to \99. Others are octal.
func (s *scanner) groupNumber() (int, bool) {
	if ahead := *s; strings.HasPrefix(s.rest, "0") || len(ahead.span(octal, 3)) == 3 {
		return 0, false
	}
	n, err := strconv.Atoi(s.span(decimal, 2))
	return n, err == nil
}

// escaped reads the character that a backslash has begun.
func (s *scanner) escaped() rune {
	if n, err := strconv.ParseUint(s.span(octal, 3), 8, 8); err == nil {
		return rune(n)
	}
	r := s.next()
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i])
	}
	if i := strings.IndexRune("xuU", r); i >= 0 {
		digits := s.span(decimal+"abcdefABCDEF", 2<<i)
		if n, err := strconv.ParseUint(digits, 16, 21); err == nil && len(digits) == 2<<i {
			return rune(n)
		}
	}
	if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		failf("it has an escape that Python does not know")
	}
	return r
}

// Piece is literal text in a replacement, or a group.
type Piece struct {
	text  string
	group int // -1 for text
}

// Literal returns the piece's text, unless it is a group.
func (p Piece) Literal() (string, bool) { return p.text, p.group < 0 }

// Expand returns what the piece stands for in a match of text.
func (p Piece) Expand(text string, match []int) string {
	if p.group < 0 || match[2*p.group] < 0 {
		return p.text
	}
	return text[match[2*p.group]:match[2*p.group+1]]
}

// ParseReplacement reads the second argument of Python's re.sub.
func (re *Regexp) ParseReplacement(replacement string) (pieces []Piece, err error) {
	defer catch(&err)
	for s := (scanner{replacement, re.encoding}); s.rest != ""; {
		re.budget.Alloc(instSize)
		if !s.take(`\`) {
			text, _, _ := strings.Cut(s.rest, `\`)
			pieces, s.rest = append(pieces, Piece{text, -1}), s.rest[len(text):]
			continue
		}
		group, isGroup := s.groupNumber()
		if !isGroup && s.take("g<") {
			group, isGroup = groupCalled(s.upTo(">"), re.names), true
		}
		switch r, _ := utf8.DecodeRuneInString(s.rest); {
		case isGroup:
			checkGroup(group, re.groups)
			pieces = append(pieces, Piece{group: group})
		case s.rest == "" || r == '\\' || r <= unicode.MaxASCII && isWord(r) && r != '_':
			pieces = append(pieces, Piece{s.encoding.spell(s.escaped()), -1})
		default: // before punctuation, the backslash stays
			pieces = append(pieces, Piece{`\`, -1})
		}
	}
	return pieces, nil
}
