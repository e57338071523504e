// Package traverse reads, matches and merges nested data as Salt does.
package traverse

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// Delimiter separates the steps of a key, unless another is given.
const Delimiter = ":"

// Get returns what a key such as "a:b:0" leads to. An empty delimiter means [Delimiter].
func Get(data value.Value, key, delimiter string) (value.Value, bool) {
	return Walk(data, strings.Split(key, cmp.Or(delimiter, Delimiter)))
}

// Lookup is [Get] for a key that a template built. See [Split].
func Lookup(data value.Value, key value.String, delimiter string) (v value.Value, found bool, err error) {
	steps, err := Split(key, delimiter)
	if err != nil {
		return nil, false, err
	}
	v, found = Walk(data, steps)
	return v, found, nil
}

// Split returns the steps of a key. Outside text may name a step, but it may
// not add one, which would reach data that the key's author did not offer.
func Split(key value.String, delimiter string) ([]string, error) {
	delimiter = cmp.Or(delimiter, Delimiter)
	steps := strings.Split(key.Text(), delimiter)
	if !guard.IsOutside(key) {
		return steps, nil
	}
	at := 0
	for _, step := range steps[:len(steps)-1] {
		at += len(step) + len(delimiter)
		if _, err := guard.Pattern(key.Slice(at-len(delimiter), at), delimiter); err != nil {
			return nil, guard.Refuse(key, "would bring the delimiter "+strconv.Quote(delimiter)+" into a key")
		}
	}
	return steps, nil
}

// Walk follows steps through maps and lists. In a list, a step is first a key
// of any map in it, and then an index, which counts from the end if negative.
func Walk(data value.Value, steps []string) (value.Value, bool) {
	for _, step := range steps {
		found := false
		switch container := data.(type) {
		case value.Map:
			data, found = inMap(container, step)
		case value.List:
			data, found = inList(container, step)
		}
		if !found {
			return nil, false
		}
	}
	return data, true
}

// inMap also finds a key that YAML read as a number, a boolean or null.
func inMap(m value.Map, step string) (value.Value, bool) {
	if v, ok := m.Lookup(value.Str(step)); ok {
		return v, true
	}
	if n, err := strconv.ParseInt(step, 10, 64); err == nil {
		return m.Lookup(value.Int(n))
	}
	if f, err := strconv.ParseFloat(step, 64); err == nil && strings.Contains(step, ".") {
		return m.Lookup(value.Float(f))
	}
	if b, err := coerce.Bool(value.Str(step)); err == nil {
		return m.Lookup(value.Bool(b))
	}
	if step == "None" || step == "null" {
		return m.Lookup(nil)
	}
	return nil, false
}

func inList(list value.List, step string) (value.Value, bool) {
	var key value.Value = value.Str(step)
	index, err := strconv.Atoi(step)
	if err == nil {
		key = value.Int(index)
	}
	for _, item := range list.All() {
		embedded, _ := item.(value.Map)
		if v, ok := embedded.Lookup(key); ok {
			return v, true
		}
	}
	if index < 0 {
		index += list.Len()
	}
	if err != nil || index < 0 || index >= list.Len() {
		return nil, false
	}
	return list.At(index), true
}

// Nest returns v below the keys in steps, of which there is at least one.
func Nest(steps []string, v value.Value) value.Map {
	if len(steps) > 1 {
		v = Nest(steps[1:], v)
	}
	return value.NewMap(value.F(steps[0], v))
}

// Or returns what key leads to, or else fallback. If that is nil too, the caller
// gave no default, and Salt's is the empty string.
func Or(data value.Value, key value.String, delimiter string, fallback *value.Value) (value.Value, error) {
	v, found, err := Lookup(data, key, delimiter)
	switch {
	case found || err != nil:
		return v, err
	case fallback != nil:
		return *fallback, nil
	}
	return value.Str(""), nil
}

// Pick returns a map of each key to what [Or] finds for it.
func Pick(data value.Value, keys []value.String, delimiter string, fallback *value.Value) (value.Map, error) {
	var picked value.MapBuilder
	for _, key := range keys {
		v, err := Or(data, key, delimiter, fallback)
		if err != nil {
			return value.Map{}, err
		}
		picked.Put(key, v)
	}
	return picked.Map(), nil
}

// Keys lists the keys of a map in order.
func Keys(m value.Map) value.List {
	keys := make([]value.Value, 0, m.Len())
	for key := range m.All() {
		keys = append(keys, key)
	}
	return value.NewList(keys...)
}
