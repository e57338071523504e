package builtin

import (
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

// Global returns a global function. Run is nil if there is none of that name.
func Global(name string) py.Func {
	switch name {
	case "range":
		return py.Func{Params: "start stop step", Run: newRange}
	case "dict", "odict":
		return py.Func{Params: "* **", Run: func(c *py.Call) py.Value { return c.Fill(&py.Dict{}) }}
	case "namespace":
		return py.Func{Params: "* **", Run: func(c *py.Call) py.Value { return &Namespace{c.Thread, c.Fill(&py.Dict{})} }}
	case "cycler":
		return py.Func{Params: "*", Run: func(c *py.Call) py.Value { c.Arg(0); return &cycler{items: c.Args} }}
	case "joiner":
		return py.Func{Params: "sep", Run: newJoiner}
	case "lipsum":
		return py.Func{Params: "n html min max", Run: lipsum}
	case "raise":
		return py.Func{Params: "msg", Run: raise}
	}
	return py.Func{}
}

func newRange(c *py.Call) py.Value {
	if !c.Has(1) {
		return py.NewRange(0, c.Int(0), 1)
	}
	return py.NewRange(c.Int(0), c.Int(1), c.IntOr(2, 1))
}

func raise(c *py.Call) py.Value {
	const longest = 4096
	message := c.Str(c.Arg(0)).String()
	panic(py.Failure{Err: errors.New(message[:min(len(message), longest)])})
}

// Namespace is the one kind of value whose attributes a set tag can assign.
type Namespace struct {
	thread *py.Thread
	attrs  *py.Dict
}

// TypeName implements [py.Object].
func (n *Namespace) TypeName() string { return "a namespace" }

// Attr implements [py.Object].
func (n *Namespace) Attr(name value.String) (py.Value, bool) { return n.attrs.Get(n.thread, name) }

// Set assigns an attribute.
func (n *Namespace) Set(name string, v py.Value) { n.attrs.Set(n.thread, name, v) }

type cycler struct {
	items []py.Value
	at    int
}

func (y *cycler) TypeName() string { return "a cycler" }

func (y *cycler) Attr(name value.String) (py.Value, bool) {
	switch name.Text() {
	case "current":
		return y.items[y.at], true
	case "next":
		return &py.Builtin{Name: "next", Func: py.Func{Run: y.next}}, true
	case "reset":
		return &py.Builtin{Name: "reset", Func: py.Func{Run: func(*py.Call) py.Value { y.at = 0; return nil }}}, true
	}
	return nil, false
}

func (y *cycler) next(*py.Call) py.Value {
	item := y.items[y.at]
	y.at = (y.at + 1) % len(y.items)
	return item
}

func newJoiner(c *py.Call) py.Value {
	sep := c.ArgOr(0, value.Str(", "))
	var next py.Value = value.String{}
	return &py.Builtin{Name: "joiner", Func: py.Func{Run: func(*py.Call) (text py.Value) {
		text, next = next, sep
		return text
	}}}
}

func lipsum(c *py.Call) py.Value {
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed tempor labore magna aliqua enim minim veniam")
	least := min(max(c.IntOr(2, 20), 1), py.MaxItems)
	opener, closer, between := "", ".", "\n\n"
	if c.Flag(1, true) {
		opener, closer, between = "<p>", ".</p>", "\n"
	}
	b := c.Builder()
	for i := range c.IntOr(0, 5) {
		if i > 0 {
			b.Write(between)
		}
		b.Write(opener + "Lorem")
		for range least - 1 + rand.IntN(max(c.IntOr(3, 100)-least, 1)) {
			b.Write(" " + words[rand.IntN(len(words))])
		}
		b.Write(closer)
	}
	if opener == "" {
		return b.Build()
	}
	return py.Markup{String: b.Build()}
}
