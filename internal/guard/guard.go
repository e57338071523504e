// Package guard says where outside text may not go: up a path, into the syntax
// of a pattern, or into the source of a template. It also keeps secrets marked
// when a program or a server repeats them.
package guard

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/value"
)

// ErrOutside is wrapped by every refusal. Its text names the way out.
var ErrOutside = errors.New("to allow it, use `| trusted` on the value, or `trust_event_text: True` on the rule")

// Refuse returns the error for outside text in s that would do what it may not.
// The deed completes the sentence: "would choose the host".
func Refuse(s value.String, deed string) error {
	return fmt.Errorf("outside text in %s %s; %w", excerpt(s), deed, ErrOutside)
}

// excerpt quotes the start of s, with its secrets masked.
func excerpt(s value.String) string {
	const limit = 80
	if shown := s.String(); len(shown) > limit {
		return fmt.Sprintf("%q...", shown[:limit])
	}
	return fmt.Sprintf("%q", s)
}

// IsOutside reports whether any stretch of s is outside text.
func IsOutside(s value.String) bool { return s.Marks()&value.Outside != 0 }

// Trusted returns the text of s, unless any of it is outside text: that is
// refused with the deed, as by [Refuse].
func Trusted(s value.String, deed string) (string, error) {
	if IsOutside(s) {
		return "", Refuse(s, deed)
	}
	return s.Text(), nil
}

// Path returns the text of a path, unless outside text brings a NUL into it or
// has a part in a ".." element. The author's own ".." is allowed.
func Path(s value.String) (string, error) {
	text := s.Text()
	if !IsOutside(s) {
		return text, nil
	}
	if _, found := find(s, "\x00"); found {
		return "", Refuse(s, "would bring a NUL byte into a path")
	}
	start := 0
	for element := range strings.SplitSeq(text, "/") {
		end := start + len(element)
		// The slashes count too: they are what makes two dots an element.
		if element == ".." && IsOutside(s.Slice(max(start-1, 0), min(end+1, len(text)))) {
			return "", Refuse(s, `would bring ".." into a path`)
		}
		start = end + 1
	}
	return text, nil
}

// Pattern returns the text of a pattern, unless outside text brings one of the
// special characters into it.
func Pattern(s value.String, special string) (string, error) {
	if c, found := find(s, special); found {
		return "", Refuse(s, fmt.Sprintf("would bring %q, which has a meaning there, into a pattern", c))
	}
	return s.Text(), nil
}

// Template refuses s as the source of a template if any of it is outside text.
func Template(s value.String) error {
	_, err := Trusted(s, "would be rendered as a template")
	return err
}

// find returns the first of chars that occurs in an outside stretch of s.
func find(s value.String, chars string) (c rune, found bool) {
	for text, m := range s.Stretches() {
		if m&value.Outside == 0 {
			continue
		}
		for _, c := range text {
			if strings.ContainsRune(chars, c) {
				return c, true
			}
		}
	}
	return 0, false
}
