package builtin

import (
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

func addSerialFilters(t table) {
	t.add("json", "sort_keys indent", func(c *py.Call) py.Value {
		return py.Markup{String: dumpJSON(c, 1, pyfmt.JSONOptions{SortKeys: c.Flag(0, true)})}
	})
	t.add("tojson", "indent sort_keys ensure_ascii separators", toJSON)
	t.add("yaml", "flow_style", func(c *py.Call) py.Value { return dumpYAML(c, c.Self, c.ArgOr(0, value.Bool(true))) })
	t.add("dict_to_sls_yaml_params", "flow_style", slsParams)
	t.add("yaml_dquote", "", func(c *py.Call) py.Value { return quoted(c, saltyaml.DoubleQuoted) })
	t.add("yaml_squote", "", func(c *py.Call) py.Value { return quoted(c, saltyaml.SingleQuoted) })
	t.add("yaml_encode", "", yamlEncode)
	t.add("python", "", pretty)
	t.add("pprint", "", pretty)
	t.add("xml", "", toXML)
	t.add("load_yaml", "", func(c *py.Call) py.Value { return load(c, "yaml", saltyaml.Load) })
	t.add("load_json", "", func(c *py.Call) py.Value { return load(c, "json", saltyaml.LoadJSON) })
	t.add("load_text", "", func(c *py.Call) py.Value { return textOfModule(c.Self) })
}

// frozen returns v for a writer that indents each level by that much, and
// charges for the writing.
func frozen(c *py.Call, v py.Value, indent, perNode int) value.Value {
	data, w := c.Freeze(v)
	py.CheckString(w.Bytes + py.Times(w.Levels, indent) + py.Times(w.Nodes, perNode))
	c.Step(4*w.Nodes + w.Bytes/8)
	return data
}

// written charges for text that another package has made.
func written(c *py.Call, s value.String) value.String {
	py.CheckString(s.Len())
	c.Alloc(s.Len())
	return s
}

func dumpJSON(c *py.Call, indentArg int, o pyfmt.JSONOptions) value.String {
	o.Indent, o.Lines = max(c.IntOr(indentArg, 0), 0), c.Given(indentArg)
	return written(c, pyfmt.JSON(frozen(c, c.Self, o.Indent, 1+len(o.ItemSeparator)+len(o.KeySeparator)), o))
}

func toJSON(c *py.Call) py.Value {
	o := pyfmt.JSONOptions{SortKeys: c.Flag(1, false), ASCII: c.Flag(2, true), HTMLSafe: true}
	if !c.Given(3) {
		return dumpJSON(c, 0, o)
	}
	pair := c.Sequence(c.Arg(3))
	if pair.Len() != 2 {
		c.Failf("separators must be a pair of strings")
	}
	o.ItemSeparator, o.KeySeparator = c.Str(pair.At(0)).Text(), c.Str(pair.At(1)).Text()
	b := c.Builder()
	b.AddMarked(dumpJSON(c, 0, o), c.Origin(pair))
	return b.Build()
}

func dumpYAML(c *py.Call, v, flow py.Value) py.Markup {
	o := saltyaml.DumpOptions{Flow: py.Truth(flow), FlowLeaves: flow == nil, SortKeys: true}
	s := written(c, saltyaml.Dump(frozen(c, v, 2, 1), o))
	c.Step(s.Len() / 4)
	return py.Markup{String: s.Slice(0, len(strings.TrimSuffix(strings.TrimRight(s.Text(), "\n"), "\n...")))}
}

func slsParams(c *py.Call) py.Value {
	var params []py.Value
	for k, v := range self[*py.Dict](c, "a map").All(c.Thread) {
		param := &py.Dict{}
		param.Put(c.Thread, k, v)
		params = c.Append(params, param)
	}
	return dumpYAML(c, py.NewList(params), c.ArgOr(0, value.Bool(false)))
}

func quoted(c *py.Call, quote func(value.String) value.String) value.String {
	s := printed(c)
	c.Step(s.Len() / 8)
	return written(c, quote(s))
}

func yamlEncode(c *py.Call) py.Value {
	if isString(c.Self) {
		return quoted(c, saltyaml.DoubleQuoted)
	}
	if c.Self != nil && !isNumber(c.Self) {
		c.Failf("got %s, not a scalar; the yaml filter takes anything", py.TypeName(c.Self))
	}
	return dumpYAML(c, c.Self, nil).String
}

func textOfModule(v py.Value) py.Value {
	if p, ok := v.(py.Printer); ok {
		return p.Print()
	}
	return v
}

func load(c *py.Call, format string, parse func(value.String) (value.Value, error)) py.Value {
	c.Self = textOfModule(c.Self)
	text := c.Text()
	ChargeParse(c.Thread, text, format, true)
	v, err := parse(text)
	if err != nil {
		c.Failf("%w", err)
	}
	return Parsed(c.Thread, v)
}

// ChargeParse charges for reading text as "yaml" or "json", by its length and
// by how many values it might hold. Marked text is only copied, unless it is structure.
func ChargeParse(t *py.Thread, text value.String, format string, markedIsStructure bool) {
	perValue, bytesPerStep := 8, 8
	if format == "yaml" {
		perValue, bytesPerStep = 24, 1
	}
	t.Step(16 * perValue)
	t.Alloc(text.Len())
	for part, m := range text.Stretches() {
		if t.Step(perValue); m != 0 && !markedIsStructure {
			continue
		}
		values := 0
		for _, c := range [...]string{",", ":", "[", "{", "- ", "? "} {
			values += strings.Count(part, c)
		}
		t.Step(len(part)/bytesPerStep + values*perValue)
		t.Alloc(values * 64)
	}
}

// Parsed thaws data that was just parsed, and charges for what its aliases repeat.
func Parsed(t *py.Thread, v value.Value) py.Value {
	w := t.Weigh(v)
	t.Step(2 * w.Nodes)
	return py.Thaw(v)
}
