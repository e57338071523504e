// Package builtin holds the filters, tests and global functions of Jinja and
// Salt. Where both have one of the same name, it is Salt's.
//
// Every function here follows two rules. Text that it makes from marked text is
// marked, and work that grows with its input is charged before it is done.
package builtin

import (
	"fmt"
	"maps"
	"slices"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// table is a set of functions by name.
type table map[string]py.Func

func (t table) add(name, params string, run func(*py.Call) py.Value) {
	t[name] = py.Func{Params: params, Run: run}
}

// Library is the filters and the tests. Nothing changes it after [New].
type Library struct{ filters, tests table }

// New builds the library. A template keeps the functions that it names, and
// the whole library only if one of them looks up others, as map does.
func New() *Library {
	l := &Library{filters: make(table, 180), tests: make(table, 48)}
	l.addTests()
	l.addSelectionFilters()
	for _, add := range []func(table){
		addTextFilters, addHTMLFilters, addNumberFilters, addSequenceFilters, addSetFilters, addCombinationFilters,
		addDataFilters, addSerialFilters, addRegexFilters, addDigestFilters, addRandomFilters, addSaltTextFilters, addNetworkFilters,
	} {
		add(l.filters)
	}
	return l
}

func (l *Library) table(test bool) table {
	if test {
		return l.tests
	}
	return l.filters
}

// Find returns a filter, or a test.
func (l *Library) Find(name string, test bool) (py.Func, bool) {
	f, ok := l.table(test)[name]
	return f, ok
}

// Names lists the filters, or the tests, in order.
func (l *Library) Names(test bool) []string { return slices.Sorted(maps.Keys(l.table(test))) }

// Unknown returns the error for a filter, or a test, that does not exist.
func (l *Library) Unknown(name string, test bool) error {
	if test {
		return fmt.Errorf("unknown test %.100q%s", name, suggest.Hint(name, l.Names(true)))
	}
	switch name {
	case "http_query", "dns_check", "which", "file_hashsum", "list_files", "is_empty", "is_text_file", "is_bin_file", "get_uid":
		return fmt.Errorf("the filter %s is not supported, as filters cannot reach the network or the host; call a salt function instead", name)
	}
	return fmt.Errorf("unknown filter %.100q%s", name, suggest.Hint(name, l.Names(false)))
}

// named returns the filter or test that argument i names, with the rest of c's
// arguments bound. Outside text may not name one: it could choose "trusted".
func (l *Library) named(c *py.Call, i int, test bool) func(py.Value) py.Value {
	name := c.String(i)
	f, ok := l.Find(py.Must(guard.Trusted(name, "would choose the filter or test to apply")), test)
	if !ok {
		c.Failf("%w", l.Unknown(name.String(), test))
	}
	return func(item py.Value) py.Value {
		inner := c.NewCall(name.Text(), item)
		c.Step(len(c.Args))
		inner.Args, inner.Kwargs = append(inner.Args, c.Args[i+1:]...), c.Kwargs
		c.Enter()
		defer c.Leave()
		return f.Invoke(inner)
	}
}

// self returns what the filter is applied to, which must be a T.
func self[T any](c *py.Call, want string) T {
	v, ok := c.Self.(T)
	if !ok {
		c.Failf("got %s, not %s", py.TypeName(c.Self), want)
	}
	return v
}

func is[T any](v py.Value) bool {
	_, ok := v.(T)
	return ok
}

// printed returns what the filter is applied to as text, whatever its type.
func printed(c *py.Call) value.String {
	s := c.Str(c.Self)
	c.Step(s.Len() / 8)
	return s
}

// keyword removes the keyword argument of that name, and returns it.
func keyword(c *py.Call, name string) (py.Value, bool) {
	i := slices.IndexFunc(c.Kwargs, func(kw py.Kwarg) bool { return kw.Name.Text() == name })
	if i < 0 {
		return nil, false
	}
	v := c.Kwargs[i].Value
	c.Kwargs = slices.Concat(c.Kwargs[:i], c.Kwargs[i+1:])
	return v, true
}

// noKeywords fails if any keyword argument is left.
func noKeywords(c *py.Call) {
	if len(c.Kwargs) > 0 {
		c.Failf("has no argument %s", c.Show(c.Kwargs[0].Name))
	}
}
