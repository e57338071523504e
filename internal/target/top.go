package target

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// Env lists what a top file gives a minion from one environment: each name once, in order.
type Env struct {
	Name string
	SLS  []SLS
}

// SLS is one name in a top file. It may be a glob.
type SLS struct {
	Name          string
	IgnoreMissing bool
	// Path leads to the name within the top file, for a document's Line.
	Path []value.Value
}

// TopError is a fault in a top file. Path leads to it, for a document's Line.
type TopError struct {
	Path []value.Value
	Err  error
}

func (e *TopError) Error() string { return e.Err.Error() }
func (e *TopError) Unwrap() error { return e.Err }

// Top evaluates a rendered top file for one minion. A target is compound unless
// it has a match:, and targets apply by their order:, then as written. The key
// "include" is left to the caller. The error is a [*TopError].
func Top(doc value.Value, facts Facts, nodegroups value.Map) ([]Env, error) {
	envs, ok := doc.(value.Map)
	if !ok && doc != nil {
		return nil, &TopError{nil, fmt.Errorf("the top file holds %s; want targets by environment", value.TypeName(doc))}
	}
	t := &top{facts: facts, nodegroups: nodegroups, seen: map[[2]string]bool{}}
	for key, targets := range envs.Without("include").All() {
		if err := t.section(fmt.Sprint(key), targets, []value.Value{key}); err != nil {
			return nil, err
		}
	}
	return t.envs, nil
}

type top struct {
	facts      Facts
	nodegroups value.Map
	envs       []Env
	seen       map[[2]string]bool
}

// clause is one target with its options and items.
type clause struct {
	expr          value.Value
	items         value.List
	path          []value.Value
	kind          string
	order         int
	ignoreMissing bool
}

func (t *top) section(env string, v value.Value, path []value.Value) error {
	targets, ok := v.(value.Map)
	if !ok && v != nil {
		return &TopError{path, fmt.Errorf("environment %s holds %s; want targets, such as '*': [common]", env, value.TypeName(v))}
	}
	var clauses []clause
	for expr, items := range targets.All() {
		c := clause{expr: expr, path: below(path, expr), kind: "compound"}
		if err := c.read(items); err != nil {
			return &TopError{c.path, err}
		}
		clauses = append(clauses, c)
	}
	slices.SortStableFunc(clauses, func(a, b clause) int { return cmp.Compare(a.order, b.order) })
	for _, c := range clauses {
		if err := t.apply(env, c); err != nil {
			return err
		}
	}
	return nil
}

func below(path []value.Value, steps ...value.Value) []value.Value { return slices.Concat(path, steps) }

func (c *clause) read(items value.Value) (err error) {
	switch items := items.(type) {
	case value.List:
		c.items = items
	case value.String:
		c.items = value.NewList(items)
	case nil:
	default:
		return fmt.Errorf("target %v holds %s; want a list of SLS names", c.expr, value.TypeName(items))
	}
	for _, item := range c.items.All() {
		options, _ := item.(value.Map)
		if options.Has("match") {
			c.kind = fmt.Sprint(options.Get("match"))
		}
		if options.Has("order") {
			if c.order, err = coerce.Int(options.Get("order")); err != nil {
				return fmt.Errorf("order: %w", err)
			}
		}
		c.ignoreMissing = c.ignoreMissing || value.Truth(options.Get("ignore_missing"))
	}
	return nil
}

func (t *top) apply(env string, c clause) error {
	target, err := Parse(c.expr, c.kind, t.nodegroups)
	if err != nil {
		return &TopError{c.path, err}
	}
	if !target.Match(t.facts) {
		return nil
	}
	for i, item := range c.items.All() {
		if err := t.item(env, item, SLS{IgnoreMissing: c.ignoreMissing, Path: below(c.path, value.Int(i))}); err != nil {
			return err
		}
	}
	return nil
}

// item takes a name, a name from another environment, or further targets under subfilter.
func (t *top) item(env string, item value.Value, sls SLS) error {
	keyed, ok := item.(value.Map)
	if !ok {
		return t.add(env, item, sls)
	}
	for key, v := range keyed.Without("match", "order", "ignore_missing").All() {
		var err error
		if name := fmt.Sprint(key); name == "subfilter" {
			err = t.section(env, v, below(sls.Path, key))
		} else {
			err = t.add(name, v, sls)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *top) add(env string, name value.Value, sls SLS) error {
	text, err := coerce.Text(name)
	if err == nil {
		sls.Name, err = guard.Pattern(text, glob.Meta)
	}
	if err != nil {
		return &TopError{sls.Path, fmt.Errorf("the name of an SLS: %w", err)}
	}
	if t.seen[[2]string{env, sls.Name}] {
		return nil
	}
	t.seen[[2]string{env, sls.Name}] = true
	i := slices.IndexFunc(t.envs, func(e Env) bool { return e.Name == env })
	if i < 0 {
		i, t.envs = len(t.envs), append(t.envs, Env{Name: env})
	}
	t.envs[i].SLS = append(t.envs[i].SLS, sls)
	return nil
}
