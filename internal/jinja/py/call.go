package py

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Func is a filter, a test, a method or a global function.
type Func struct {
	// Params names the parameters, with spaces between. After them, "*" takes
	// any more positional arguments and "**" any more keyword arguments.
	Params string
	Run    func(*Call) Value
}

// Call is one call of a function.
type Call struct {
	*Thread
	Name string
	// Self is a method's receiver, or what a filter or a test is applied to.
	Self   Value
	Args   []Value
	Kwargs []Kwarg

	params string
	room   [2]Value // for Args, as most calls have no more
}

// Kwarg is a keyword argument.
type Kwarg struct {
	Name  value.String
	Value Value
}

// absent fills the place of an argument that was not given, before one that was.
type absent struct{}

// NewCall returns a call without arguments.
func (t *Thread) NewCall(name string, self Value) *Call {
	t.Step(4)
	c := &Call{Thread: t, Name: name, Self: self}
	c.Args = c.room[:0]
	return c
}

// Invoke moves c's keyword arguments to their places, and runs the function.
func (f Func) Invoke(c *Call) Value {
	c.params = f.Params
	if len(c.Kwargs) > 0 {
		c.placeKwargs()
	}
	if len(c.Args) == 0 {
		return f.Run(c)
	}
	most := 0
	for name := range strings.FieldsSeq(f.Params) {
		if name == "*" || most == len(c.Args) {
			return f.Run(c)
		} else if name != "**" {
			most++
		}
	}
	if len(c.Args) > most {
		c.Failf("got %d arguments, but takes at most %d", len(c.Args), most)
	}
	return f.Run(c)
}

func (c *Call) placeKwargs() {
	names := strings.Fields(c.params)
	var others []Kwarg
	for _, kw := range c.Kwargs {
		c.Step(8)
		i := slices.Index(names, kw.Name.Text())
		switch named := i >= 0 && names[i][0] != '*'; {
		case named && c.Has(i):
			c.Failf("got the argument %s twice", kw.Name)
		case named:
			for len(c.Args) <= i {
				c.Args = append(c.Args, absent{})
			}
			c.Args[i] = kw.Value
		case slices.Contains(names, "**"):
			others = append(others, kw)
		default:
			c.Failf("has no argument %s%s", c.Show(kw.Name), suggest.Hint(kw.Name.String(), names))
		}
	}
	c.Kwargs = others
}

// Failf ends the thread with an error that names the function.
func (c *Call) Failf(format string, args ...any) {
	Failf("%s: %w", c.Name, fmt.Errorf(format, args...))
}

// Has reports whether argument i was given.
func (c *Call) Has(i int) bool {
	if i >= len(c.Args) {
		return false
	}
	_, skipped := c.Args[i].(absent)
	return !skipped
}

// Given reports whether argument i was given, and is not None.
func (c *Call) Given(i int) bool { return c.Has(i) && c.Args[i] != nil }

func (c *Call) param(i int) string {
	if names := strings.Fields(c.params); i < len(names) && names[i][0] != '*' {
		return names[i]
	}
	return fmt.Sprint("number ", i+1)
}

// Arg returns argument i, which is required.
func (c *Call) Arg(i int) Value {
	if !c.Has(i) {
		c.Failf("the argument %s is missing", c.param(i))
	}
	return c.Args[i]
}

// ArgOr returns argument i, or a default.
func (c *Call) ArgOr(i int, otherwise Value) Value {
	if !c.Has(i) {
		return otherwise
	}
	return c.Args[i]
}

// Flag returns the truth of argument i, or a default.
func (c *Call) Flag(i int, otherwise bool) bool { return Truth(c.ArgOr(i, value.Bool(otherwise))) }

// Int returns argument i, which must be an integer.
func (c *Call) Int(i int) int {
	n, ok := AsInt(c.Arg(i))
	if !ok {
		c.Failf("the argument %s is %s, not an integer of ordinary size", c.param(i), TypeName(c.Args[i]))
	}
	return n
}

// IntOr is [Call.Int] with a default, which None also selects.
func (c *Call) IntOr(i, otherwise int) int {
	if !c.Given(i) {
		return otherwise
	}
	return c.Int(i)
}

// String returns argument i, which must be a string, and charges for reading it.
func (c *Call) String(i int) value.String {
	s, ok := c.read(c.Arg(i))
	if !ok {
		c.Failf("the argument %s is %s, not a string", c.param(i), TypeName(c.Args[i]))
	}
	return s
}

// StringOr is [Call.String] with a default, which None also selects.
func (c *Call) StringOr(i int, otherwise string) value.String {
	if !c.Given(i) {
		return value.Str(otherwise)
	}
	return c.String(i)
}

// Text returns Self, which must be a string, and charges for reading it.
func (c *Call) Text() value.String {
	s, ok := c.read(c.Self)
	if !ok {
		c.Failf("got %s, not a string", TypeName(c.Self))
	}
	return s
}

func (c *Call) read(v Value) (value.String, bool) {
	s, ok := AsString(v)
	if b, isBytes := v.(Bytes); isBytes {
		s, ok = b.String, true
	}
	c.Step(s.Len() / 8)
	return s, ok
}

// Derived returns text that is marked as made from Self and all the arguments.
func (c *Call) Derived(text string) value.String {
	return c.Derive(text, append([]Value{c.Self}, c.Args...)...)
}

// Builtin is a function, or a method with its receiver, as a value.
type Builtin struct {
	Name string
	Self Value
	Func Func
}

// TypeName implements [Object].
func (b *Builtin) TypeName() string { return "the function " + b.Name }

// Attr implements [Object].
func (b *Builtin) Attr(value.String) (Value, bool) { return nil, false }

// Call implements [Callable].
func (b *Builtin) Call(c *Call) Value {
	c.Name, c.Self = b.Name, b.Self
	return b.Func.Invoke(c)
}
