package builtin

import (
	"slices"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

func addSetFilters(t table) {
	t.add("unique", "case_sensitive attribute", unique)
	for _, name := range []string{"union", "intersect", "difference", "symmetric_difference"} {
		t.add(name, "lst2", combine)
	}
	t.add("compare_lists", "new", compareLists)
	t.add("compare_dicts", "new", compareDicts)
}

// bag is a set of values of any type. Those that cannot be hashed are searched for.
type bag struct {
	*py.Thread
	hashed py.Dict
	others []py.Value
}

func newBag(c *py.Call, items []py.Value) *bag {
	b := &bag{Thread: c.Thread}
	for _, item := range items {
		b.add(item)
	}
	return b
}

func (b *bag) has(v py.Value) bool {
	if b.IsHashable(v) {
		return b.Contains(&b.hashed, v)
	}
	return slices.ContainsFunc(b.others, func(other py.Value) bool { return b.Equal(v, other) })
}

// add reports whether v is new.
func (b *bag) add(v py.Value) bool {
	switch {
	case b.has(v):
		return false
	case b.IsHashable(v):
		b.hashed.Put(b.Thread, v, nil)
	default:
		b.others = b.Append(b.others, v)
	}
	return true
}

// givesSet reports whether Salt answers v with a set rather than a list.
func givesSet(v py.Value) bool {
	return isString(v) || is[*py.Tuple](v) || is[py.Range](v) || is[*py.Iterator](v)
}

// distinct returns the first item with each key: as a set if asked and able, or else as a list.
func distinct(c *py.Call, items []py.Value, keyOf func(py.Value) py.Value, asSet bool) py.Value {
	seen := newBag(c, nil)
	list := py.NewList(slices.DeleteFunc(items, func(item py.Value) bool { return !seen.add(keyOf(item)) }))
	if asSet && seen.others == nil {
		return c.NewSet(list)
	}
	return list
}

// unique is Salt's, in which case matters, with Jinja's arguments.
func unique(c *py.Call) py.Value {
	return distinct(c, c.Collect(c.Self), folded(c, c.Flag(0, true), getter(c, 1)), givesSet(c.Self) && len(c.Args) == 0)
}

// without returns the items that are not among others.
func without(c *py.Call, items, others []py.Value) []py.Value {
	return slices.DeleteFunc(slices.Clone(items), newBag(c, others).has)
}

func combine(c *py.Call) py.Value {
	a, b := c.Collect(c.Self), c.Collect(c.Arg(0))
	if s, ok := py.AsString(c.Arg(0)); ok && !givesSet(c.Self) && c.Name != "union" { // Salt looks for each item in the string
		b = slices.DeleteFunc(slices.Clone(a), func(item py.Value) bool { return !c.Contains(s, item) })
	}
	switch c.Name {
	case "union":
		a = append(a, b...)
	case "intersect":
		a = without(c, a, without(c, a, b))
	case "difference":
		a = without(c, a, b)
	default:
		a = append(without(c, a, b), without(c, b, a)...)
	}
	return distinct(c, a, identity, givesSet(c.Self) && givesSet(c.Arg(0)))
}

func compareLists(c *py.Call) py.Value {
	before, after, changes := c.Collect(c.Self), c.Collect(c.Arg(0)), &py.Dict{}
	if added := without(c, after, before); len(added) > 0 {
		changes.Set(c.Thread, "new", py.NewList(added))
	}
	if removed := without(c, before, after); len(removed) > 0 {
		changes.Set(c.Thread, "old", py.NewList(removed))
	}
	return changes
}

func compareDicts(c *py.Call) py.Value {
	before, changes := self[*py.Dict](c, "a map"), &py.Dict{}
	after, ok := c.Arg(0).(*py.Dict)
	if !ok {
		c.Failf("cannot compare a map with %s", py.TypeName(c.Arg(0)))
	}
	note := func(k py.Value, name string, v py.Value, otherName string, other py.Value) {
		change := &py.Dict{}
		change.Set(c.Thread, name, v)
		change.Set(c.Thread, otherName, other)
		changes.Put(c.Thread, k, change)
	}
	for k, was := range before.All(c.Thread) {
		if now, kept := after.Get(c.Thread, k); !kept {
			note(k, "new", value.String{}, "old", was)
		} else if !c.Equal(was, now) {
			note(k, "old", was, "new", now)
		}
	}
	for k, now := range after.All(c.Thread) {
		if !c.Contains(before, k) {
			note(k, "old", value.String{}, "new", now)
		}
	}
	return changes
}
