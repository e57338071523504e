package builtin

import (
	"strconv"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

func (l *Library) addSelectionFilters() {
	l.filters.add("map", "* **", l.mapItems)
	for _, name := range []string{"select", "reject", "selectattr", "rejectattr"} {
		l.filters.add(name, "* **", l.selectItems)
	}
	l.filters.add("attr", "name", func(c *py.Call) py.Value {
		if v, ok := c.Attr(c.Self, c.String(0)); ok {
			return v
		}
		return py.Missing(py.TypeName(c.Self) + " has no attribute " + c.Show(c.Arg(0)))
	})
	l.filters.add("method_call", "* **", methodCall)
}

func identity(v py.Value) py.Value { return v }

// getter returns a function that follows the dotted path in argument i, if that was given.
func getter(c *py.Call, i int) func(py.Value) py.Value { return follow(c, c.ArgOr(i, nil), nil) }

// follow returns a function that follows a dotted path, with a default unless that is None.
func follow(c *py.Call, path, otherwise py.Value) func(py.Value) py.Value {
	if path == nil {
		return identity
	}
	steps := []py.Value{path}
	if s, ok := py.AsString(path); ok {
		c.Step(s.Len())
		steps = c.Split(s, ".", -1, false)
		for i, step := range steps {
			if n, err := strconv.ParseUint(step.(value.String).Text(), 10, 31); err == nil {
				steps[i] = value.Int(n)
			}
		}
	}
	return func(v py.Value) py.Value {
		for _, step := range steps {
			c.Step(2)
			next, ok := c.Item(v, step)
			switch {
			case ok:
				v = next
			case otherwise != nil:
				v = otherwise
			default:
				v = c.Lacks("an item", v, step)
			}
		}
		return v
	}
}

// lazily returns the items that keep lets through, as it changes them. As in
// Jinja, whatever is false has no items.
func lazily(c *py.Call, keep func(py.Value) (py.Value, bool)) *py.Iterator {
	c.Alloc(256)
	return &py.Iterator{Items: func(yield func(py.Value) bool) {
		if !py.Truth(c.Self) {
			return
		}
		for item := range c.Iterate(c.Self) {
			if v, ok := keep(item); ok && !yield(v) {
				return
			}
		}
	}}
}

func (l *Library) mapItems(c *py.Call) py.Value {
	var change func(py.Value) py.Value
	if len(c.Args) > 0 {
		change = l.named(c, 0, false)
	} else {
		path, ok := keyword(c, "attribute")
		if !ok {
			c.Failf("needs the name of a filter, or attribute=")
		}
		otherwise, _ := keyword(c, "default")
		noKeywords(c)
		change = follow(c, path, otherwise)
	}
	return lazily(c, func(item py.Value) (py.Value, bool) { return change(item), true })
}

func (l *Library) selectItems(c *py.Call) py.Value {
	get, test, i := identity, identity, 0
	if strings.HasSuffix(c.Name, "attr") {
		get, i = follow(c, c.Arg(0), nil), 1
	}
	if c.Has(i) {
		test = l.named(c, i, true)
	}
	wanted := strings.HasPrefix(c.Name, "select")
	return lazily(c, func(item py.Value) (py.Value, bool) { return item, py.Truth(test(get(item))) == wanted })
}

func methodCall(c *py.Call) py.Value {
	method, ok := c.Attr(c.Self, c.String(0))
	if !ok {
		return nil
	}
	c.Args = c.Args[1:]
	return c.Apply(method)
}
