// Package callargs reads the ways in which Salt's files spell the arguments of a
// call: as keys of their own, under arg and kwarg, or under args.
package callargs

import (
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Split separates a list's `- name: value` items from its bare ones.
func Split(items value.List) (bare value.List, named value.Map, err error) {
	var words []value.Value
	var keys value.MapBuilder
	for _, item := range items.All() {
		m, ok := item.(value.Map)
		if !ok {
			words = append(words, item)
		}
		for k, v := range m.All() {
			if _, twice := keys.Lookup(k); twice {
				return bare, named, fmt.Errorf("the argument %s is given twice", value.JSON(k))
			}
			keys.Put(k, v)
		}
	}
	return value.NewList(words...), keys.Map(), nil
}

// Take returns the arguments under arg, kwarg and args, and the other keys.
func Take(keys value.Map) (args value.List, kwargs, rest value.Map, err error) {
	if v := keys.Get("kwarg"); v != nil {
		if kwargs, err = coerce.As[value.Map](v); err != nil {
			return args, kwargs, rest, fmt.Errorf("kwarg: %w", err)
		}
	}
	bare, named, err := Split(List(keys.Get("args")))
	if err != nil {
		return args, kwargs, rest, fmt.Errorf("args: %w", err)
	}
	args, spelt := Keywords(List(keys.Get("arg")))
	return args.Append(bare.Items()...), spelt.Merge(kwargs).Merge(named), keys.Without("arg", "kwarg", "args"), nil
}

// List returns a list as it is, null as an empty one, and anything else as its one item.
func List(v value.Value) value.List {
	if list, ok := v.(value.List); ok || v == nil {
		return list
	}
	return value.NewList(v)
}
