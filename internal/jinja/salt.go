package jinja

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// salt is the variable "salt", a module such as salt.pillar, or a function
// such as salt.pillar.get, as its name has no part, one or two.
type salt struct {
	r    *renderer
	name string
}

func (s salt) TypeName() string { return strings.TrimSuffix("salt."+s.name, ".") }

func (s salt) qualify(name string) string { return strings.TrimPrefix(s.name+"."+name, ".") }

func (s salt) Attr(name value.String) (py.Value, bool) {
	s.r.Step(2 + name.Len()/8)
	full := s.qualify(py.Must(guard.Trusted(name, "would choose the function to call")))
	switch {
	case name.Marks()&value.Secret != 0:
		py.Failf("a secret cannot be the name of a function")
	case full == "get":
		return &py.Builtin{Name: "salt.get", Func: py.Func{Params: "name default", Run: s.get}}, true
	}
	return salt{s.r, full}, !strings.Contains(full, ".") || s.has(full)
}

func (s salt) has(name string) bool { return s.r.scope.Salt != nil && s.r.scope.Salt.Has(name) }

func (s salt) get(c *py.Call) py.Value {
	if fn, ok := s.Attr(c.String(0)); ok {
		return fn
	}
	return c.ArgOr(1, nil)
}

// Contains serves 'a.b' in salt.
func (s salt) Contains(v py.Value) bool {
	name := s.r.Str(v)
	s.r.Step(name.Len() / 8)
	return s.has(s.qualify(name.Text()))
}

// Lacks words the error for a function that does not exist.
func (s salt) Lacks(k py.Value) string {
	name, hint := s.qualify(s.r.Str(k).String()), ""
	if s.r.scope.Salt == nil {
		return fmt.Sprintf("cannot call %.100s: no functions can be called from here", name)
	}
	if lister, ok := s.r.scope.Salt.(interface{ Names() []string }); ok {
		hint = suggest.Hint(name, lister.Names())
	}
	return fmt.Sprintf("unknown function %.100q%s", name, hint)
}

func (s salt) Call(c *py.Call) py.Value {
	if c.Name = s.name; !s.has(s.name) {
		py.Failf("%s", salt{r: s.r}.Lacks(value.Str(s.name)))
	}
	args := make([]value.Value, len(c.Args))
	for i, arg := range c.Args {
		args[i], _ = c.Freeze(arg)
	}
	var kwargs value.MapBuilder
	for _, kw := range c.Kwargs {
		v, _ := c.Freeze(kw.Value)
		kwargs.Put(kw.Name, v)
	}
	c.Step(8)
	c.Poll()
	result, err := s.r.scope.Salt.Call(c.Context, s.name, value.NewList(args...), kwargs.Map())
	if err != nil {
		if strings.HasPrefix(err.Error(), s.name+": ") {
			py.Failf("%w", err)
		}
		c.Failf("%w", err)
	}
	if text, ok := result.(value.String); ok {
		c.Alloc(text.Len())
	}
	if dest, ok := changedInPlace(c); ok {
		if merged, ok := result.(value.Map); ok {
			s.r.overwrite(dest, merged)
			return dest
		}
	}
	return py.Thaw(result)
}

// changedInPlace returns the map that a call is meant to change. Formulas rely
// on that, but a function sees only a frozen copy, so its result is written back.
func changedInPlace(c *py.Call) (*py.Dict, bool) {
	if c.Name != "slsutil.update" && c.Name != "defaults.merge" && c.Name != "defaults.update" {
		return nil, false
	}
	const inPlaceArg = 3 // of the two in defaults
	dest, inPlace := c.ArgOr(0, nil), c.Name == "slsutil.update" || c.Flag(inPlaceArg, true)
	for _, kw := range c.Kwargs {
		switch kw.Name.Text() {
		case "dest":
			dest = kw.Value
		case "in_place":
			inPlace = py.Truth(kw.Value)
		}
	}
	d, ok := dest.(*py.Dict)
	return d, ok && inPlace
}

// overwrite stores the entries of m in d. The maps within d stay the same maps.
func (r *renderer) overwrite(d *py.Dict, m value.Map) {
	r.Enter()
	for k, v := range m.All() {
		old, _ := d.Get(&r.Thread, k)
		inner, wasMap := old.(*py.Dict)
		if next, isMap := v.(value.Map); wasMap && isMap {
			r.overwrite(inner, next)
		} else {
			d.Put(&r.Thread, k, py.Thaw(v))
		}
	}
	r.Leave()
}

// ifElse is Salt's ifelse: the value after the first condition that is true or
// matches this minion, or else the last argument.
func (r *renderer) ifElse(c *py.Call) py.Value {
	if len(c.Args)%2 == 0 {
		c.Failf("needs pairs of a condition and a value, and then a default")
	}
	matcher, options := salt{r, "match.compound"}, []py.Kwarg(nil)
	for _, kw := range c.Kwargs {
		switch kw.Name.Text() {
		case "tgt_type":
			matcher.name = "match." + py.Must(guard.Trusted(c.Str(kw.Value), "would choose the function to call"))
		case "minion_id":
			options = append(options, kw)
		default:
			c.Failf("the argument %s is not supported", c.Show(kw.Name))
		}
	}
	for i := 0; i+1 < len(c.Args); i += 2 {
		condition := c.Args[i]
		if _, isTarget := py.AsString(condition); isTarget {
			match := c.NewCall("", nil)
			match.Args, match.Kwargs = append(match.Args, condition), options
			condition = matcher.Call(match)
		}
		if py.Truth(condition) {
			return c.Args[i+1]
		}
	}
	return c.Args[len(c.Args)-1]
}
