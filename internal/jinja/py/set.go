package py

import "github.com/natron/natron/value"

// Set is Python's set, except that it keeps its members in the order of their coming.
type Set struct{ members *Dict }

// NewSet returns a set of the items of v.
func (t *Thread) NewSet(v Value) *Set {
	s := &Set{&Dict{}}
	for item := range t.Iterate(v) {
		s.members.Put(t, item, nil)
	}
	return s
}

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

func (s *Set) has(t *Thread, v Value) bool {
	_, ok := s.members.Get(t, v)
	return ok
}

func (s *Set) within(t *Thread, other *Set) bool {
	return s.Combine(t, "difference", other).Len() == 0
}

// Combine returns the "union", "intersection", "difference" or
// "symmetric_difference" of s and the items of v.
func (s *Set) Combine(t *Thread, how string, v Value) *Set {
	other, result := t.NewSet(v), &Set{&Dict{}}
	for item := range t.Iterate(s) {
		if how == "union" || other.has(t, item) == (how == "intersection") {
			result.members.Put(t, item, nil)
		}
	}
	if how == "union" || how == "symmetric_difference" {
		for item := range t.Iterate(other) {
			if !s.has(t, item) {
				result.members.Put(t, item, nil)
			}
		}
	}
	return result
}

// isSetLike reports whether v is a set, or a view that compares as one.
func isSetLike(v Value) bool {
	_, isSet := v.(*Set)
	view, isView := v.(View)
	return isSet || isView && view.part != values
}

func setMethod(name string) Func {
	switch name {
	case "union", "intersection", "difference", "symmetric_difference":
		return Func{"*", func(c *Call) Value { return combineAll(c, c.Name) }}
	case "update":
		return Func{"*", setUpdate("union")}
	case "intersection_update", "difference_update", "symmetric_difference_update":
		return Func{"*", setUpdate(name[:len(name)-len("_update")])}
	case "issubset", "issuperset", "isdisjoint":
		return Func{"other", setRelation}
	case "add":
		return Func{"item", func(c *Call) Value { c.Self.(*Set).members.Put(c.Thread, c.Arg(0), nil); return nil }}
	case "remove", "discard":
		return Func{"item", setRemove}
	case "pop":
		return Func{"", func(c *Call) Value { return popLast(c, c.Self.(*Set).members).At(0) }}
	case "clear":
		return Func{"", func(c *Call) Value { c.Self.(*Set).members = &Dict{}; return nil }}
	case "copy":
		return Func{"", func(c *Call) Value { return c.NewSet(c.Self) }}
	}
	return Func{}
}

func combineAll(c *Call, how string) *Set {
	s := c.NewSet(c.Self)
	for _, other := range c.Args {
		s = s.Combine(c.Thread, how, other)
	}
	return s
}

func setUpdate(how string) func(*Call) Value {
	return func(c *Call) Value {
		*c.Self.(*Set) = *combineAll(c, how)
		return nil
	}
}

func setRelation(c *Call) Value {
	s, other := c.Self.(*Set), c.NewSet(c.Arg(0))
	switch c.Name {
	case "issubset":
		return value.Bool(s.within(c.Thread, other))
	case "issuperset":
		return value.Bool(other.within(c.Thread, s))
	}
	return value.Bool(s.Combine(c.Thread, "intersection", other).Len() == 0)
}

func setRemove(c *Call) Value {
	if _, ok := c.Self.(*Set).members.remove(c.Thread, c.Arg(0)); !ok && c.Name == "remove" {
		c.Failf("%s is not in the set", c.Show(c.Arg(0)))
	}
	return nil
}
