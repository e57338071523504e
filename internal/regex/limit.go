package regex

import (
	"errors"
	"slices"
)

// ErrLimit is the error of a pattern that has used up its allowance.
var ErrLimit = errors.New("the pattern takes too much work to match")

// allowance is a [Budget] for callers that have none of their own.
type allowance struct{ steps, bytes int }

const (
	allowedBytes   = 256 << 20
	stepsToCompile = 10_000_000
)

func (a *allowance) Step(n int) {
	if a.steps -= n; a.steps < 0 {
		panic(failure{ErrLimit})
	}
}

func (a *allowance) Alloc(bytes int) {
	if a.bytes -= bytes; a.bytes < 0 {
		panic(failure{ErrLimit})
	}
}

// Shared is a pattern that gets a fresh budget for each use. It is safe for concurrent use.
type Shared struct{ re *Regexp }

// CompileShared is [Compile] for a caller without a budget.
func CompileShared(pattern string, flags Flags) (Shared, error) {
	re, err := Compile(&allowance{stepsToCompile, allowedBytes}, pattern, flags)
	return Shared{re}, err
}

// Use calls f with the pattern, and stops it with [ErrLimit] after that many
// steps. About 25 million take a second.
func (s Shared) Use(steps int, f func(*Regexp) error) (err error) {
	defer catch(&err)
	re := *s.re
	re.budget, re.slots = &allowance{steps, allowedBytes}, slices.Clone(re.slots)
	return f(&re)
}
