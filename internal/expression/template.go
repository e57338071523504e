package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

const opener, closer = "$[[", "]]"

// Template is a value whose strings may hold `$[[ expr ]]`. It is safe for
// concurrent use.
type Template struct {
	value value.Value
	parts map[value.String][]part // for the strings that hold an expression
}

// part is literal text or an expression.
type part struct {
	text value.String
	expr *Expr
}

// CompileTemplate compiles every expression in v. Marked text is data: a `$[[`
// in it opens nothing, and it cannot be part of an expression.
func CompileTemplate(v value.Value, roots ...string) (*Template, error) {
	t := &Template{value: v}
	var errs []error
	value.MapStrings(v, func(s value.String) value.String {
		if find(s, opener, 0) < 0 {
			return s
		}
		if t.parts == nil {
			t.parts = map[value.String][]part{}
		}
		parts, err := split(s, roots)
		t.parts[s], errs = parts, append(errs, err)
		return s
	})
	return t, errors.Join(errs...)
}

// Holds reports whether v has any expression in it.
func Holds(v value.Value) bool {
	switch v := v.(type) {
	case value.String:
		return find(v, opener, 0) >= 0
	case value.List:
		for _, item := range v.All() {
			if Holds(item) {
				return true
			}
		}
	case value.Map:
		for k, item := range v.All() {
			if Holds(k) || Holds(item) {
				return true
			}
		}
	}
	return false
}

// find returns the offset of the first unmarked token at or after from, or -1.
func find(s value.String, token string, from int) int {
	for {
		i := strings.Index(s.Text()[from:], token)
		if i < 0 {
			return -1
		}
		from += i
		// The slice also takes in any empty stretch on either side, whose marks are not the token's.
		for text, m := range s.Slice(from, from+len(token)).Stretches() {
			if text == token && m == 0 {
				return from
			}
		}
		from++
	}
}

func split(s value.String, roots []string) ([]part, error) {
	var parts []part
	addText := func(start, end int) {
		if text := s.Slice(start, end); text != (value.String{}) { // empty outside text is still text
			parts = append(parts, part{text: text})
		}
	}
	at := 0
	for open := find(s, opener, at); open >= 0; open = find(s, opener, at) {
		addText(at, open)
		expr, end, err := compileUpToCloser(s, open+len(opener), roots)
		if err != nil {
			return nil, err
		}
		parts, at = append(parts, part{expr: expr}), end
	}
	addText(at, s.Len())
	return parts, nil
}

// compileUpToCloser tries each "]]" in turn, as one may be part of the expression: a[b[0]].
func compileUpToCloser(s value.String, start int, roots []string) (*Expr, int, error) {
	var first error
	for end := find(s, closer, start); end >= 0; end = find(s, closer, end+1) {
		source := s.Slice(start, end)
		if source.Marks() != 0 {
			return nil, 0, errors.New("outside or secret text was printed into a $[[ ]] expression; read it there as a variable, such as pillar.name")
		}
		expr, err := Compile(source.Text(), roots...)
		if err == nil {
			return expr, end + len(closer), nil
		}
		if first == nil {
			first = err
		}
	}
	if first == nil {
		first = fmt.Errorf("%s has no closing %s", opener, closer)
	}
	return nil, 0, first
}

// Paths lists the fixed paths that the expressions read, in no order.
func (t *Template) Paths() []Path {
	var paths []Path
	for _, parts := range t.parts {
		for _, p := range parts {
			if p.expr != nil {
				paths = append(paths, p.expr.paths...)
			}
		}
	}
	return paths
}

// Expand returns the value with its expressions evaluated. One that is a whole
// string gives a value of any type; within a longer string it is printed.
func (t *Template) Expand(vars value.Map) (value.Value, error) {
	if t.parts == nil {
		return t.value, nil
	}
	return t.expand(t.value, vars)
}

func (t *Template) expand(v value.Value, vars value.Map) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.String:
		if parts := t.parts[v]; len(parts) == 1 {
			return parts[0].expr.Eval(vars)
		}
		return t.print(v, vars)
	case value.List:
		items := v.Items()
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = t.expand(items[i], vars)
		}
		return value.NewList(items...), err
	case value.Map:
		var b value.MapBuilder
		for k, item := range v.All() {
			if text, ok := k.(value.String); ok {
				if k, err = t.print(text, vars); err != nil {
					return nil, err
				}
			}
			if _, taken := b.Lookup(k); taken { // or an event could replace what the author wrote
				return nil, fmt.Errorf("an expression gives the key %.80s, which is already in this map", value.JSON(k))
			}
			if item, err = t.expand(item, vars); err != nil {
				return nil, err
			}
			b.Put(k, item)
		}
		return b.Map(), nil
	}
	return v, nil
}

func (t *Template) print(s value.String, vars value.Map) (value.Value, error) {
	parts, ok := t.parts[s]
	if !ok {
		return s, nil
	}
	var b value.StringBuilder
	for _, p := range parts {
		if p.expr == nil {
			b.Add(p.text)
			continue
		}
		v, err := p.expr.Eval(vars)
		if err != nil {
			return nil, err
		}
		if v == nil {
			// Printing nothing, or "None", would quietly make another command or path.
			return nil, fmt.Errorf("`%s` is nil, which cannot be part of a string; give a default with ??", p.expr.source)
		}
		b.Add(pyfmt.Str(v))
	}
	return b.Build(), nil
}
