package target

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// backtrackLimit is how long a pattern with look-around or back-references may
// work on one text, after which it has not matched.
const backtrackLimit = 100 * time.Millisecond

// compileRegexp compiles a pattern that must match at the start of the text.
func compileRegexp(pattern value.String, flags string) (func(string) bool, error) {
	text, err := literalOutside(pattern)
	if err != nil {
		return nil, err
	}
	if re, err := regexp.Compile(flags + text); err == nil {
		return func(s string) bool {
			at := re.FindStringIndex(s)
			return at != nil && at[0] == 0
		}, nil
	}
	re, err := regexp2.Compile(flags+text, regexp2.RE2)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
	}
	re.MatchTimeout = backtrackLimit
	return func(s string) bool {
		found, _ := re.FindStringMatch(s)
		return found != nil && found.Index == 0
	}, nil
}

// escaped is punctuation after a backslash, as the regex_escape filter writes it.
var escaped = regexp.MustCompile(`\\[[:punct:] ]`)

// literalOutside returns a pattern in which outside text stands for itself.
// Host names have dots, so those are quoted; other syntax is refused.
func literalOutside(pattern value.String) (string, error) {
	var b strings.Builder
	for text, marks := range pattern.Stretches() {
		if marks&value.Outside == 0 {
			b.WriteString(text)
			continue
		}
		if strings.ContainsAny(escaped.ReplaceAllString(text, ""), `\+*?()|[]{}^$`) {
			return "", guard.Refuse(pattern, "would bring an operator into a regular expression")
		}
		b.WriteString(regexp.QuoteMeta(escaped.ReplaceAllStringFunc(text, func(pair string) string { return pair[1:] })))
	}
	return b.String(), nil
}
