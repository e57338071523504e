// Package py is the part of Python that templates see: its types, operators,
// methods and formatting, over natron's marked strings.
//
// Frozen data is thawed as it is touched, into lists and dicts that belong to
// one [Thread]. All work is charged to that thread's budget.
//
// As in text/template, a failure unwinds by panic: with a [Failure], which
// whoever starts the thread recovers.
package py

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// The budget of one render. A step is about one node of the template, or eight
// bytes of text read.
const (
	MaxSteps  = 30_000_000
	MaxMemory = 512 << 20 // bytes allocated, whether or not they are still in use
	MaxString = 64 << 20
	MaxItems  = 2_000_000
	MaxDepth  = 5_000 // of calls and expressions, or of data

	pollEvery = 1 << 14
	slotSize  = 16 // of an interface value
)

// ErrLimit is wrapped by the error of a thread that ran past its budget.
var ErrLimit = errors.New("limit reached")

// Failure is the panic that ends a thread.
type Failure struct{ Err error }

// Failf ends the thread with an error. Pass text as a value.String, which masks
// its secrets.
func Failf(format string, args ...any) { panic(Failure{fmt.Errorf(format, args...)}) }

// Limitf ends the thread for running past a limit.
func Limitf(format string, args ...any) {
	Failf("%w: %s", ErrLimit, fmt.Sprintf(format, args...))
}

// Must returns v, or ends the thread with err.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(Failure{err})
	}
	return v
}

// Thread is one render's budget and clock. It is not safe for concurrent use.
type Thread struct {
	Context context.Context
	// Now may be nil.
	Now func() time.Time

	steps, nextPoll int
	memory, depth   int
}

// Step charges n steps.
func (t *Thread) Step(n int) {
	if t.steps += n; t.steps > t.nextPoll {
		t.Poll()
	}
}

// Poll ends the thread if it is out of steps or its context is done.
func (t *Thread) Poll() {
	if t.steps > MaxSteps {
		Limitf("the template takes more than %d steps", MaxSteps)
	}
	if t.Context.Err() != nil {
		Failf("%w", context.Cause(t.Context))
	}
	t.nextPoll = min(t.steps+pollEvery, MaxSteps)
}

// Alloc charges n bytes of memory, and the time that it takes to fill them.
func (t *Thread) Alloc(n int) {
	if t.memory += n; t.memory > MaxMemory {
		Limitf("the template allocates more than %d MiB of memory", MaxMemory>>20)
	}
	t.Step(1 + n/64)
}

// Enter goes one level deeper, until [Thread.Leave].
func (t *Thread) Enter() {
	if t.depth++; t.depth > MaxDepth {
		Limitf("expressions, calls or data nest more than %d deep; does something contain or call itself?", MaxDepth)
	}
	t.Step(1)
}

// Leave undoes [Thread.Enter].
func (t *Thread) Leave() { t.depth-- }

// Depth returns how many levels have been entered.
func (t *Thread) Depth() int { return t.depth }

// Unwind goes back to a depth, for a thread that goes on after a [Failure].
func (t *Thread) Unwind(depth int) { t.depth = depth }

// CheckString refuses a string of n bytes if that is too long.
func CheckString(n int) {
	if n > MaxString {
		Limitf("a string or the output is larger than %d MiB", MaxString>>20)
	}
}

// CheckItems refuses a list of n items if that is too long.
func CheckItems(n int) {
	if n > MaxItems {
		Limitf("a list or a map has more than %d items", MaxItems)
	}
}

// Times returns a*b, or a number past every limit in place of an overflow.
func Times(a, b int) int {
	const huge = 1 << 30
	if a <= 0 || b <= 0 {
		return 0
	}
	if a > huge/b {
		return huge
	}
	return a * b
}
