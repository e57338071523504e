// Package regex matches Python's regular expressions, look-around and
// back-references included, and charges all its work to a budget.
//
// Package regexp lacks that syntax, and the backtracking libraries can only
// time out, which would make a template's result depend on the machine's load.
package regex

import (
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"
)

// Budget is told of work as it is done, and stops it by panicking.
type Budget interface {
	Step(n int)
	Alloc(bytes int)
}

// Flags change the meaning of a pattern, as (?imsxa) does.
type Flags uint8

// The flags.
const (
	IgnoreCase Flags = 1 << iota
	Multiline
	dotAll
	verbose
	asciiOnly
)

// Regexp is a compiled pattern. It is not safe for concurrent use.
//
// A match is the start and end offsets of the whole and then of each group,
// with -1 for a group that took no part.
type Regexp struct {
	program []inst
	groups  int // the whole counts as one
	names   map[string]int
	machine
}

// syntaxError is the panic that abandons a pattern or a replacement.
type syntaxError struct{ error }

func failf(format string, args ...any) { panic(syntaxError{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case syntaxError:
		*err = failure.error
	default:
		panic(failure)
	}
}

// Compile reads a pattern. Its errors do not quote the pattern.
func Compile(budget Budget, pattern string, flags Flags) (re *Regexp, err error) {
	defer catch(&err)
	budget.Step(8 + 2*len(pattern))
	p := parser{scanner: scanner{pattern}, budget: budget, flags: flags, groups: 1, names: map[string]int{}}
	code := p.alternatives()
	if p.rest != "" {
		failf("a ) has no (")
	}
	re = &Regexp{program: append(code.insts, inst{op: opMatch}), groups: p.groups, names: p.names}
	re.machine = machine{budget: budget, slots: make([]int, 2*p.groups+p.scratch), scratch: 2 * p.groups}
	return re, nil
}

// Match returns the match at the start of text, or nil.
func (re *Regexp) Match(text string) []int { return re.find(text, 0, 0, false) }

// Search returns the first match in text, or nil.
func (re *Regexp) Search(text string) []int { return re.find(text, 0, len(text), false) }

// All iterates over the matches that do not overlap.
func (re *Regexp) All(text string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for m := re.Search(text); m != nil && yield(m); {
			m = re.find(text, m[1], len(text), m[0] == m[1])
		}
	}
}

// find tries each start from first to last. With advance, an empty match at first does not count.
func (re *Regexp) find(text string, first, last int, advance bool) []int {
	re.text, re.stack, re.notAt = text, re.stack[:0], -1
	if advance {
		re.notAt = first
	}
	re.budget.Step(1 + len(re.slots)/8)
	for i := range re.slots {
		re.slots[i] = -1
	}
	for start := first; start <= last; {
		if end := re.run(re.program, 0, start); end >= 0 {
			re.slots[0], re.slots[1] = start, end
			re.settle()
			return slices.Clone(re.slots[:2*re.groups])
		}
		_, width := utf8.DecodeRuneInString(text[start:])
		start += max(width, 1)
	}
	re.settle()
	return nil
}
