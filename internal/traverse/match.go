package traverse

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// maxSteps bounds the ways in which an expression can be split.
const maxSteps = 32

// Comparison compiles the part of an expression that values are compared with.
// The test that it returns is given text in lower case.
type Comparison func(pattern value.String) (test func(string) bool, err error)

// Glob compares with a glob, to which outside text may bring no wildcard.
func Glob(pattern value.String) (func(string) bool, error) {
	text, err := guard.Pattern(pattern, glob.Meta)
	return glob.Compile(strings.ToLower(text)).Match, err
}

// Exact compares with literal text.
func Exact(pattern value.String) (func(string) bool, error) {
	want := strings.ToLower(pattern.Text())
	return func(s string) bool { return s == want }, nil
}

// Matcher tests data against an expression such as "roles:web*". A value may
// hold the delimiter too, so every split into a key and a pattern is tried.
// A list matches if an item does, a map if it has the pattern as a key, and a
// step "*" stands for any key. Case matters only in keys.
type Matcher struct {
	steps []string
	// These two hold what the steps from each index on make together.
	rests []string
	tests []func(string) bool
}

// NewMatcher compiles an expression. Outside text may not bring the delimiter into it.
func NewMatcher(expr value.String, delimiter string, compare Comparison) (*Matcher, error) {
	delimiter = cmp.Or(delimiter, Delimiter)
	steps, err := Split(expr, delimiter)
	switch {
	case err != nil:
		return nil, err
	case len(steps) < 2:
		return nil, fmt.Errorf("got %q, want key%svalue", expr, delimiter)
	case len(steps) > maxSteps:
		return nil, fmt.Errorf("the expression has more than %d steps", maxSteps)
	}
	m := &Matcher{steps, make([]string, len(steps)), make([]func(string) bool, len(steps))}
	at, usable := 0, false
	for i, step := range steps {
		if step == "*" && guard.IsOutside(expr.Slice(at, at+1)) {
			return nil, guard.Refuse(expr, "would bring a wildcard into a key")
		}
		rest := expr.Slice(at, expr.Len())
		m.rests[i], at = rest.Text(), at+len(step)+len(delimiter)
		if i == 0 {
			continue
		}
		// A split within a group of a regular expression leaves no pattern, and is no fault.
		test, invalid := compare(rest)
		switch {
		case errors.Is(invalid, guard.ErrOutside):
			return nil, invalid
		case invalid == nil:
			m.tests[i], usable = test, true
		case err == nil:
			err = invalid
		}
	}
	if !usable {
		return nil, err
	}
	return m, nil
}

// Match reports whether the data matches.
func (m *Matcher) Match(data value.Map) bool { return m.anySplit(data, 0) }

// anySplit matches the steps from i on.
func (m *Matcher) anySplit(data value.Map, i int) bool {
	for split := len(m.steps) - 1; split > i; split-- {
		if split == i+1 && m.steps[i] == "*" {
			return m.inMap(data, i)
		}
		if found, ok := Walk(data, m.steps[i:split]); ok && m.inValue(found, split) {
			return true
		}
	}
	return false
}

func (m *Matcher) inValue(v value.Value, i int) bool {
	switch v := v.(type) {
	case value.Map:
		return v.Len() > 0 && m.inMap(v, i)
	case value.List:
		for _, item := range v.All() {
			if inner, ok := item.(value.Map); ok && m.inMap(inner, i) {
				return true
			}
		}
	}
	return m.asText(v, i)
}

// asText compares a value, or each item of a list, as Python prints it.
func (m *Matcher) asText(v value.Value, i int) bool {
	list, ok := v.(value.List)
	if !ok {
		list = value.NewList(v)
	}
	for _, item := range list.All() {
		if m.tests[i] != nil && m.tests[i](strings.ToLower(pyfmt.Str(item).Text())) {
			return true
		}
	}
	return false
}

func (m *Matcher) inMap(data value.Map, i int) bool {
	wildcard := m.steps[i] == "*" && i+1 < len(m.steps)
	if wildcard {
		i++
	}
	if m.rests[i] == "*" || data.Has(m.rests[i]) || m.anySplit(data, i) {
		return true
	}
	if wildcard {
		for _, v := range data.All() {
			if inner, isMap := v.(value.Map); isMap && m.inMap(inner, i) || !isMap && m.asText(v, i) {
				return true
			}
		}
	}
	return false
}
