package value

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// From converts Go data. A Value stays as it is, also behind a pointer. The keys of a Go
// map are sorted, and a struct is read as encoding/json reads it.
func From(x any) (Value, error) {
	switch x := x.(type) {
	case nil:
		return nil, nil
	case Bool, Int, BigInt, Float, String, List, Map:
		return x.(Value), nil
	case bool:
		return Bool(x), nil
	case int:
		return Int(x), nil
	case int64:
		return Int(x), nil
	case float64:
		return Float(x), nil
	case string:
		return Str(x), nil
	case []any:
		items := make([]Value, len(x))
		for i, item := range x {
			var err error
			if items[i], err = From(item); err != nil {
				return nil, err
			}
		}
		return List{items}, nil
	case map[string]any:
		var b MapBuilder
		for _, name := range slices.Sorted(maps.Keys(x)) {
			item, err := From(x[name])
			if err != nil {
				return nil, err
			}
			b.Set(name, item)
		}
		return b.Map(), nil
	}
	// A pointer to a Value is a Value to the compiler, and JSON would lose its marks.
	if _, ok := x.(Value); ok {
		if pointer := reflect.ValueOf(x); pointer.Kind() == reflect.Pointer {
			if pointer.IsNil() {
				return nil, nil
			}
			return From(pointer.Elem().Interface())
		}
	}
	data, err := json.Marshal(x)
	if err != nil {
		return nil, fmt.Errorf("convert %T to a value: %w", x, err)
	}
	return ParseJSON(string(data), 0)
}

// Native converts v to plain Go data: nil, bool, int, *big.Int, float64, string,
// []any and map[string]any. Marks and the order of keys are lost, and secrets
// are not masked.
func Native(v Value) any {
	switch v := v.(type) {
	case Bool:
		return bool(v)
	case Int:
		return int(v)
	case BigInt:
		return v.Big()
	case Float:
		return float64(v)
	case String:
		return v.text
	case List:
		items := make([]any, v.Len())
		for i, item := range v.items {
			items[i] = Native(item)
		}
		return items
	case Map:
		entries := make(map[string]any, v.Len())
		for k, item := range v.All() {
			if s, ok := k.(String); ok {
				entries[s.text] = Native(item)
			} else {
				entries[string(JSON(k))] = Native(item)
			}
		}
		return entries
	}
	return nil
}
