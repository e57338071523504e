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
	"strings"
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
	DotAll
	Verbose
	asciiOnly
	// Bytes reads the pattern and the text a byte at a time, so that any encoding
	// will do. Only ASCII then has case and classes.
	Bytes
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

// failure is the panic that abandons a pattern, a replacement or a match.
type failure struct{ error }

func failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

// Compile reads a pattern. Its errors do not quote the pattern.
func Compile(budget Budget, pattern string, flags Flags) (re *Regexp, err error) {
	defer catch(&err)
	budget.Step(8 + 2*len(pattern))
	p := parser{scanner: scanner{pattern, encoding(flags&Bytes != 0)}, budget: budget, flags: flags, groups: 1, names: map[string]int{}}
	code := p.alternatives()
	if p.rest != "" {
		failf("a ) has no (")
	}
	re = &Regexp{program: append(code.insts, inst{op: opMatch}), groups: p.groups, names: p.names}
	re.machine = machine{budget: budget, encoding: p.encoding, slots: make([]int, 2*p.groups+p.scratch), scratch: 2 * p.groups}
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
		if start = re.skip(start, last); start < 0 {
			break
		}
		if end := re.run(re.program, 0, start); end >= 0 {
			re.slots[0], re.slots[1] = start, end
			re.settle()
			return slices.Clone(re.slots[:2*re.groups])
		}
		_, width := re.encoding.first(text[start:])
		start += max(width, 1)
	}
	re.settle()
	return nil
}

// skip returns the first start up to last that the pattern's first character
// does not rule out, or -1.
func (re *Regexp) skip(start, last int) int {
	head := &re.program[0]
	if head.op != opChar {
		return start
	}
	b, ok := head.set.onlyByte()
	if !ok {
		return start
	}
	ahead := re.text[start:min(last+1, len(re.text))]
	i := strings.IndexByte(ahead, b)
	if i < 0 {
		re.spend(len(ahead) / 8)
		return -1
	}
	re.spend(i / 8)
	return start + i
}
