package ruletest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// source is a file being read, with the faults found so far.
type source struct {
	file   string
	doc    *saltyaml.Document
	faults []Failure
}

// node is a value at its place in a source.
type node struct {
	*source
	value value.Value
	path  []value.Value
}

func (n node) line() int { return max(n.doc.Line(n.path...), 1) }

// key returns the nearest key on the way to the node.
func (n node) key() string {
	for _, step := range slices.Backward(n.path) {
		if key, ok := step.(value.String); ok {
			return key.Text()
		}
	}
	return "the test"
}

func (n node) failf(format string, args ...any) {
	// An alias brings the same fault again.
	if fault := (Failure{File: n.file, Line: n.line(), Message: fmt.Sprintf(format, args...)}); !slices.Contains(n.faults, fault) {
		n.faults = append(n.faults, fault)
	}
}

func (n node) child(step, v value.Value) node {
	return node{n.source, v, append(slices.Clip(n.path), step)}
}

func (n node) isMap() bool {
	_, ok := n.value.(value.Map)
	return ok
}

func (n node) has(key string) bool {
	m, _ := n.value.(value.Map)
	return m.Has(key)
}

// items returns those of a list. Anything else is a list of one.
func (n node) items() []node {
	list, ok := n.value.(value.List)
	if !ok {
		return []node{n}
	}
	items := make([]node, list.Len())
	for i, item := range list.All() {
		items[i] = n.child(value.Int(i), item)
	}
	return items
}

// entries gives see each entry of a map.
func (n node) entries(see func(key string, entry node)) {
	var m value.Map
	n.into(&m)
	for k, v := range m.All() {
		see(fmt.Sprint(k), n.child(k, v))
	}
}

// keys says where each key of a map goes: into a pointer, or to a func(node).
type keys map[string]any

// read takes a map apart, and refuses the keys that are not known.
func (n node) read(known keys) {
	n.entries(func(key string, entry node) {
		switch target := known[key].(type) {
		case nil:
			entry.failf("unknown key %q%s", key, hint(key, sortedKeys(known)))
		case func(node):
			target(entry)
		default:
			entry.into(target)
		}
	})
}

func (n node) into(pointer any) {
	if err := coerce.Into(reflect.ValueOf(pointer).Elem(), n.value); err != nil {
		n.failf("%s: %v", n.key(), err)
	}
}

// word returns the node's text, which must be one of the choices.
func (n node) word(choices ...string) string {
	word := fmt.Sprint(n.value)
	if text, ok := n.value.(value.String); !ok || !slices.Contains(choices, text.Text()) {
		n.failf("%s: %s is not a word for this%s", n.key(), value.JSON(n.value), hint(word, choices))
	}
	return word
}

func (n node) time() time.Time {
	for _, layout := range []string{time.RFC3339Nano, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.Parse(layout, fmt.Sprint(n.value)); err == nil {
			return t.UTC()
		}
	}
	n.failf("%s: got %s, want a time such as 2030-01-02T15:04:05Z", n.key(), value.JSON(n.value))
	return time.Time{}
}

// since reads how long after the start something is, given as that or as a date and time.
func (n node) since(start time.Time) (d time.Duration) {
	if _, err := coerce.Duration(n.value); err != nil && strings.Count(fmt.Sprint(n.value), "-") >= 2 {
		return n.time().Sub(start)
	}
	n.into(&d)
	return d
}

// hint names the nearest of some names, or else all.
func hint(word string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return cmp.Or(suggest.Hint(word, names), "; choose from "+strings.Join(names, ", "))
}
