package jinja

import (
	"fmt"

	"github.com/natron/natron/internal/jinja/builtin"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

func (r *renderer) eval(f *frame, x syntax.Expr) (v py.Value) {
	r.Enter()
	if r.sketch != nil {
		v = r.guess(f, x)
	} else {
		v = r.expression(f, x)
	}
	r.Leave()
	return v
}

func (r *renderer) expression(f *frame, x syntax.Expr) py.Value {
	switch x := x.(type) {
	case nil:
		return nil
	case *syntax.Const:
		return x.Value
	case *syntax.Name:
		r.line = x.Line()
		return r.variable(f, x.Name)
	case *syntax.List:
		return py.NewList(r.evalAll(f, x.Items))
	case *syntax.Tuple:
		return py.NewTuple(r.evalAll(f, x.Items)...)
	case *syntax.Dict:
		return r.dict(f, x)
	case *syntax.Attr:
		return r.attr(r.eval(f, x.X), x)
	case *syntax.Item:
		return r.item(f, x)
	case *syntax.Slice:
		return r.Slice(r.eval(f, x.X), r.eval(f, x.Start), r.eval(f, x.Stop), r.eval(f, x.Step))
	case *syntax.Unary:
		if x.Op == "not" {
			return value.Bool(!r.truth(r.eval(f, x.X)))
		}
		return r.Unary(x.Op, r.eval(f, x.X))
	case *syntax.Binary:
		return r.binary(f, x)
	case *syntax.Concat:
		return r.concat(f, x)
	case *syntax.Compare:
		return value.Bool(r.compare(f, x))
	case *syntax.Cond:
		return r.choose(f, x)
	case *syntax.Call:
		return r.call(f, x)
	case *syntax.Filter:
		return r.filter(f, x)
	case *syntax.Capture:
		return r.captureText(func() { r.exec(&frame{parent: f}, x.Body) })
	case *syntax.Macro:
		return r.newMacro(f, x)
	case *syntax.Import:
		return r.importModule(f, x)
	case *syntax.Load:
		return r.loadData(f, x)
	}
	panic(fmt.Sprintf("no evaluation for %T", x))
}

func (r *renderer) evalAll(f *frame, xs []syntax.Expr) []py.Value {
	r.Alloc(64 + 16*len(xs))
	values := make([]py.Value, len(xs))
	for i, x := range xs {
		values[i] = r.eval(f, x)
	}
	return values
}

func (r *renderer) dict(f *frame, x *syntax.Dict) py.Value {
	r.Alloc(64)
	d := &py.Dict{}
	for i, k := range x.Keys {
		d.Put(&r.Thread, r.eval(f, k), r.eval(f, x.Values[i]))
	}
	return d
}

func (r *renderer) attr(owner py.Value, x *syntax.Attr) py.Value {
	r.line = x.Line()
	r.Step(1 + len(x.Name)/64)
	if v, ok := r.Dot(owner, value.Str(x.Name)); ok {
		return v
	}
	return r.Lacks(x.Source, owner, value.Str(x.Name))
}

func (r *renderer) item(f *frame, x *syntax.Item) py.Value {
	owner, k := r.eval(f, x.X), r.eval(f, x.Key)
	r.line = x.Line()
	if v, ok := r.Item(owner, k); ok {
		return v
	}
	return r.Lacks(x.Source, owner, k)
}

func (r *renderer) binary(f *frame, x *syntax.Binary) py.Value {
	left := r.eval(f, x.X)
	if x.Op == "and" || x.Op == "or" {
		if r.truth(left) == (x.Op == "or") {
			return left
		}
		return r.eval(f, x.Y)
	}
	right := r.eval(f, x.Y)
	r.line = x.Line()
	return r.Binary(x.Op, left, right)
}

func (r *renderer) concat(f *frame, x *syntax.Concat) py.Value {
	b := r.Builder()
	for _, part := range x.Parts {
		v := r.eval(f, part)
		if r.autoescape {
			v = r.Escape(v)
		}
		b.Add(r.Str(v))
	}
	if r.autoescape {
		return py.Markup{String: b.Build()}
	}
	return b.Build()
}

func (r *renderer) compare(f *frame, x *syntax.Compare) bool {
	left := r.eval(f, x.X)
	for i, op := range x.Ops {
		right := r.eval(f, x.Others[i])
		if !r.Compare(op, left, right) {
			return false
		}
		left = right
	}
	return true
}

func (r *renderer) choose(f *frame, x *syntax.Cond) py.Value {
	switch {
	case r.truth(r.eval(f, x.Test)):
		return r.eval(f, x.Then)
	case x.Else == nil:
		return py.Omitted{}
	}
	return r.eval(f, x.Else)
}

func (r *renderer) call(f *frame, x *syntax.Call) py.Value {
	var fn py.Value
	if attr, ok := x.Fn.(*syntax.Attr); ok {
		owner := r.eval(f, attr.X)
		if method := py.Method(owner, attr.Name); method.Run != nil { // spares binding it
			return method.Invoke(r.arguments(f, r.NewCall(attr.Name, owner), x.Args, x.Pos))
		}
		fn = r.attr(owner, attr)
	} else {
		fn = r.eval(f, x.Fn)
	}
	py.Need(fn)
	c := r.arguments(f, r.NewCall("", nil), x.Args, x.Pos)
	if x.Caller != nil {
		c.Kwargs = append(c.Kwargs, py.Kwarg{Name: value.Str("caller"), Value: r.newMacro(f, x.Caller)})
	}
	return c.Apply(fn)
}

func (r *renderer) filter(f *frame, x *syntax.Filter) py.Value {
	fn := r.template.filters[x.Index]
	c := r.arguments(f, r.NewCall(x.Name, r.eval(f, x.X)), x.Args, x.Pos)
	if fn.Run == nil {
		py.Failf("%w", builtin.New().Unknown(x.Name, x.Test))
	}
	return fn.Invoke(c)
}

// arguments evaluates args into c, for a call at pos.
func (r *renderer) arguments(f *frame, c *py.Call, args []syntax.Arg, pos syntax.Pos) *py.Call {
	for _, arg := range args {
		switch v := r.eval(f, arg.Value); arg.Name {
		case "":
			c.Args = append(c.Args, v)
		case "*":
			c.Args = append(c.Args, r.Collect(v)...)
		case "**":
			r.spread(c, v)
		default:
			c.Kwargs = append(c.Kwargs, py.Kwarg{Name: value.Str(arg.Name), Value: v})
		}
	}
	r.line = pos.Line()
	return c
}

func (r *renderer) spread(c *py.Call, v py.Value) {
	d, ok := v.(*py.Dict)
	if !ok {
		py.Failf("** needs a map, not %s", py.TypeName(v))
	}
	for _, kw := range c.Kwargs {
		if _, twice := d.Get(&r.Thread, kw.Name); twice {
			py.Failf("the argument %s is given twice", kw.Name)
		}
	}
	for k, item := range d.All(&r.Thread) {
		name, ok := py.AsString(k)
		if !ok {
			py.Failf("** needs keys that are strings, not %s", py.TypeName(k))
		}
		r.Alloc(bindingSize)
		c.Kwargs = append(c.Kwargs, py.Kwarg{Name: name, Value: item})
	}
}
