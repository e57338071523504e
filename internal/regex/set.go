package regex

import (
	"strings"
	"unicode"
)

// charSet is what one character may be.
type charSet struct {
	ranges  [][2]rune
	classes string // letters, as in \d
	negated bool
	flags   Flags
}

func (s *charSet) add(low, high rune) { s.ranges = append(s.ranges, [2]rune{low, high}) }

// set reads what follows a [.
func (p *parser) set() *charSet {
	s := &charSet{negated: p.take("^"), flags: p.flags}
	for first := true; first || !p.take("]"); first = false {
		low, ok := p.member(s)
		high := low
		if !strings.HasPrefix(p.rest, "-]") && p.take("-") {
			var isChar bool
			if high, isChar = p.member(s); !ok || !isChar || high < low {
				failf("a range in a set runs backward, or from or to a class")
			}
		}
		if ok {
			s.add(low, high)
		}
	}
	return s
}

// member reads a character of a set. If it finds a class instead, it adds that.
func (p *parser) member(s *charSet) (r rune, isChar bool) {
	if !p.take(`\`) {
		return p.next(), true
	}
	if class, ok := p.class(); ok {
		s.classes += class
		return 0, false
	}
	return p.escaped(), true
}

// cost is the work of one test, in the units of one instruction.
func (s *charSet) cost() int { return 1 + len(s.ranges)/4 + len(s.classes) + 4*int(s.flags&IgnoreCase) }

func (s *charSet) has(r rune) bool {
	found := s.lists(r)
	if !found && s.flags&IgnoreCase != 0 && s.flags.knows(r) {
		found = s.lists(unicode.ToLower(r)) || s.lists(unicode.ToUpper(r))
	}
	for i := 0; !found && i < len(s.classes); i++ {
		const upperToLower = 'a' - 'A'
		letter := s.classes[i]
		found = inClass(letter|upperToLower, r, s.flags) == (letter >= 'a')
	}
	return found != s.negated
}

func (s *charSet) lists(r rune) bool {
	for _, span := range s.ranges {
		if span[0] <= r && r <= span[1] {
			return true
		}
	}
	return false
}

// onlyByte returns the one character in the set, if it has no other and that is ASCII.
func (s *charSet) onlyByte() (byte, bool) {
	if len(s.ranges) != 1 || s.classes != "" || s.negated || s.flags&IgnoreCase != 0 {
		return 0, false
	}
	low, high := s.ranges[0][0], s.ranges[0][1]
	return byte(low), low == high && low <= unicode.MaxASCII
}

// knows reports whether r has a case and classes under these flags.
func (f Flags) knows(r rune) bool { return r <= unicode.MaxASCII || f&(asciiOnly|Bytes) == 0 }

func inClass(letter byte, r rune, flags Flags) bool {
	switch {
	case !flags.knows(r):
		return false
	case letter == 'd':
		return unicode.IsDigit(r)
	case letter == 's':
		return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f'
	}
	return isWord(r)
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }
