package grains

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// grain is one place, perhaps nested, in a draft of a machine's grains.
type grain struct {
	all   value.Map
	name  value.String
	steps []string
}

type editor struct{ store Store }

// edit runs change on a draft and stores that, unless this is a dry run.
func (e editor) edit(call *orchestrate.Call, change func(value.Map) (value.Map, error)) error {
	dry := func(before value.Map) (value.Map, error) {
		_, err := change(before)
		return before, err
	}
	switch {
	case e.store == nil:
		after, err := change(call.Grains)
		if err == nil && !call.Test && !value.Equal(after, call.Grains) {
			return errors.New("grains cannot be changed here; run this on a minion")
		}
		return err
	case call.Test:
		return e.store.Update(dry)
	}
	return e.store.Update(change)
}

// editGrain is edit for the grain that a key names.
func (e editor) editGrain(call *orchestrate.Call, key value.String, delimiter string, change func(*grain) orchestrate.Result) (result orchestrate.Result, err error) {
	steps, err := traverse.Split(key, delimiter)
	if err != nil {
		return result, err
	}
	err = e.edit(call, func(grains value.Map) (value.Map, error) {
		g := &grain{all: grains, name: key, steps: steps}
		result = change(g)
		return g.all, nil
	})
	return result, err
}

func (g *grain) get() (value.Value, bool) { return traverse.Walk(g.all, g.steps) }

// top returns the top-level grain that holds g, as Salt reports a change.
func (g *grain) top() value.Map {
	var b value.MapBuilder
	b.Put(g.key(0), g.all.Get(g.steps[0]))
	return b.Map()
}

// key returns a step as a key of a map, which is outside text if the name was.
func (g *grain) key(i int) value.String { return value.MarkedStr(g.steps[i], g.name.Marks()) }

// set is grains.set: without force it replaces no list or map, and puts none in
// the place of a plain value. With remove, the key goes as well as its value.
func (g *grain) set(v value.Value, force, remove bool) error {
	old, _ := g.get()
	switch {
	case force || old == nil:
	case isNested(old):
		return fmt.Errorf("%s holds %s; use force=True to replace it", g.name, value.TypeName(old))
	case isNested(v):
		return fmt.Errorf("%s holds a plain value; use force=True to replace it with %s", g.name, value.TypeName(v))
	}
	return placement{g, v, force, remove}.apply()
}

// setList replaces a grain that is a list, or is to become one.
func (g *grain) setList(list value.List) error { return placement{grain: g, value: list}.apply() }

// list returns a grain that should be a list. A missing one is empty, and
// convert makes a list of any other.
func (g *grain) list(convert bool) (value.List, error) {
	v, exists := g.get()
	list, ok := v.(value.List)
	switch {
	case ok || !exists || convert && v == nil:
		return list, nil
	case convert:
		return value.NewList(v), nil
	}
	return list, fmt.Errorf("%s holds %s, not a list", g.name, value.TypeName(v))
}

func isNested(v value.Value) bool {
	switch v.(type) {
	case value.List, value.Map:
		return true
	}
	return false
}

func asList(v value.Value) value.List {
	if list, ok := v.(value.List); ok {
		return list
	}
	return value.NewList(v)
}

// placement puts a value at a grain's place.
type placement struct {
	*grain
	value         value.Value
	force, remove bool
}

func (p placement) apply() error {
	all, err := p.intoMap(p.all, 0)
	if err == nil {
		p.all = all
	}
	return err
}

// into returns parent with the value placed below it, by the steps from i on.
func (p placement) into(parent value.Value, i int) (value.Value, error) {
	if i == len(p.steps) {
		return p.value, nil
	}
	switch parent := parent.(type) {
	case value.Map:
		return p.intoMap(parent, i)
	case value.List:
		return p.intoList(parent, i)
	}
	// A plain value that spells the next key grows into a map, as in Salt.
	if parent != nil && !p.force && !value.Equal(parent, p.key(i)) {
		return nil, fmt.Errorf("%s lies below the plain value %s; use force=True to replace that", p.name, pyfmt.Repr(parent))
	}
	return p.intoMap(value.Map{}, i)
}

func (p placement) intoMap(parent value.Map, i int) (value.Map, error) {
	if p.remove && i == len(p.steps)-1 {
		return parent.Without(p.steps[i]), nil
	}
	child, err := p.into(parent.Get(p.steps[i]), i+1)
	b := parent.Builder()
	b.Put(p.key(i), child)
	return b.Map(), err
}

// intoList uses the item that has the key or spells it, or else adds one.
func (p placement) intoList(parent value.List, i int) (value.Value, error) {
	items := parent.Items()
	at := slices.IndexFunc(items, func(item value.Value) bool {
		m, _ := item.(value.Map)
		return m.Has(p.steps[i]) || value.Equal(item, p.key(i))
	})
	if at < 0 {
		at, items = len(items), append(items, nil)
	}
	var err error
	items[at], err = p.into(items[at], i)
	return value.NewList(items...), err
}
