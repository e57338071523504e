package py

import (
	"encoding/hex"
	"math"
	"slices"

	"github.com/natron/natron/value"
)

func sequenceMethod(name string) Func {
	switch name {
	case "index":
		return Func{"value start stop", sequenceIndex}
	case "count":
		return Func{"value", sequenceCount}
	}
	return Func{}
}

func sequenceIndex(c *Call) Value {
	s := c.Self.(Sequence)
	r := sliceOf(s.Len(), c.ArgOr(1, nil), c.ArgOr(2, nil), nil)
	i := c.index(s, c.Arg(0), r.start, r.stop)
	if i < 0 {
		c.Failf("%s is not in the list", c.Show(c.Arg(0)))
	}
	return value.Int(i)
}

func sequenceCount(c *Call) Value {
	wanted, n := c.Arg(0), 0
	for item := range c.Iterate(c.Self) {
		if c.Equal(item, wanted) {
			n++
		}
	}
	return value.Int(n)
}

func listMethod(name string) Func {
	switch name {
	case "append":
		return Func{"item", func(c *Call) Value { c.list().Append(c.Thread, c.Arg(0)); return nil }}
	case "extend":
		return Func{"items", func(c *Call) Value { c.list().Extend(c.Thread, c.Arg(0)); return nil }}
	case "insert":
		return Func{"index item", listInsert}
	case "pop":
		return Func{"index", func(c *Call) Value { return listPop(c, c.IntOr(0, -1)) }}
	case "remove":
		return Func{"value", func(c *Call) Value { listPop(c, int(sequenceIndex(c).(value.Int))); return nil }}
	case "clear":
		return Func{"", func(c *Call) Value { *c.Self.(*List) = List{}; return nil }}
	case "copy":
		return Func{"", func(c *Call) Value { return NewList(c.Collect(c.Self)) }}
	case "reverse":
		return Func{"", func(c *Call) Value { c.Step(c.list().Len() / 8); slices.Reverse(c.list().items); return nil }}
	case "sort":
		return Func{"key reverse", listSort}
	}
	return sequenceMethod(name)
}

// list returns the receiver, ready to be changed.
func (c *Call) list() *List {
	l := c.Self.(*List)
	l.own(c.Thread)
	return l
}

func listInsert(c *Call) Value {
	l := c.list()
	i := sliceOf(l.Len(), value.Int(c.Int(0)), nil, nil).start
	c.Step((l.Len() - i) / 32)
	l.Append(c.Thread, nil)
	l.items = slices.Insert(l.items[:l.Len()-1], i, c.Arg(1))
	return nil
}

func listPop(c *Call, index int) Value {
	l, i := c.list(), index
	if i < 0 {
		i += l.Len()
	}
	if i < 0 || i >= l.Len() {
		c.Failf("a list of length %d has no item %d", l.Len(), index)
	}
	c.Step((l.Len() - i) / 32)
	item := l.items[i]
	l.items = slices.Delete(l.items, i, i+1)
	return item
}

func listSort(c *Call) Value {
	sorted := c.Sort(c.Collect(c.Self), c.Flag(1, false), func(item Value) Value {
		if !c.Given(0) {
			return item
		}
		call := c.NewCall("key", nil)
		call.Args = append(call.Args, item)
		return call.Apply(c.Arg(0))
	})
	*c.Self.(*List) = List{items: sorted}
	return nil
}

// Apply calls fn with c's arguments.
func (c *Call) Apply(fn Value) Value {
	callable, ok := fn.(Callable)
	if !ok {
		Failf("cannot call %s", TypeName(fn))
	}
	c.Enter()
	result := callable.Call(c)
	c.Leave()
	return result
}

func dictMethod(name string) Func {
	switch name {
	case "get":
		return Func{"key default", dictGet}
	case "items", "iteritems":
		return Func{"", func(c *Call) Value { return View{c.Self.(*Dict), items} }}
	case "keys", "iterkeys":
		return Func{"", func(c *Call) Value { return View{c.Self.(*Dict), keys} }}
	case "values", "itervalues":
		return Func{"", func(c *Call) Value { return View{c.Self.(*Dict), values} }}
	case "update":
		return Func{"* **", func(c *Call) Value { c.Fill(c.Self.(*Dict)); return nil }}
	case "setdefault":
		return Func{"key default", dictSetDefault}
	case "pop":
		return Func{"key default", dictPop}
	case "popitem":
		return Func{"", func(c *Call) Value { return popLast(c, c.Self.(*Dict)) }}
	case "clear":
		return Func{"", func(c *Call) Value { *c.Self.(*Dict) = Dict{}; return nil }}
	case "copy":
		return Func{"", func(c *Call) Value { d := &Dict{}; d.Update(c.Thread, c.Self); return d }}
	case "fromkeys":
		return Func{"keys value", dictFromKeys}
	}
	return Func{}
}

// Fill stores the arguments in d as Python's dict takes them, and returns d.
func (c *Call) Fill(d *Dict) *Dict {
	if len(c.Args) > 1 {
		c.Failf("got %d arguments, but takes at most 1", len(c.Args))
	}
	for _, from := range c.Args {
		d.Update(c.Thread, from)
	}
	for _, kw := range c.Kwargs {
		d.Put(c.Thread, kw.Name, kw.Value)
	}
	return d
}

func dictGet(c *Call) Value {
	if v, ok := c.Self.(*Dict).Get(c.Thread, c.Arg(0)); ok {
		return v
	}
	return c.ArgOr(1, nil)
}

func dictSetDefault(c *Call) Value {
	v := dictGet(c)
	c.Self.(*Dict).Put(c.Thread, c.Arg(0), v)
	return v
}

func dictPop(c *Call) Value {
	if v, ok := c.Self.(*Dict).remove(c.Thread, c.Arg(0)); ok {
		return v
	}
	if !c.Has(1) {
		c.Failf("the map has no key %s", c.Show(c.Arg(0)))
	}
	return c.Arg(1)
}

func popLast(c *Call, d *Dict) *Tuple {
	d.own(c.Thread)
	for _, e := range slices.Backward(d.entries) {
		if c.Step(1); e.id.kind != 0 {
			d.remove(c.Thread, e.key)
			return NewTuple(e.key, e.value)
		}
	}
	c.Failf("there is nothing to remove")
	return nil
}

func dictFromKeys(c *Call) Value {
	d := &Dict{}
	for k := range c.Iterate(c.Arg(0)) {
		d.Put(c.Thread, k, c.ArgOr(1, nil))
	}
	return d
}

func numberMethod(name string) Func {
	switch name {
	case "is_integer":
		return Func{"", func(c *Call) Value {
			f, _ := AsFloat(c.Self)
			return value.Bool(f == math.Trunc(f) && !math.IsInf(f, 0))
		}}
	case "bit_length":
		return Func{"", func(c *Call) Value {
			n, ok := AsBig(c.Self)
			if !ok {
				c.Failf("a float is not an integer")
			}
			return value.Int(n.BitLen())
		}}
	}
	return Func{}
}

func bytesMethod(name string) Func {
	switch name {
	case "decode":
		return Func{"encoding errors", func(c *Call) Value { return recode(c, false) }}
	case "hex":
		return Func{"", func(c *Call) Value { return c.Derived(hex.EncodeToString([]byte(c.Text().Text()))) }}
	}
	return Func{}
}

// markupMethod is a string's method, but text that it returns stays [Markup].
func markupMethod(name string) Func {
	f := StringMethod(name)
	if f.Run == nil {
		return f
	}
	return Func{f.Params, func(c *Call) Value {
		for i, arg := range c.Args {
			if _, ok := arg.(value.String); ok && (name == "format" || name == "replace" && i == 1) {
				c.Args[i] = c.Escape(arg)
			}
		}
		return KeepMarkup(c.Self, f.Run(c))
	}}
}

// KeepMarkup returns result as [Markup] if it is a string made from that.
func KeepMarkup(from, result Value) Value {
	_, wasMarkup := from.(Markup)
	if s, ok := result.(value.String); ok && wasMarkup {
		return Markup{s}
	}
	return result
}
