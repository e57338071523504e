package builtin

import (
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

// toXML is Salt's xml filter: in a map, scalars are attributes, and maps and
// lists are elements.
func toXML(c *py.Call) py.Value {
	b := c.Builder()
	var tag, content py.Value
	for k, v := range self[*py.Dict](c, "a map").All(c.Thread) {
		tag, content = k, v
	}
	if tag == nil {
		c.Failf("the map is empty, so there is no root element")
	}
	b.Write("<?xml version=\"1.0\" ?>\n")
	writeElement(c, &b, xmlText(c, tag), content, "")
	return py.Markup{String: b.Build()}
}

func xmlText(c *py.Call, v py.Value) value.String {
	s := c.Escape(c.Str(v)).String
	return c.Rewrite(s, func(s string) string {
		return strings.ReplaceAll(strings.ReplaceAll(s, "&#34;", "&quot;"), "&#39;", "'")
	})
}

func writeElement(c *py.Call, b *py.Builder, tag value.String, v py.Value, margin string) {
	c.Enter()
	defer c.Leave()
	if is[*py.List](v) {
		for item := range c.Iterate(v) {
			writeElement(c, b, tag, item, margin)
		}
		return
	}
	b.Add(c.Concat(value.Str(margin+"<"), tag))
	if d, ok := v.(*py.Dict); !ok {
		b.Add(c.Concat(value.Str(">"), xmlText(c, v)))
	} else if !writeContent(c, b, d, margin) {
		b.Write("/>\n")
		return
	}
	b.Add(c.Concat(value.Str("</"), tag, value.Str(">\n")))
}

// writeContent writes an element's attributes and children, and reports whether it has children.
func writeContent(c *py.Call, b *py.Builder, d *py.Dict, margin string) bool {
	var children []*py.Tuple
	for k, v := range d.All(c.Thread) {
		if is[*py.Dict](v) || is[*py.List](v) {
			children = append(children, py.NewTuple(k, v))
		} else {
			b.Add(c.Concat(value.Str(" "), xmlText(c, k), value.Str(`="`), xmlText(c, v), value.Str(`"`)))
		}
	}
	if children == nil {
		return false
	}
	b.Write(">\n")
	for _, child := range children {
		writeElement(c, b, xmlText(c, child.At(0)), child.At(1), margin+" ")
	}
	b.Write(margin)
	return true
}
