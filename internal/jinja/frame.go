package jinja

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/jinja/builtin"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

const (
	scanLimit   = 16 // a scan beats hashing up to about this many variables
	bindingSize = 64
)

type binding struct {
	name  string
	value py.Value
}

// frame is one scope of variables.
type frame struct {
	parent *frame
	vars   []binding
	index  map[string]int // nil up to scanLimit variables
}

func (f *frame) find(name string) int {
	if f.index == nil {
		return slices.IndexFunc(f.vars, func(b binding) bool { return b.name == name })
	}
	if i, ok := f.index[name]; ok {
		return i
	}
	return -1
}

func (f *frame) reset() { f.vars, f.index = f.vars[:0], nil }

func (r *renderer) bind(f *frame, name string, v py.Value) {
	r.Step(len(name) / 64)
	if i := f.find(name); i >= 0 {
		f.vars[i].value = v
		return
	}
	if len(f.vars) == cap(f.vars) {
		f.vars = slices.Grow(f.vars, 4)
		r.Alloc(bindingSize * cap(f.vars))
	}
	f.vars = append(f.vars, binding{name, v})
	if len(f.vars) <= scanLimit {
		return
	}
	if f.index == nil {
		f.index = map[string]int{}
	}
	for i := len(f.index); i < len(f.vars); i++ {
		r.Step(4)
		f.index[f.vars[i].name] = i
	}
}

// snapshot returns a frame of all that f sees now.
func (r *renderer) snapshot(f *frame) *frame {
	flat := &frame{}
	for ; f != nil; f = f.parent {
		r.Step(1 + len(f.vars))
		for _, b := range f.vars {
			if flat.find(b.name) < 0 {
				r.bind(flat, b.name, b.value)
			}
		}
	}
	return flat
}

// variable looks in the template's scopes, then in the render's, then among the globals.
func (r *renderer) variable(innermost *frame, name string) py.Value {
	for f := innermost; f != nil; f = f.parent {
		if i := f.find(name); i >= 0 {
			return f.vars[i].value
		}
		r.Step(1 + len(name)/64)
	}
	if name == "salt" {
		return salt{r: r}
	}
	if v, ok := r.vars.Field(&r.Thread, name); ok {
		return v
	}
	if fn := r.global(name, innermost); fn.Run != nil {
		r.Alloc(bindingSize)
		return &py.Builtin{Name: name, Func: fn}
	}
	if name == "self" {
		return blocks{r, r.unit}
	}
	r.Alloc(bindingSize)
	return &py.Undefined{Why: func() string {
		return fmt.Sprintf("%.100s is not defined%s", name, py.Hint(name, r.names(innermost)))
	}}
}

func (r *renderer) global(name string, f *frame) py.Func {
	switch name {
	case "show_full_context":
		return py.Func{Run: func(*py.Call) py.Value { return r.fullContext(f) }}
	case "ifelse":
		return py.Func{Params: "* **", Run: r.ifElse}
	}
	return builtin.Global(name)
}

// fullContext returns the variables that are plain data.
func (r *renderer) fullContext(f *frame) *py.Dict {
	all := &py.Dict{}
	all.Update(&r.Thread, &r.vars)
	for _, b := range r.snapshot(f).vars {
		if _, isObject := b.value.(py.Object); !isObject && py.IsDefined(b.value) {
			all.Set(&r.Thread, b.name, b.value)
		}
	}
	return all
}

func (r *renderer) names(f *frame) []string {
	names := []string{"salt"}
	for _, b := range r.snapshot(f).vars {
		names = append(names, b.name)
	}
	for k := range r.scope.Vars.All() {
		if s, ok := k.(value.String); ok {
			names = append(names, s.String())
		}
	}
	return names
}

func (r *renderer) assign(f *frame, target syntax.Expr, v py.Value) {
	switch target := target.(type) {
	case *syntax.Name:
		r.bind(f, target.Name, v)
	case *syntax.Attr:
		owner := r.eval(f, target.X)
		ns, ok := owner.(*builtin.Namespace)
		if !ok {
			py.Failf("cannot set an attribute of %s: it is %s, not a namespace", target.Source, py.TypeName(owner))
		}
		ns.Set(target.Name, v)
	case *syntax.Tuple:
		if !py.IsIterable(v) {
			py.Failf("cannot unpack %s into %d names", py.TypeName(v), len(target.Items))
		}
		parts := r.Sequence(v)
		if parts.Len() != len(target.Items) {
			py.Failf("cannot unpack %s of length %d into %d names", py.TypeName(v), parts.Len(), len(target.Items))
		}
		for i, item := range target.Items {
			r.Step(1)
			r.assign(f, item, parts.At(i))
		}
	}
}
