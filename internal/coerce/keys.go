package coerce

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// KeyError says under which key of a map a fault is.
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// EachKey reads a map, or null, up to the first error, which it returns as a [*KeyError].
func EachKey(v value.Value, read func(key string, v value.Value) error) error {
	if v == nil {
		return nil
	}
	m, err := As[value.Map](v)
	for key, item := range m.All() {
		if err := read(fmt.Sprint(key), item); err != nil {
			return &KeyError{fmt.Sprint(key), err}
		}
	}
	return err
}

// Keys has the target of each key of a map, as [Store] takes it.
type Keys map[string]any

// Read stores a map's values. Null counts as not given, and another key is an error.
func (k Keys) Read(v value.Value) error {
	return EachKey(v, func(key string, v value.Value) error {
		switch target, known := k[key]; {
		case !known:
			return UnknownKey(key, slices.Sorted(maps.Keys(k)))
		case v != nil:
			return Store(target, v)
		}
		return nil
	})
}

// Store gives v to a func(value.Value) error, or puts it in a pointer that [Into] can fill.
func Store(target any, v value.Value) error {
	if read, ok := target.(func(value.Value) error); ok {
		return read(v)
	}
	return Into(reflect.ValueOf(target).Elem(), v)
}

// UnknownKey names the closest of the known keys, or else lists them.
func UnknownKey(key string, known []string) error {
	return errors.New("unknown key" + suggest.Keys(key, known))
}
