// Package glob matches text as Python's fnmatch does: * is any run of
// characters, slashes included, ? is any one, [abc], [a-c] and [!abc] are sets,
// and nothing is escaped. Every pattern is valid.
//
// A match never backtracks past a star, so for a given pattern its time is
// linear in the text.
package glob

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Meta lists the characters that can make a pattern more than literal text.
const Meta = "*?["

// Pattern is a compiled pattern. The zero Pattern matches only empty text.
type Pattern struct {
	head chunk   // before the first star
	rest []chunk // after each star
}

// chunk is a stretch of a pattern without stars.
type chunk []atom

// atom is literal text or, without any, one character out of a set.
type atom struct {
	text string
	set  set
}

// HasMeta reports whether s holds a character of [Meta].
func HasMeta(s string) bool { return strings.ContainsAny(s, Meta) }

// Match reports whether the whole of s matches pattern.
func Match(pattern, s string) bool {
	if !HasMeta(pattern) {
		return pattern == s
	}
	return Compile(pattern).Match(s)
}

// Escape returns a pattern that matches exactly s.
func Escape(s string) string {
	if !HasMeta(s) {
		return s
	}
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(s)
}

// Compile prepares a pattern for repeated use.
func Compile(pattern string) Pattern {
	chunks := []chunk{nil}
	lastClose := strings.LastIndexByte(pattern, ']')
	start := 0 // of the literal text not yet added
	for i := 0; i <= len(pattern); {
		width := metaWidth(pattern, i, lastClose)
		if width == 0 && i < len(pattern) {
			i++
			continue
		}
		last := &chunks[len(chunks)-1]
		if start < i {
			*last = append(*last, atom{text: pattern[start:i]})
		}
		switch meta := pattern[i : i+width]; meta {
		case "":
			i++
		case "*":
			chunks = append(chunks, nil)
		case "?":
			*last = append(*last, atom{set: set{negated: true}})
		default:
			*last = append(*last, atom{set: parseSet(meta[1 : width-1])})
		}
		i += width
		start = i
	}
	return Pattern{chunks[0], chunks[1:]}
}

// metaWidth returns the length of the wildcard or set at pattern[i], or 0.
func metaWidth(pattern string, i, lastClose int) int {
	switch {
	case i == len(pattern):
		return 0
	case pattern[i] == '*' || pattern[i] == '?':
		return 1
	case pattern[i] != '[':
		return 0
	}
	// A set's first member may be a closing bracket.
	from := i + 2
	if strings.HasPrefix(pattern[i:], "[!") {
		from++
	}
	if from > lastClose {
		return 0
	}
	return from + strings.IndexByte(pattern[from:], ']') + 1 - i
}

// Prefix returns the text that every match starts with, and whether that text
// is the only match.
func (p Pattern) Prefix() (literal string, whole bool) {
	if len(p.head) > 0 {
		literal = p.head[0].text
	}
	return literal, len(p.rest) == 0 && (len(p.head) == 0 || len(p.head) == 1 && literal != "")
}

// Match reports whether the whole of s matches.
func (p Pattern) Match(s string) bool {
	s, ok := p.head.cutPrefix(s)
	if !ok || len(p.rest) == 0 {
		return ok && s == ""
	}
	last := len(p.rest) - 1
	s, ok = p.rest[last].cutSuffix(s)
	// Between stars, the earliest match leaves the most for what follows.
	for i := 0; ok && i < last; i++ {
		s, ok = p.rest[i].after(s)
	}
	return ok
}

func (c chunk) cutPrefix(s string) (string, bool) {
	for _, a := range c {
		var ok bool
		if a.text != "" {
			s, ok = strings.CutPrefix(s, a.text)
		} else {
			r, width := utf8.DecodeRuneInString(s)
			s, ok = s[width:], width > 0 && a.set.has(r)
		}
		if !ok {
			return "", false
		}
	}
	return s, true
}

func (c chunk) cutSuffix(s string) (string, bool) {
	for _, a := range slices.Backward(c) {
		var ok bool
		if a.text != "" {
			s, ok = strings.CutSuffix(s, a.text)
		} else {
			r, width := utf8.DecodeLastRuneInString(s)
			s, ok = s[:len(s)-width], width > 0 && a.set.has(r)
		}
		if !ok {
			return "", false
		}
	}
	return s, true
}

// after returns what follows the first match of c in s.
func (c chunk) after(s string) (string, bool) {
	for {
		if len(c) > 0 {
			i := strings.Index(s, c[0].text)
			if i < 0 {
				return "", false
			}
			s = s[i:]
		}
		if rest, ok := c.cutPrefix(s); ok || s == "" {
			return rest, ok
		}
		_, width := utf8.DecodeRuneInString(s)
		s = s[width:]
	}
}

type set struct {
	negated bool
	ranges  [][2]rune
}

func parseSet(members string) set {
	var s set
	members, s.negated = strings.CutPrefix(members, "!")
	for runes := []rune(members); len(runes) > 0; {
		last := 0
		if len(runes) > 2 && runes[1] == '-' {
			last = 2
		}
		s.ranges = append(s.ranges, [2]rune{runes[0], runes[last]})
		runes = runes[last+1:]
	}
	return s
}

func (s set) has(r rune) bool {
	for _, span := range s.ranges {
		if span[0] <= r && r <= span[1] {
			return !s.negated
		}
	}
	return s.negated
}
