package pongo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flosch/pongo2/v6"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// Work on large values costs steps too.
const (
	bytesPerStep = 32
	itemsPerStep = 8
)

// held is the marks that pass from a filter's input to its result.
const held = value.Outside | value.Secret

// box carries a value, marks and all, through pongo2.
type box struct{ v value.Value }

// named is an argument with its name.
type named struct {
	name string
	box
}

// item is one turn of a loop. Key is the item of a list, or the key of a map.
type item struct{ Key, Value box }

// size measures v in bytes, with each item counted as what it costs to convert.
func size(v value.Value) int {
	n := bytesPerStep / itemsPerStep
	switch v := v.(type) {
	case value.String:
		n += v.Len()
	case value.List:
		for _, item := range v.All() {
			n += size(item)
		}
	case value.Map:
		for k, item := range v.All() {
			n += size(k) + size(item)
		}
	}
	return n
}

func stretches(s value.String) int {
	n := 0
	for range s.Stretches() {
		n++
	}
	return n
}

// text returns v as it is printed. Null is nothing, as in pongo2.
func (r *run) text(v value.Value) (value.String, error) {
	switch v := v.(type) {
	case nil:
		return value.String{}, nil
	case value.String:
		return v, nil
	}
	if err := r.spend(size(v) / bytesPerStep); err != nil {
		return value.String{}, err
	}
	return pyfmt.Repr(v), nil
}

// Plain opens a box for pongo2. The caller answers for the marks.
func (f *frame) Plain(b box) (*pongo2.Value, error) {
	if err := f.spend(1 + size(b.v)/bytesPerStep); err != nil {
		return nil, err
	}
	if n, ok := b.v.(value.BigInt); ok {
		return pongo2.AsValue(n.String()), nil
	}
	return pongo2.AsValue(value.Native(b.v)), nil
}

// boxed takes back what pongo2 made from the inputs. If that is simply the inputs
// joined, each stretch keeps its own marks; otherwise all of it has all of them.
func (f *frame) boxed(result *pongo2.Value, inputs ...value.Value) (box, error) {
	if result.IsString() {
		if joined, ok := join(inputs, result.String()); ok {
			return box{joined}, nil
		}
	}
	var v value.Value
	var err error
	if texts, ok := result.Interface().([]string); ok {
		v = value.Strings(texts...)
	} else if v, err = value.From(result.Interface()); err != nil {
		return box{}, f.fail(err)
	}
	if marks := value.Marks(value.NewList(inputs...)) & held; marks != 0 {
		v = value.Marked(v, marks)
	}
	return box{v}, nil
}

// join returns the scalars joined, if that spells want.
func join(inputs []value.Value, want string) (value.String, bool) {
	var b value.StringBuilder
	for _, v := range inputs {
		switch v.(type) {
		case nil:
			continue
		case value.List, value.Map:
			return value.String{}, false
		}
		s, found := pyfmt.Str(v), false
		if want, found = strings.CutPrefix(want, s.Text()); !found {
			return value.String{}, false
		}
		b.Add(s)
	}
	return b.Build(), want == ""
}

// Mark starts an expression with operators.
func (f *frame) Mark() int { return len(f.operands) }

// Operand hands a value to an operator.
func (f *frame) Operand(b box) (*pongo2.Value, error) {
	f.operands = append(f.operands, b.v)
	return f.Plain(b)
}

// Result ends the expression that Mark started.
func (f *frame) Result(mark int, result *pongo2.Value) (box, error) {
	inputs := f.operands[mark:]
	f.operands = f.operands[:mark]
	return f.boxed(result, inputs...)
}

// Constant returns a literal of the file.
func (f *frame) Constant(i int) (box, error) { return box{f.program.constants[i]}, f.spend(1) }

// Keep passes a value on.
func (*frame) Keep(b box) box { return b }

// Named pairs an argument with its name.
func (*frame) Named(name string, b box) named { return named{name, b} }

// Truth tests a condition.
func (*frame) Truth(b box) bool { return value.Truth(b.v) }

func (f *frame) local(c *pongo2.ExecutionContext, name string) (any, bool) {
	found, ok := c.Private[name]
	if !ok {
		found, ok = f.inherited[name]
	}
	if wrapped, isWrapped := found.(*pongo2.Value); isWrapped {
		found = wrapped.Interface()
	}
	return found, ok
}

// Variable returns a variable, or null if there is none.
func (f *frame) Variable(c *pongo2.ExecutionContext, name string) (box, error) {
	if found, ok := f.local(c, variable(name)); ok {
		if _, isMacro := found.(macro); isMacro {
			return f.Macro(c, name)
		}
		b, _ := found.(box) // a parameter without an argument is nil
		return b, f.spend(1)
	}
	if name == "forloop" {
		loop, _ := f.local(c, name)
		v, err := value.From(loop)
		if err != nil {
			return box{}, f.fail(err)
		}
		return box{v}, f.spend(1 + size(v)/bytesPerStep)
	}
	return box{f.scope.Vars.Get(name)}, f.spend(1)
}

// Member follows keys and indexes. What is missing is null.
func (f *frame) Member(of box, path ...box) (box, error) {
	v := of.v
	for _, step := range path {
		switch within := v.(type) {
		case nil:
		case value.Map:
			v, _ = within.Lookup(step.v)
		case value.List:
			i, ok := step.v.(value.Int)
			if !ok {
				return box{}, f.fail(fmt.Errorf("a list has no member %s", value.JSON(step.v)))
			}
			if v = nil; i >= 0 && i < value.Int(within.Len()) {
				v = within.At(int(i))
			}
		default:
			return box{}, f.fail(fmt.Errorf("%s has no member %s", value.TypeName(v), value.JSON(step.v)))
		}
	}
	return box{v}, f.spend(1)
}

// Items lists the turns of a loop. Unlike in pongo2, a map keeps its order.
func (f *frame) Items(of box, reversed, sorted bool) ([]item, error) {
	var items []item
	switch v := of.v.(type) {
	case value.List:
		for _, each := range v.All() {
			items = append(items, item{Key: box{each}})
		}
	case value.Map:
		for k, each := range v.All() {
			items = append(items, item{box{k}, box{each}})
		}
	case value.String:
		if err := f.spend(v.Len()); err != nil {
			return nil, err
		}
		marks := v.Marks() & held
		for char := range strings.SplitSeq(v.Text(), "") {
			items = append(items, item{Key: box{value.MarkedStr(char, marks)}})
		}
	}
	if sorted {
		if err := f.spend(4*len(items) + size(of.v)/bytesPerStep); err != nil {
			return nil, err
		}
		slices.SortStableFunc(items, func(a, b item) int { return pyfmt.Compare(a.Key.v, b.Key.v) })
	}
	if reversed {
		slices.Reverse(items)
	}
	return items, nil
}
