package jinja

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// guess evaluates x for a [Sketch]. What fails, or hangs on a stand-in, is a stand-in.
func (r *renderer) guess(f *frame, x syntax.Expr) (v py.Value) {
	s := r.sketch
	outer := s.operands
	s.operands = nil
	done := r.attempt(func() {
		switch x := x.(type) {
		case *syntax.Name:
			v = r.guessVariable(f, x)
		case *syntax.Call:
			v = r.guessCall(f, x)
		default:
			v = r.expression(f, x)
		}
	})
	operation, keepsText := operationOf(x)
	switch vague := operation != "" && slices.ContainsFunc(s.operands, isVague); {
	case vague && (!done || !keepsText):
		v = s.derive(operation, s.operands)
	case !done:
		v = s.fresh()
	case isContainer(v) && s.spoilt[v].Len() > 0:
		v = s.spoilt[v]
	}
	s.operands = outer
	s.operands = append(s.operands, v)
	return v
}

// operationOf names what x does to its operands, or is "" if it only holds or picks
// them. An operation that keeps text may be applied to a stand-in as it is.
func operationOf(x syntax.Expr) (name string, keepsText bool) {
	switch x := x.(type) {
	case *syntax.Attr:
		return "." + x.Name, false
	case *syntax.Item:
		return "[]", false
	case *syntax.Slice:
		return "[:]", false
	case *syntax.Compare:
		return fmt.Sprint(x.Ops), false
	case *syntax.Filter:
		return "|" + x.Name, slices.Contains([]string{"indent", "trim", "string", "safe"}, x.Name) && !x.Test
	case *syntax.Unary:
		if x.Op != "not" {
			return x.Op, false
		}
	case *syntax.Binary:
		if x.Op != "and" && x.Op != "or" {
			return x.Op, x.Op == "+"
		}
	}
	return "", false
}

// derive returns the stand-in for an operation. It is the same for the same scalars.
func (s *Sketch) derive(operation string, operands []py.Value) value.String {
	parts := []any{operation}
	for _, v := range operands {
		if _, isScalar := v.(value.Value); !isScalar && v != nil {
			return s.fresh()
		}
		parts = append(parts, v)
	}
	return StandIn(parts...)
}

func isContainer(v py.Value) bool {
	switch v.(type) {
	case *py.List, *py.Dict:
		return true
	}
	return false
}

func (s *Sketch) spoil(values ...py.Value) {
	for _, v := range values {
		if isContainer(v) {
			s.spoilt[v] = s.fresh()
		}
	}
}

func (r *renderer) guessVariable(f *frame, x *syntax.Name) py.Value {
	v := r.expression(f, x)
	if _, ok := v.(salt); ok {
		return StandIn(x.Name)
	}
	missing, ok := v.(*py.Undefined)
	if !ok || f.binds(x.Name) {
		return v
	}
	if !r.template.asksAbout(x.Name) {
		r.sketch.Unbound = append(r.sketch.Unbound, &Error{Path: r.template.path, Line: x.Line(), Err: errors.New(missing.Why())})
	}
	return StandIn(x.Name)
}

func (f *frame) binds(name string) bool {
	return f != nil && (f.find(name) >= 0 || f.parent.binds(name))
}

// asksAbout reports whether the template allows for a variable's being undefined.
func (t *Template) asksAbout(name string) bool {
	return slices.ContainsFunc(t.file.Filters, func(f *syntax.Filter) bool {
		return dotted(f.X, 0) == name && slices.Contains([]string{"defined", "undefined", "default", "d"}, f.Name)
	})
}

func (r *renderer) guessCall(f *frame, x *syntax.Call) py.Value {
	s, fn := r.sketch, r.eval(f, x.Fn)
	c := r.arguments(f, r.NewCall("", nil), x.Args, x.Pos)
	operands := slices.Clone(s.operands)
	if x.Caller != nil {
		c.Kwargs = append(c.Kwargs, py.Kwarg{Name: value.Str("caller"), Value: r.newMacro(f, x.Caller)})
	}
	if m, ok := fn.(*macro); ok {
		if s.active[m.def] { // on unknown data it might never stop
			return s.fresh()
		}
		s.active[m.def] = true
		defer delete(s.active, m.def)
		return c.Apply(fn)
	}
	if !slices.ContainsFunc(operands, isVague) {
		return c.Apply(fn)
	}
	if isVague(fn) {
		s.spoil(c.Args...) // as defaults.merge does
		return StandIn(s.derive("()", operands), r.template.path, x.Line())
	}
	name := dotted(x.Fn, 0)
	method, isMethod := x.Fn.(*syntax.Attr)
	if isMethod {
		name = method.Name
	}
	switch name {
	case "append", "insert", "namespace":
		return c.Apply(fn)
	case "update", "extend", "setdefault", "pop", "remove":
		if isMethod {
			s.spoil(r.eval(f, method.X))
		}
	}
	return s.fresh()
}
