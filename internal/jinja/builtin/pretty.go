package builtin

import (
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

const prettyWidth = 80

// pretty is Python's pprint, except that it does not cut long strings.
func pretty(c *py.Call) py.Value {
	b := c.Builder()
	writePretty(c, &b, sortedCopy(c, c.Self), 0, 0)
	return b.Build()
}

// sortedCopy returns v with the keys of its maps in order.
func sortedCopy(c *py.Call, v py.Value) py.Value {
	c.Enter()
	defer c.Leave()
	switch v := v.(type) {
	case *py.Dict:
		d := &py.Dict{}
		for _, k := range c.Sort(c.Collect(v), false, prettyOrder) {
			item, _ := v.Get(c.Thread, k)
			d.Put(c.Thread, k, sortedCopy(c, item))
		}
		return d
	case *py.List, *py.Tuple:
		items := c.Collect(v)
		for i, item := range items {
			items[i] = sortedCopy(c, item)
		}
		if is[*py.Tuple](v) {
			return py.NewTuple(items...)
		}
		return py.NewList(items)
	}
	return v
}

// prettyOrder sorts keys of different types by their type first.
func prettyOrder(k py.Value) py.Value {
	rank := 3
	switch {
	case k == nil:
		rank = 0
	case isNumber(k):
		rank = 1
	case isString(k):
		rank = 2
	}
	return py.NewTuple(value.Int(rank), k)
}

// writePretty writes v from a column, leaving room for what will follow on its last line.
func writePretty(c *py.Call, b *py.Builder, v py.Value, column, after int) {
	flat := c.Repr(v)
	d, isDict := v.(*py.Dict)
	if column+c.Len(flat)+after <= prettyWidth || !isDict && !is[*py.List](v) && !is[*py.Tuple](v) {
		b.Add(flat)
		return
	}
	items, closer := c.Collect(v), flat.Text()[flat.Len()-1:]
	if is[*py.Tuple](v) && len(items) == 1 {
		closer = ",)"
	}
	b.Write(flat.Text()[:1])
	for i, item := range items {
		start, follows := column+1, 1
		if i > 0 {
			b.Write(",\n" + strings.Repeat(" ", start))
		}
		if i == len(items)-1 {
			follows = after + len(closer)
		}
		if isDict {
			label := c.Concat(c.Repr(item), value.Str(": "))
			b.Add(label)
			start += c.Len(label)
			item, _ = d.Get(c.Thread, item)
		}
		writePretty(c, b, item, start, follows)
	}
	b.Write(closer)
}
