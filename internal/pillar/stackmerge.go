package pillar

import (
	"fmt"

	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

// strategyKey names PillarStack's merge strategy within a map, or within the
// first item of a list.
const strategyKey = "__"

const (
	mergeLast  = "merge-last"
	mergeFirst = "merge-first"
	overwrite  = "overwrite"
	remove     = "remove"
)

// checkStrategies returns the path to the first unknown strategy.
func checkStrategies(v value.Value) ([]value.Value, error) {
	m, _ := v.(value.Map)
	if list, ok := v.(value.List); ok && list.Len() > 0 {
		m, _ = list.At(0).(value.Map)
	}
	switch strategy := strategyOf(m); strategy {
	case mergeLast, mergeFirst, overwrite, remove:
	default:
		return nil, fmt.Errorf("unknown strategy %q; want merge-last, merge-first, overwrite or remove", strategy)
	}
	for key, item := range m.All() {
		if path, err := checkStrategies(item); err != nil {
			return append([]value.Value{key}, path...), err
		}
	}
	return nil, nil
}

func strategyOf(m value.Map) string {
	if !m.Has(strategyKey) {
		return mergeLast
	}
	return fmt.Sprint(m.Get(strategyKey))
}

func cutStrategy(list value.List) (string, value.List) {
	if list.Len() > 0 {
		if first, _ := list.At(0).(value.Map); first.Has(strategyKey) {
			return strategyOf(first), value.NewList(list.Items()[1:]...)
		}
	}
	return mergeLast, list
}

// withoutStrategies is for data that has nothing below it to merge with.
func withoutStrategies(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Map:
		var b value.MapBuilder
		for key, item := range v.Without(strategyKey).All() {
			b.Put(key, withoutStrategies(item))
		}
		return b.Map()
	case value.List:
		_, rest := cutStrategy(v)
		return rest
	}
	return v
}

func stackValues(under, over value.Value) value.Value {
	switch over := over.(type) {
	case value.Map:
		if under, ok := under.(value.Map); ok {
			return stackMaps(under, over)
		}
	case value.List:
		if under, ok := under.(value.List); ok {
			return stackLists(under, over)
		}
	}
	return withoutStrategies(over)
}

func stackMaps(under, over value.Map) value.Map {
	strategy := strategyOf(over)
	over = over.Without(strategyKey)
	var b value.MapBuilder
	for key, v := range under.All() {
		if _, named := over.Lookup(key); strategy != overwrite && (strategy != remove || !named) {
			b.Put(key, v)
		}
	}
	for key, v := range over.All() {
		switch old, exists := b.Lookup(key); {
		case strategy == remove:
		case strategy == mergeFirst && exists:
			b.Put(key, stackValues(withoutStrategies(v), old))
		default:
			b.Put(key, stackValues(old, v))
		}
	}
	return b.Map()
}

func stackLists(under, over value.List) value.List {
	switch strategy, items := cutStrategy(over); strategy {
	case overwrite:
		return items
	case remove:
		return traverse.Except(under, items)
	case mergeFirst:
		return items.Append(under.Items()...)
	default:
		return under.Append(items.Items()...)
	}
}
