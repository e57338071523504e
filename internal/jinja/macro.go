package jinja

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// macro is a macro, or the body of a call block, with the scope that it was defined in.
type macro struct {
	r       *renderer
	def     *syntax.Macro
	closure *frame
	setting setting
}

func (r *renderer) newMacro(f *frame, def *syntax.Macro) *macro {
	r.Alloc(64)
	return &macro{r, def, f, r.setting}
}

func (m *macro) TypeName() string { return "the macro " + m.def.Name }

func (m *macro) Attr(name value.String) (py.Value, bool) {
	switch name.Text() {
	case "name":
		return value.Str(m.def.Name), true
	case "arguments":
		return py.NewTuple(m.r.Collect(py.Thaw(value.Strings(m.def.Params...)))...), true
	case "catch_varargs":
		return value.Bool(m.def.Varargs), true
	case "catch_kwargs":
		return value.Bool(m.def.Kwargs), true
	case "caller":
		return value.Bool(m.def.Caller), true
	}
	return nil, false
}

func (m *macro) Call(c *py.Call) (text py.Value) {
	c.Name = m.def.Name
	r, f := m.r, &frame{parent: m.closure}
	m.bindPositional(f, c)
	m.bindKeywords(f, c)
	r.within(m.setting, func() {
		m.bindDefaults(f)
		text = r.captureText(func() { r.exec(f, m.def.Body) })
	})
	if s, ok := text.(value.String); ok && r.autoescape {
		return py.Markup{String: s}
	}
	return text
}

func (m *macro) bindPositional(f *frame, c *py.Call) {
	n := min(len(c.Args), len(m.def.Params))
	c.Step(len(m.def.Params))
	for i, arg := range c.Args[:n] {
		m.r.bind(f, m.def.Params[i], arg)
	}
	if m.def.Varargs {
		m.r.bind(f, "varargs", py.NewTuple(c.Args[n:]...))
	} else if n < len(c.Args) {
		c.Failf("got %d arguments, but takes at most %d", len(c.Args), n)
	}
}

func (m *macro) bindKeywords(f *frame, c *py.Call) {
	var extra *py.Dict
	if m.def.Kwargs {
		extra = &py.Dict{}
		m.r.bind(f, "kwargs", extra)
	}
	for _, kw := range c.Kwargs {
		c.Step(1 + len(m.def.Params)/8)
		name := kw.Name.Text()
		switch known := slices.Contains(m.def.Params, name) || name == "caller" && m.def.Caller; {
		case known && f.find(name) < 0:
			m.r.bind(f, name, kw.Value)
		case extra != nil:
			extra.Put(c.Thread, kw.Name, kw.Value)
		case known:
			c.Failf("got the argument %s twice", kw.Name)
		case name == "caller":
			c.Failf("is used in a call block, but never calls caller()")
		default:
			c.Failf("has no argument %s%s", c.Show(kw.Name), py.Hint(kw.Name.String(), m.def.Params))
		}
	}
}

func (m *macro) bindDefaults(f *frame) {
	if m.def.Caller && f.find("caller") < 0 {
		m.r.bind(f, "caller", py.Missing("caller is not defined, as the macro was not used in a call block"))
	}
	for i, name := range m.def.Params {
		switch {
		case f.find(name) >= 0:
		case m.def.Defaults[i] != nil:
			m.r.bind(f, name, m.r.eval(f, m.def.Defaults[i]))
		default:
			m.r.bind(f, name, &py.Undefined{Why: func() string {
				return fmt.Sprintf("the macro %s was called without its argument %s", m.def.Name, name)
			}})
		}
	}
}
