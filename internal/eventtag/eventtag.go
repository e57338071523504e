// Package eventtag says what an event's tag may be, and spells those that start a rule by name.
package eventtag

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLength is in bytes.
const maxLength = 1024

// An event from one of these sources starts the one rule that its tag names. No
// sender can choose an event's source, so none can start a rule by such a tag.
const (
	FromClock = "cron"
	FromHand  = "trigger"
)

// Start returns the tag of an event from the clock or by hand for a rule.
func Start(source, rule string) string { return "natron/" + source + "/" + rule }

// Check says why an event cannot have this tag, or returns nil.
func Check(tag string) error {
	switch {
	case tag == "":
		return errors.New("the tag is empty")
	case len(tag) > maxLength:
		return fmt.Errorf("the tag has %d bytes, and the limit is %d", len(tag), maxLength)
	case !utf8.ValidString(tag) || strings.ContainsFunc(tag, unicode.IsControl):
		return fmt.Errorf("the tag %q is not printable UTF-8", tag)
	}
	return nil
}
