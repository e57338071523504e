package jinja

import (
	"math"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// loop is a running for loop, and its "loop" variable.
//
// As in Jinja, the loop's test sees each item as late as it can, so that it may
// depend on what the body did with the items before.
type loop struct {
	r       *renderer
	setting setting
	outer   *frame
	stmt    *syntax.For
	depth   int

	source py.Sequence
	tested int        // items of source that the test has seen
	passed []py.Value // those that passed
	index  int
	// last is what loop.changed was last called with.
	last *py.Tuple
}

func (r *renderer) loop(f *frame, s *syntax.For, over py.Value, depth int) {
	r.Alloc(256)
	l := &loop{r: r, setting: r.setting, outer: f, stmt: s, depth: depth, source: r.Sequence(over)}
	inner := &frame{parent: f}
	for ; l.has(l.index); l.index++ {
		r.line = s.Line()
		r.Step(2)
		inner.reset()
		r.assign(inner, s.Target, l.at(l.index))
		r.bind(inner, "loop", l)
		r.exec(inner, s.Body)
		jump := r.jump
		if r.jump = nil; jump != nil && jump.Break {
			return
		}
	}
	if l.index == 0 {
		r.exec(inner, s.Else)
	}
}

// has reports whether the loop has an item i.
func (l *loop) has(i int) bool {
	if l.stmt.Test == nil {
		return i < l.source.Len()
	}
	for len(l.passed) <= i && l.tested < l.source.Len() {
		item, f := l.source.At(l.tested), &frame{parent: l.outer}
		l.tested++
		l.r.within(l.setting, func() {
			l.r.assign(f, l.stmt.Target, item)
			if l.r.truth(l.r.eval(f, l.stmt.Test)) {
				l.passed = l.r.Append(l.passed, item)
			}
		})
	}
	return i < len(l.passed)
}

func (l *loop) at(i int) py.Value {
	switch {
	case i < 0 || !l.has(i):
		return py.Missing("the loop has no item before its first or after its last")
	case l.stmt.Test == nil:
		return l.source.At(i)
	}
	return l.passed[i]
}

// Len returns the number of items in the whole loop.
func (l *loop) Len() int {
	if l.stmt.Test == nil {
		return l.source.Len()
	}
	l.has(math.MaxInt)
	return len(l.passed)
}

func (l *loop) TypeName() string { return "a loop" }

func (l *loop) Attr(name value.String) (py.Value, bool) {
	switch name.Text() {
	case "index":
		return value.Int(l.index + 1), true
	case "index0":
		return value.Int(l.index), true
	case "revindex":
		return value.Int(l.Len() - l.index), true
	case "revindex0":
		return value.Int(l.Len() - l.index - 1), true
	case "first":
		return value.Bool(l.index == 0), true
	case "last":
		return value.Bool(!l.has(l.index + 1)), true
	case "length":
		return value.Int(l.Len()), true
	case "depth":
		return value.Int(l.depth + 1), true
	case "depth0":
		return value.Int(l.depth), true
	case "previtem":
		return l.at(l.index - 1), true
	case "nextitem":
		return l.at(l.index + 1), true
	case "cycle":
		return &py.Builtin{Name: "cycle", Func: py.Func{Params: "*", Run: l.cycle}}, true
	case "changed":
		return &py.Builtin{Name: "changed", Func: py.Func{Params: "*", Run: l.changed}}, true
	}
	return nil, false
}

func (l *loop) cycle(c *py.Call) py.Value { return c.Arg(l.index % max(len(c.Args), 1)) }

func (l *loop) changed(c *py.Call) py.Value {
	previous := l.last
	l.last = py.NewTuple(c.Args...)
	return value.Bool(previous == nil || !c.Equal(previous, l.last))
}

// Call runs a recursive loop over other items.
func (l *loop) Call(c *py.Call) (text py.Value) {
	if c.Name = "loop"; !l.stmt.Recursive {
		c.Failf(`only a loop marked "recursive" can be called`)
	}
	l.r.within(l.setting, func() {
		text = l.r.captureText(func() { l.r.loop(l.outer, l.stmt, c.Arg(0), l.depth+1) })
	})
	return text
}
