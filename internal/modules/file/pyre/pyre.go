// Package pyre searches and replaces in a file's bytes as Python's re does.
//
// Outside text is only ever literal, in a pattern and in a replacement.
package pyre

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/value"
)

// maxSteps bounds a search or a whole replacement to some seconds, as matching may backtrack.
const maxSteps = 100_000_000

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

func (f Flags) options() regex.Flags {
	options := regex.Bytes
	for flag, option := range map[Flags]regex.Flags{
		IgnoreCase: regex.IgnoreCase, Multiline: regex.Multiline, DotAll: regex.DotAll, Verbose: regex.Verbose,
	} {
		if f&flag != 0 {
			options |= option
		}
	}
	return options
}

// Pattern is a compiled pattern.
type Pattern struct{ shared regex.Shared }

// Compile prepares a pattern. A dot in outside text is a dot, and any other
// operator in it is refused unless it is escaped.
func Compile(pattern value.String, flags Flags) (*Pattern, error) {
	text, err := disarm(pattern)
	if err != nil {
		return nil, err
	}
	shared, err := regex.CompileShared(text, flags.options())
	if err != nil {
		return nil, fmt.Errorf("pattern `%s`: %w", pattern, err)
	}
	return &Pattern{shared}, nil
}

var escapedMark = lazy.Regexp(`^\\[^0-9A-Za-z]`)

// disarm spells each byte of outside text as an escape, which is literal wherever it stands.
func disarm(pattern value.String) (string, error) {
	var b strings.Builder
	for text, m := range pattern.Stretches() {
		if m&value.Outside == 0 {
			b.WriteString(text)
			continue
		}
		for i := 0; i < len(text); i++ {
			if escapedMark().MatchString(text[i:]) {
				i++
			} else if strings.IndexByte(`\^$*+?()[]{}|`, text[i]) >= 0 {
				return "", guard.Refuse(pattern, "would bring an operator into a regular expression, unless `| regex_escape` made it literal")
			}
			fmt.Fprintf(&b, `\x%02x`, text[i])
		}
	}
	return b.String(), nil
}

// Search reports whether the pattern matches anywhere in text.
func (p *Pattern) Search(text string) (bool, error) { return p.finds((*regex.Regexp).Search, text) }

// Match reports whether the pattern matches at the start of text.
func (p *Pattern) Match(text string) (bool, error) { return p.finds((*regex.Regexp).Match, text) }

func (p *Pattern) finds(find func(*regex.Regexp, string) []int, text string) (found bool, err error) {
	err = p.shared.Use(maxSteps, func(re *regex.Regexp) error {
		found = find(re, text) != nil
		return nil
	})
	return found, err
}
