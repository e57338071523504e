package builtin

import (
	"slices"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

func addSequenceFilters(t table) {
	t.add("length", "", length)
	t.add("count", "", length)
	t.add("list", "", func(c *py.Call) py.Value { return py.NewList(c.Collect(c.Self)) })
	t.add("items", "", items)
	t.add("first", "", first)
	t.add("last", "", last)
	t.add("reverse", "", reverse)
	t.add("join", "d attribute", join)
	t.add("min", "case_sensitive attribute", extreme)
	t.add("max", "case_sensitive attribute", extreme)
	t.add("sort", "reverse case_sensitive attribute", sortItems)
	t.add("sorted_ignorecase", "", func(c *py.Call) py.Value {
		return py.NewList(c.Sort(c.Collect(c.Self), false, folded(c, false, identity)))
	})
	t.add("dictsort", "case_sensitive by reverse", dictSort)
	t.add("groupby", "attribute default case_sensitive", groupBy)
	t.add("batch", "linecount fill_with", batch)
	t.add("slice", "slices fill_with", slice)
}

func length(c *py.Call) py.Value { return value.Int(c.Len(c.Self)) }

// iterator returns items as Jinja's filters that are generators do.
func iterator(c *py.Call, items []py.Value) *py.Iterator {
	c.Alloc(64)
	return &py.Iterator{Items: slices.Values(items)}
}

func items(c *py.Call) py.Value {
	if !py.IsDefined(c.Self) {
		return iterator(c, nil)
	}
	return iterator(c, c.Collect(self[*py.Dict](c, "a map").Items()))
}

func first(c *py.Call) py.Value {
	for item := range c.Iterate(c.Self) {
		return item
	}
	return py.Missing("there is no first item, as the sequence is empty")
}

func last(c *py.Call) py.Value {
	items := c.Self
	if !isString(items) {
		items = c.Sequence(items)
	}
	if item, ok := c.Item(items, value.Int(-1)); ok {
		return item
	}
	return py.Missing("there is no last item, as the sequence is empty")
}

func reverse(c *py.Call) py.Value {
	if isString(c.Self) {
		return c.Slice(c.Self, nil, nil, value.Int(-1))
	}
	items := c.Collect(c.Self)
	if slices.Reverse(items); is[*py.Iterator](c.Self) {
		return py.NewList(items)
	}
	return iterator(c, items)
}

func join(c *py.Call) py.Value {
	get := getter(c, 1)
	return c.Join(c.Str(c.ArgOr(0, value.String{})), c.Self, func(item py.Value) value.String { return c.Str(get(item)) })
}

// folded returns get, with the strings that it gives in lower case unless case matters.
func folded(c *py.Call, caseSensitive bool, get func(py.Value) py.Value) func(py.Value) py.Value {
	return func(item py.Value) py.Value {
		v := get(item)
		if s, ok := py.AsString(v); ok && !caseSensitive {
			c.Step(4)
			return c.Recase(s, "lower")
		}
		return v
	}
}

// extreme is Salt's min and max, in which case matters, with Jinja's arguments.
func extreme(c *py.Call) py.Value {
	items, keyOf, better := c.Collect(c.Self), folded(c, c.Flag(0, true), getter(c, 1)), "<"
	if len(items) == 0 {
		c.Failf("the sequence is empty")
	}
	if c.Name == "max" {
		better = ">"
	}
	best, bestKey := items[0], keyOf(items[0])
	for _, item := range items[1:] {
		if k := keyOf(item); c.Compare(better, k, bestKey) {
			best, bestKey = item, k
		}
	}
	return best
}

func sortItems(c *py.Call) py.Value {
	paths := []py.Value{c.ArgOr(2, nil)}
	if s, ok := py.AsString(paths[0]); ok {
		paths = c.Split(s, ",", -1, false)
	}
	var getters []func(py.Value) py.Value
	for _, path := range paths {
		getters = append(getters, folded(c, c.Flag(1, false), follow(c, path, nil)))
	}
	return py.NewList(c.Sort(c.Collect(c.Self), c.Flag(0, false), func(item py.Value) py.Value {
		var keys []py.Value
		for _, get := range getters {
			keys = c.Append(keys, get(item))
		}
		return py.NewTuple(keys...) // which, as in Jinja, lets equal things be of any type
	}))
}

func dictSort(c *py.Call) py.Value {
	part := slices.Index([]string{"key", "value"}, c.StringOr(1, "key").Text())
	if part < 0 {
		c.Failf(`can sort by "key" or by "value"`)
	}
	keyOf := folded(c, c.Flag(0, false), func(pair py.Value) py.Value { return pair.(*py.Tuple).At(part) })
	return py.NewList(c.Sort(c.Collect(self[*py.Dict](c, "a map").Items()), c.Flag(2, false), keyOf))
}

func groupBy(c *py.Call) py.Value {
	get := follow(c, c.Arg(0), c.ArgOr(1, nil))
	keyOf := folded(c, c.Flag(2, false), get)
	var groups []py.Value
	var members *py.List
	for _, item := range c.Sort(c.Collect(c.Self), false, keyOf) {
		if members == nil || !c.Equal(keyOf(item), keyOf(members.At(0))) {
			c.Alloc(192)
			members = py.NewList(nil)
			groups = c.Append(groups, &py.Tuple{Items: []py.Value{get(item), members}, Names: []string{"grouper", "list"}})
		}
		members.Append(c.Thread, item)
	}
	return py.NewList(groups)
}

// filled returns a list of items, made up to size with argument 1 if that was given.
func filled(c *py.Call, items []py.Value, size int) *py.List {
	c.Alloc(64)
	items = slices.Clip(items)
	for c.Given(1) && len(items) < size {
		items = c.Append(items, c.Arg(1))
	}
	return py.NewList(items)
}

func positive(c *py.Call, i int) int {
	n := c.Int(i)
	if n < 1 {
		c.Failf("the count must be at least 1, not %d", n)
	}
	return n
}

func batch(c *py.Call) py.Value {
	var rows []py.Value
	size := positive(c, 0)
	for row := range slices.Chunk(c.Collect(c.Self), size) {
		rows = c.Append(rows, filled(c, row, size))
	}
	return iterator(c, rows)
}

func slice(c *py.Call) py.Value {
	var columns []py.Value
	items, count := c.Collect(c.Self), positive(c, 0)
	size, longer := len(items)/count, len(items)%count
	for i := range count {
		n := size
		if i < longer {
			n++
		}
		columns, items = c.Append(columns, filled(c, items[:n], size+1)), items[n:]
	}
	return iterator(c, columns)
}
