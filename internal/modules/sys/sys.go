// Package sys holds the functions that list and describe functions. All that
// they say comes from the declarations in the registry.
package sys

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type selectArgs struct {
	Patterns []string `arg:"*" help:"families, functions or globs; by default all"`
}

// view makes an answer of the functions that a call selects, by name.
type view func(names []string, lookup func(string) orchestrate.Function) value.Value

// Functions returns the family.
func Functions() []orchestrate.Function {
	var functions []orchestrate.Function
	add := func(kind orchestrate.Kind, name, help string, show view) {
		about := orchestrate.About{Kind: orchestrate.Module, Name: "sys." + name, Help: fmt.Sprintf(help, kind), ReadOnly: true, Idempotent: true}
		functions = append(functions, orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, args selectArgs) (orchestrate.Result, error) {
			registry := call.Host.Functions
			return orchestrate.Return(show(args.filter(registry.Names(kind)), func(name string) orchestrate.Function {
				f, _ := registry.Lookup(kind, name)
				return f
			})), nil
		}))
	}
	for _, k := range []struct {
		kind            orchestrate.Kind
		infix, families string
	}{
		{orchestrate.Module, "", "list_modules"},
		{orchestrate.State, "state_", "list_state_modules"},
		{orchestrate.Runner, "runner_", "list_runners"},
	} {
		add(k.kind, k.infix+"doc", "Return the help of %s functions.", docs)
		add(k.kind, k.infix+"argspec", "Return the arguments of %s functions.", argspecs)
		add(k.kind, "list_"+k.infix+"functions", "List %s functions.", list)
		add(k.kind, k.families, "List the families of %s functions.", families)
	}
	return functions
}

func (args selectArgs) filter(names []string) []string {
	if len(args.Patterns) == 0 {
		return names
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(args.Patterns, func(pattern string) bool {
			return glob.Match(pattern, name) || strings.TrimSuffix(pattern, ".") == family(name)
		})
	})
}

func family(name string) string {
	family, _, _ := strings.Cut(name, ".")
	return family
}

func list(names []string, _ func(string) orchestrate.Function) value.Value {
	return value.Strings(names...)
}

func families(names []string, _ func(string) orchestrate.Function) value.Value {
	for i, name := range names {
		names[i] = family(name)
	}
	slices.Sort(names)
	return value.Strings(slices.Compact(names)...)
}

func docs(names []string, lookup func(string) orchestrate.Function) value.Value {
	var docs value.MapBuilder
	for _, name := range names {
		docs.Set(name, value.Str(doc(lookup(name))))
	}
	return docs.Map()
}

func doc(f orchestrate.Function) string {
	var b strings.Builder
	b.WriteString(f.Help + "\n")
	if len(f.Params()) > 0 {
		b.WriteString("\n")
	}
	for _, p := range f.Params() {
		terms := p.Type
		switch {
		case p.Required:
			terms += ", required"
		case p.Default != "":
			terms += ", default " + p.Default
		}
		fmt.Fprintf(&b, "    %s (%s): %s\n", strings.Join(spellings(p), " or "), terms, p.Help)
	}
	if len(f.Unsupported) > 0 {
		fmt.Fprintf(&b, "\nNot supported: %s.\n", strings.Join(f.Unsupported, ", "))
	}
	return b.String()
}

func spellings(p orchestrate.Param) []string {
	switch p.Name {
	case "*":
		return []string{"*args"}
	case "**":
		return []string{"**kwargs"}
	}
	return append([]string{p.Name}, p.Aliases...)
}

func argspecs(names []string, lookup func(string) orchestrate.Function) value.Value {
	var specs value.MapBuilder
	for _, name := range names {
		specs.Set(name, argspec(lookup(name).Params()))
	}
	return specs.Map()
}

// argspec has Python's shape: the defaults belong to the last of the arguments,
// and what is empty is null.
func argspec(params []orchestrate.Param) value.Map {
	var names, defaults []value.Value
	var varargs, kwargs value.Value
	for _, p := range params {
		switch p.Name {
		case "*":
			varargs = value.Bool(true)
		case "**":
			kwargs = value.Bool(true)
		default:
			names = append(names, value.Str(p.Name))
			if !p.Required || len(defaults) > 0 {
				defaults = append(defaults, defaultOf(p))
			}
		}
	}
	orNull := func(items []value.Value) value.Value {
		if len(items) == 0 {
			return nil
		}
		return value.NewList(items...)
	}
	return value.NewMap(value.F("args", orNull(names)), value.F("defaults", orNull(defaults)), value.F("varargs", varargs), value.F("kwargs", kwargs))
}

func defaultOf(p orchestrate.Param) value.Value {
	switch {
	case p.Type == "boolean":
		return value.Bool(strings.EqualFold(p.Default, "true"))
	case p.Default == "":
		return nil
	}
	if number, err := value.ParseJSON(p.Default, 0); err == nil && p.Type != "string" {
		return number
	}
	return value.Str(p.Default)
}
