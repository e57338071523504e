package traverse

import (
	"fmt"
	"slices"

	"github.com/natron/natron/value"
)

// Merge lays over on top of under, by one of Salt's strategies:
//
//	smart, recurse        as [Update]
//	none                  as [Update], but lists never join
//	overwrite, aggregate  as [Overlay]
//	list                  under's keys alone, with [under's, over's] where both have a value
func Merge(under, over value.Map, strategy string, joinLists bool) (value.Map, error) {
	switch strategy {
	case "", "smart", "recurse":
		return Update(under, over, joinLists), nil
	case "none":
		return Update(under, over, false), nil
	case "overwrite", "aggregate":
		return Overlay(under, over), nil
	case "list":
		b := under.Builder()
		for k, old := range under.All() {
			if v, ok := over.Lookup(k); ok {
				b.Put(k, value.NewList(old, v))
			}
		}
		return b.Map(), nil
	}
	return value.Map{}, fmt.Errorf("unknown merge strategy %q; want smart, recurse, overwrite, aggregate, list or none", strategy)
}

// Overlay returns under with each of over's keys set, whatever it held before.
func Overlay(under, over value.Map) value.Map {
	b := under.Builder()
	for k, v := range over.All() {
		b.Put(k, v)
	}
	return b.Map()
}

// Update merges maps at every depth. With joinLists, a list of under's gains
// the items of over's that it lacks; otherwise it is replaced.
func Update(under, over value.Map, joinLists bool) value.Map {
	if !joinLists {
		return under.Merge(over)
	}
	b := under.Builder()
	for k, v := range over.All() {
		switch old, _ := under.Lookup(k); old := old.(type) {
		case value.Map:
			if m, ok := v.(value.Map); ok {
				v = Update(old, m, true)
			}
		case value.List:
			if list, ok := v.(value.List); ok {
				v = Join(old, list)
			}
		}
		b.Put(k, v)
	}
	return b.Map()
}

// Join returns list followed by the items of more that it lacks.
func Join(list, more value.List) value.List {
	return list.Append(Except(more, list).Items()...)
}

// Except returns the items of list that unwanted does not hold.
func Except(list, unwanted value.List) value.List {
	var scalars value.MapBuilder
	var nested []value.Value
	for _, item := range unwanted.All() {
		switch item.(type) {
		case value.List, value.Map:
			nested = append(nested, item)
		default:
			scalars.Put(item, nil)
		}
	}
	return value.NewList(slices.DeleteFunc(list.Items(), func(item value.Value) bool {
		_, ok := scalars.Lookup(item)
		return ok || Contains(nested, item)
	})...)
}

// Contains reports whether one of the items equals v.
func Contains(items []value.Value, v value.Value) bool {
	return slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, v) })
}
