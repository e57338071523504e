package builtin

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func addDataFilters(t table) {
	t.add("trusted", "", func(c *py.Call) py.Value { return mapStrings(c, c.Self, trust) })
	t.add("skip", "", func(*py.Call) py.Value { return value.String{} })
	t.add("sequence", "", asSequence)
	t.add("to_bool", "", toBool)
	t.add("is_list", "", predicate(is[*py.List]))
	t.add("is_iter", "", predicate(isCollection))
	t.add("exactly_n_true", "amount", exactlyTrue)
	t.add("exactly_one_true", "", exactlyTrue)
	t.add("substring_in_list", "list_to_search", func(c *py.Call) py.Value {
		return value.Bool(slices.ContainsFunc(c.Collect(c.Arg(0)), func(s py.Value) bool { return c.Contains(s, c.Self) }))
	})
	t.add("flatten", "levels preserve_nulls", func(c *py.Call) py.Value { return py.NewList(flatten(c, nil, c.Self, c.IntOr(0, -1))) })
	t.add("traverse", "key default delimiter", traverse)
	t.add("json_query", "expr", jsonQuery)
	t.add("mysql_to_dict", "key", mysqlToDict)
	for _, verb := range []string{"set", "update", "append", "extend"} {
		t.add(verb+"_dict_key_value", "keys value delimiter ordered_dict", changeNested)
	}
	for _, name := range []string{"json_decode_dict", "json_encode_dict", "json_decode_list", "json_encode_list"} {
		t.add(name, "", func(c *py.Call) py.Value {
			return mapStrings(c, c.Self, func(s value.String) py.Value { return py.Bytes{String: s} })
		})
	}
}

func trust(s value.String) py.Value { return s.Unmarked(value.Outside | spelling.All) }

// mapStrings returns a copy of v with what f makes of each string in it.
func mapStrings(c *py.Call, v py.Value, f func(value.String) py.Value) py.Value {
	c.Enter()
	defer c.Leave()
	c.Alloc(64)
	switch v := v.(type) {
	case value.String:
		c.Origin(v) // to charge for its stretches
		return f(v)
	case py.Markup:
		return py.KeepMarkup(v, mapStrings(c, v.String, f))
	case py.Bytes:
		return py.Bytes{String: c.Str(mapStrings(c, v.String, f))}
	case py.Printer:
		return mapStrings(c, v.Print(), f)
	case *py.Dict:
		d := &py.Dict{}
		for k, item := range v.All(c.Thread) {
			d.Put(c.Thread, mapStrings(c, k, f), mapStrings(c, item, f))
		}
		return d
	case *py.List, *py.Tuple, *py.Set, py.View, *py.Iterator:
		items := c.Collect(v)
		for i, item := range items {
			items[i] = mapStrings(c, item, f)
		}
		if tuple, ok := v.(*py.Tuple); ok {
			return &py.Tuple{Items: items, Names: tuple.Names}
		} else if is[*py.Set](v) {
			return c.NewSet(py.NewList(items))
		}
		return py.NewList(items)
	}
	return v
}

func isCollection(v py.Value) bool { return py.IsIterable(v) && !isString(v) }

func asSequence(c *py.Call) py.Value {
	switch c.Self.(type) {
	case *py.List, *py.Tuple, *py.Set, *py.Dict:
		return c.Self
	}
	return py.NewList([]py.Value{c.Self})
}

func toBool(c *py.Call) py.Value {
	if s, ok := py.AsString(c.Self); ok {
		return value.Bool(s.Text() == "1" || strings.EqualFold(s.Text(), "yes") || strings.EqualFold(s.Text(), "true"))
	}
	if n, ok := py.AsBig(c.Self); ok {
		return value.Bool(n.Sign() > 0)
	}
	switch c.Self.(type) {
	case *py.List, *py.Dict, *py.Set, py.View:
		return value.Bool(py.Truth(c.Self))
	}
	return value.Bool(false)
}

func exactlyTrue(c *py.Call) py.Value {
	left := c.IntOr(0, 1)
	for item := range c.Iterate(c.Self) {
		if py.Truth(item) {
			left--
		}
	}
	return value.Bool(left == 0)
}

func flatten(c *py.Call, flat []py.Value, v py.Value, levels int) []py.Value {
	for item := range c.Iterate(v) {
		s, _ := py.AsString(item)
		switch {
		case (item == nil || s.Text() == "None" || s.Text() == "null") && !c.Flag(1, false):
		case isCollection(item) && levels != 0:
			flat = flatten(c, flat, item, levels-1)
		default:
			flat = c.Append(flat, item)
		}
	}
	return flat
}

// splitPath cuts argument 0 at the delimiter in argument 2.
func splitPath(c *py.Call) []py.Value {
	delimiter := c.StringOr(2, ":").Text()
	if delimiter == "" {
		c.Failf("the delimiter is empty")
	}
	return c.Split(c.String(0), delimiter, -1, false)
}

func traverse(c *py.Call) py.Value {
	py.Need(c.Self)
	v, path := c.Self, []py.Value{c.Arg(0)}
	if isString(path[0]) {
		path = splitPath(c)
	} else if py.IsIterable(path[0]) {
		path = c.Collect(path[0])
	}
	for _, k := range path {
		var ok bool
		if v, ok = descend(c, v, k); !ok {
			return c.ArgOr(1, nil)
		}
	}
	return v
}

// descend takes one step of a path. In a list, the keys of its maps come before its indexes.
func descend(c *py.Call, v, k py.Value) (py.Value, bool) {
	text, isText := py.AsString(k)
	switch v := v.(type) {
	case *py.Dict:
		if item, ok := v.Get(c.Thread, k); ok || !isText {
			return item, ok
		}
		ChargeParse(c.Thread, text, "yaml", true)
		typed, err := saltyaml.Load(text)
		if err == nil && !isString(typed) && c.IsHashable(py.Thaw(typed)) && text.Len() > 0 {
			return v.Get(c.Thread, typed)
		}
	case *py.List:
		if n, ok := c.ParseInt(text.Text(), 10); ok {
			k = n
		}
		for item := range c.Iterate(v) {
			if d, ok := item.(*py.Dict); ok && c.Contains(d, k) {
				return d.Get(c.Thread, k)
			}
		}
		if is[value.Int](k) {
			return c.Item(v, k)
		}
	}
	return nil, false
}

// changeNested serves set_dict_key_value and its kin, which change the map in place.
func changeNested(c *py.Call) py.Value {
	d, path, v := self[*py.Dict](c, "a map"), splitPath(c), c.Arg(1)
	for _, k := range path[:len(path)-1] {
		inner, _ := d.Get(c.Thread, k)
		if !is[*py.Dict](inner) {
			inner = &py.Dict{}
			d.Put(c.Thread, k, inner)
		}
		d = inner.(*py.Dict)
	}
	k, verb := path[len(path)-1], strings.TrimSuffix(c.Name, "_dict_key_value")
	old, _ := d.Get(c.Thread, k)
	switch {
	case verb == "set":
		d.Put(c.Thread, k, v)
		return c.Self
	case old == nil && verb == "update":
		old = &py.Dict{}
	case old == nil:
		old = py.NewList(nil)
	}
	method := py.Method(old, verb)
	if method.Run == nil {
		c.Failf("the key %s holds %s, which has no %s", c.Show(k), py.TypeName(old), verb)
	}
	d.Put(c.Thread, k, old)
	inner := c.NewCall(c.Name, old)
	inner.Args = append(inner.Args, v)
	method.Invoke(inner)
	return c.Self
}

// mysqlToDict reads the lines of a table as the mysql client draws it.
func mysqlToDict(c *py.Call) py.Value {
	var header []py.Value
	rows := &py.Dict{}
	for item := range c.Iterate(c.Self) {
		line := c.Str(item)
		if c.Step(line.Len() / 8); !strings.HasPrefix(line.Text(), "|") {
			continue
		}
		cells := c.Split(line, "|", -1, false)
		for i, cell := range cells {
			cells[i] = py.StringMethod("strip").Invoke(c.NewCall("strip", cell))
		}
		if cells = cells[1 : len(cells)-1]; header == nil {
			header = cells
			continue
		}
		row := &py.Dict{}
		for i := range min(len(header), len(cells)) {
			row.Put(c.Thread, header[i], toNumber(c.Thread, cells[i]))
		}
		k, ok := row.Get(c.Thread, c.Arg(0))
		if !ok {
			c.Failf("a row has no column %s", c.Show(c.Arg(0)))
		}
		rows.Put(c.Thread, k, row)
	}
	return rows
}
