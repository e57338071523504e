package beacons

import "github.com/natron/natron/internal/regex"

// matchSteps bounds the work of one match, to about 40 ms.
const matchSteps = 1_000_000

// pattern is a regular expression as Python reads it.
type pattern struct{ regex.Shared }

func compile(source string) (pattern, error) {
	shared, err := regex.CompileShared(source, 0)
	return pattern{shared}, err
}

// find looks for the pattern with [regex.Regexp.Match] or [regex.Regexp.Search].
func (p pattern) find(how func(*regex.Regexp, string) []int, text string) (found bool, err error) {
	err = p.Use(matchSteps, func(re *regex.Regexp) error {
		found = how(re, text) != nil
		return nil
	})
	return found, err
}
