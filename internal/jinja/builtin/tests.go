package builtin

import (
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

func predicate(holds func(py.Value) bool) func(*py.Call) py.Value {
	return func(c *py.Call) py.Value { return value.Bool(holds(c.Self)) }
}

func isString(v py.Value) bool {
	_, ok := py.AsString(v)
	return ok
}

func isNumber(v py.Value) bool {
	_, ok := py.AsFloat(v)
	return ok
}

func (l *Library) addTests() {
	t := l.tests
	t.add("defined", "", predicate(py.IsDefined))
	t.add("undefined", "", predicate(func(v py.Value) bool { return !py.IsDefined(v) }))
	t.add("none", "", predicate(func(v py.Value) bool { return v == nil }))
	t.add("true", "", predicate(func(v py.Value) bool { return v == value.Bool(true) }))
	t.add("false", "", predicate(func(v py.Value) bool { return v == value.Bool(false) }))
	t.add("boolean", "", predicate(is[value.Bool]))
	t.add("integer", "", predicate(func(v py.Value) bool { return is[value.Int](v) || is[value.BigInt](v) }))
	t.add("float", "", predicate(is[value.Float]))
	t.add("number", "", predicate(isNumber))
	t.add("string", "", predicate(isString))
	t.add("escaped", "", predicate(is[py.Markup]))
	t.add("mapping", "", predicate(is[*py.Dict]))
	t.add("list", "", predicate(is[*py.List]))
	t.add("sequence", "", predicate(func(v py.Value) bool { return is[py.Sequence](v) || is[*py.Dict](v) || isString(v) }))
	t.add("iterable", "", predicate(func(v py.Value) bool { py.Need(v); return py.IsIterable(v) }))
	t.add("callable", "", predicate(is[py.Callable]))
	t.add("lower", "", hasCase)
	t.add("upper", "", hasCase)
	t.add("even", "", func(c *py.Call) py.Value { return leaves(c, value.Int(2), 0) })
	t.add("odd", "", func(c *py.Call) py.Value { return leaves(c, value.Int(2), 1) })
	t.add("divisibleby", "num", func(c *py.Call) py.Value { return leaves(c, c.Arg(0), 0) })
	t.add("sameas", "other", func(c *py.Call) py.Value { return value.Bool(c.Self == c.Arg(0)) })
	t.add("match", "rgx ignorecase multiline", func(c *py.Call) py.Value { return value.Bool(regexGroups(c, true) != nil) })
	t.add("filter", "", l.exists)
	t.add("test", "", l.exists)
	for _, names := range [][]string{
		{"==", "eq", "equalto"}, {"!=", "ne"}, {"<", "lt", "lessthan"}, {"<=", "le"}, {">", "gt", "greaterthan"}, {">=", "ge"}, {"in"},
	} {
		op := names[0]
		for _, name := range names {
			t.add(name, "other", func(c *py.Call) py.Value { return value.Bool(c.Compare(op, c.Self, c.Arg(0))) })
		}
	}
}

func hasCase(c *py.Call) py.Value { return value.Bool(c.HasCase(printed(c), c.Name)) }

func leaves(c *py.Call, divisor py.Value, rest value.Int) py.Value {
	return value.Bool(c.Equal(c.Binary("%", c.Self, divisor), rest))
}

func (l *Library) exists(c *py.Call) py.Value {
	_, ok := l.Find(printed(c).Text(), c.Name == "test")
	return value.Bool(ok)
}
