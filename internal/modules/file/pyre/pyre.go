// Package pyre searches and replaces in a file's bytes as Python's re does.
//
// Outside text is only ever literal, in a pattern and in a replacement.
package pyre

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/dlclark/regexp2/syntax"

	"github.com/natron/natron/value"
)

// patience bounds a search or a whole replacement, as matching may backtrack.
const patience = 5 * time.Second

var errSlow = fmt.Errorf("the pattern took more than %s to match", patience)

// Flags are those of re, with its numbers.
type Flags int

// The flags that make a difference to bytes.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Verbose    Flags = 64
)

// ParseFlags reads numbers, and names such as IGNORECASE.
func ParseFlags(names []string) (Flags, error) {
	var flags Flags
	for _, name := range names {
		switch strings.ToUpper(name) {
		case "I", "IGNORECASE":
			flags |= IgnoreCase
		case "M", "MULTILINE":
			flags |= Multiline
		case "S", "DOTALL":
			flags |= DotAll
		case "X", "VERBOSE":
			flags |= Verbose
		case "A", "ASCII", "L", "LOCALE":
		default:
			n, err := strconv.Atoi(name)
			if err != nil {
				return 0, fmt.Errorf("unknown flag %q; use IGNORECASE, MULTILINE, DOTALL or VERBOSE", name)
			}
			flags |= Flags(n)
		}
	}
	return flags, nil
}

func (f Flags) options() regexp2.RegexOptions {
	options := regexp2.RegexOptions(regexp2.RE2) // for ASCII classes and lenient escapes
	for flag, option := range map[Flags]regexp2.RegexOptions{
		IgnoreCase: regexp2.IgnoreCase, Multiline: regexp2.Multiline, DotAll: regexp2.Singleline, Verbose: regexp2.IgnorePatternWhitespace,
	} {
		if f&flag != 0 {
			options |= option
		}
	}
	return options
}

// Pattern is a compiled pattern.
type Pattern struct {
	re     *regexp2.Regexp
	groups int
	names  map[string]int
}

// Compile prepares a pattern. A dot in outside text is a dot, and any other
// operator in it is refused unless it is escaped.
func Compile(pattern value.String, flags Flags) (*Pattern, error) {
	text, err := disarm(pattern)
	if err != nil {
		return nil, err
	}
	t := translator{rest: text, verbose: flags&Verbose != 0, names: map[string]int{}}
	re, err := regexp2.Compile(t.translate(), flags.options())
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf(string(fault.Code), fault.Args...) // without the translated pattern
	}
	if err != nil {
		return nil, fmt.Errorf("pattern `%s`: %w", pattern, err)
	}
	re.MatchTimeout = patience
	return &Pattern{re, t.groups, t.names}, nil
}

// Search reports whether the pattern matches anywhere in text.
func (p *Pattern) Search(text string) (bool, error) {
	m, err := p.first(text)
	return m != nil, err
}

// Match reports whether the pattern matches at the start of text.
func (p *Pattern) Match(text string) (bool, error) {
	m, err := p.first(text)
	return m != nil && m.Index == 0, err
}

func (p *Pattern) first(text string) (*regexp2.Match, error) {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = widen(text[i])
	}
	m, err := p.re.FindRunesMatch(runes)
	if err != nil {
		return nil, errSlow // regexp2's own error quotes all of the text
	}
	return m, nil
}

// widen makes one rune of each byte, so that positions are offsets and any
// encoding survives. Bytes beyond ASCII become runes without case or class.
func widen(b byte) rune {
	if b < 0x80 {
		return rune(b)
	}
	return 0xE000 + rune(b)
}

// Replace replaces the first count matches, or all if count is 0, and returns how many it did.
func (p *Pattern) Replace(text string, with Replacement, count, maxSize int) (result value.String, n int, err error) {
	m, err := p.first(text)
	if err != nil {
		return result, 0, err
	}
	var b value.StringBuilder
	done, deadline := 0, time.Now().Add(patience)
	for m != nil {
		b.AddText(text[done:m.Index], 0)
		with.expand(&b, text, m)
		if b.Len() > maxSize {
			return result, 0, fmt.Errorf("the result would be larger than %d MiB", maxSize>>20)
		}
		done = m.Index + m.Length
		if n++; n == count {
			break
		}
		if m, err = p.re.FindNextMatch(m); err != nil || time.Now().After(deadline) {
			return result, 0, errSlow
		}
	}
	b.AddText(text[done:], 0)
	return b.Build(), n, nil
}
