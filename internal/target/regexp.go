package target

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/value"
)

// matchSteps is how much work a pattern may do on one text, after which it has not matched.
const matchSteps = 1_000_000

// compileRegexp compiles a pattern that must match at the start of the text.
func compileRegexp(pattern value.String, flags string) (func(string) bool, error) {
	text, err := literalOutside(pattern)
	if err != nil {
		return nil, err
	}
	shared, err := regex.CompileShared(flags+text, 0)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
	}
	return func(s string) (found bool) {
		err := shared.Use(matchSteps, func(re *regex.Regexp) error {
			found = re.Match(s) != nil
			return nil
		})
		return err == nil && found
	}, nil
}

// escaped is punctuation after a backslash, as the regex_escape filter writes it.
var escaped = lazy.Regexp(`\\[[:punct:] ]`)

// literalOutside returns a pattern in which outside text stands for itself.
// Host names have dots, so those are quoted; other syntax is refused.
func literalOutside(pattern value.String) (string, error) {
	var b strings.Builder
	for text, marks := range pattern.Stretches() {
		if marks&value.Outside == 0 {
			b.WriteString(text)
			continue
		}
		if strings.ContainsAny(escaped().ReplaceAllString(text, ""), `\+*?()|[]{}^$`) {
			return "", guard.Refuse(pattern, "would bring an operator into a regular expression")
		}
		b.WriteString(regexp.QuoteMeta(escaped().ReplaceAllStringFunc(text, func(pair string) string { return pair[1:] })))
	}
	return b.String(), nil
}
