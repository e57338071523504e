package builtin

import (
	"slices"

	"github.com/natron/natron/internal/jinja/py"
)

// addCombinationFilters adds what Salt takes from Python's itertools.
func addCombinationFilters(t table) {
	t.add("zip", "*", zip)
	t.add("zip_longest", "* **", zip)
	t.add("compress", "selectors", compress)
	t.add("product", "* **", product)
	t.add("permutations", "r", arrange)
	t.add("combinations", "r", arrange)
	t.add("combinations_with_replacement", "r", arrange)
}

// pools returns the items of Self and of each argument.
func pools(c *py.Call) [][]py.Value {
	all := [][]py.Value{c.Collect(c.Self)}
	for _, arg := range c.Args {
		all = append(all, c.Collect(arg))
	}
	return all
}

func zip(c *py.Call) py.Value {
	fill, _ := keyword(c, "fillvalue")
	noKeywords(c)
	all := pools(c)
	n := len(all[0])
	for _, pool := range all {
		if len(pool) > n == (c.Name == "zip_longest") {
			n = len(pool)
		}
	}
	var rows []py.Value
	for i := range n {
		var row []py.Value
		for _, pool := range all {
			if row = c.Append(row, fill); i < len(pool) {
				row[len(row)-1] = pool[i]
			}
		}
		rows = c.Append(rows, py.NewTuple(row...))
	}
	return iterator(c, rows)
}

func compress(c *py.Call) py.Value {
	var kept []py.Value
	items, selectors := c.Collect(c.Self), c.Collect(c.Arg(0))
	for i := range min(len(items), len(selectors)) {
		if py.Truth(selectors[i]) {
			kept = append(kept, items[i])
		}
	}
	return iterator(c, kept)
}

// tuples returns every way to pick size items, the nth from pool(n), such that
// allowed holds for each pick given those before it.
func tuples(c *py.Call, size int, pool func(n int) []py.Value, allowed func(picked []int, i int) bool) py.Value {
	var rows []py.Value
	var extend func(picked []int)
	extend = func(picked []int) {
		c.Enter()
		defer c.Leave()
		if len(picked) == size {
			c.Alloc(64 + 16*size)
			row := make([]py.Value, size)
			for n, i := range picked {
				row[n] = pool(n)[i]
			}
			rows = c.Append(rows, py.NewTuple(row...))
			return
		}
		for i := range pool(len(picked)) {
			if c.Step(1 + len(picked)/8); allowed(picked, i) {
				extend(append(picked, i))
			}
		}
	}
	if size < 0 {
		c.Failf("the count cannot be negative")
	}
	c.Alloc(8 * min(size, py.MaxDepth))
	extend(make([]int, 0, min(size, py.MaxDepth)))
	return iterator(c, rows)
}

func product(c *py.Call) py.Value {
	repeat := 1
	if v, ok := keyword(c, "repeat"); ok {
		if repeat, ok = py.AsInt(v); !ok || repeat < 0 {
			c.Failf("repeat must be a count, not %s", c.Show(v))
		}
	}
	noKeywords(c)
	all := pools(c)
	return tuples(c, py.Times(len(all), repeat), func(n int) []py.Value { return all[n%len(all)] }, func([]int, int) bool { return true })
}

func arrange(c *py.Call) py.Value {
	items := c.Collect(c.Self)
	pool := func(int) []py.Value { return items }
	if c.Name == "permutations" {
		return tuples(c, c.IntOr(0, len(items)), pool, func(picked []int, i int) bool { return !slices.Contains(picked, i) })
	}
	size, gap := c.Int(0), 0
	if c.Name == "combinations" {
		gap = 1
	}
	return tuples(c, size, pool, func(picked []int, i int) bool {
		enoughLeft := gap*(size-len(picked)) <= len(items)-i
		return enoughLeft && (len(picked) == 0 || i >= picked[len(picked)-1]+gap)
	})
}
