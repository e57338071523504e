package orchestrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Registry is a fixed set of functions, and where to look for those that it lacks.
type Registry struct {
	byKind    map[Kind]map[string]Function
	fallbacks []Fallback
}

// Fallback has functions that come and go while a program runs. Its methods are
// called concurrently, and Names need not list all that Lookup finds.
type Fallback interface {
	Lookup(kind Kind, name string) (Function, bool)
	Names(kind Kind) []string
}

// NewRegistry returns a registry of the functions. Of two with one kind and
// name the later wins, so a program can replace a built-in function.
func NewRegistry(functions ...Function) *Registry {
	r := &Registry{byKind: map[Kind]map[string]Function{}}
	for _, f := range functions {
		if r.byKind[f.Kind] == nil {
			r.byKind[f.Kind] = map[string]Function{}
		}
		r.byKind[f.Kind][f.Name] = f
		for _, alias := range f.Aliases {
			r.byKind[f.Kind][alias] = f
		}
	}
	return r
}

// Or returns a registry that asks the fallback for whatever r does not find.
func (r *Registry) Or(fallback Fallback) *Registry {
	return &Registry{r.byKind, append(slices.Clip(r.fallbacks), fallback)}
}

// Lookup returns a function by its name or alias.
func (r *Registry) Lookup(kind Kind, name string) (Function, bool) {
	f, ok := r.byKind[kind][name]
	for i := 0; !ok && i < len(r.fallbacks); i++ {
		f, ok = r.fallbacks[i].Lookup(kind, name)
	}
	return f, ok
}

// Names lists the names and aliases of one kind, sorted.
func (r *Registry) Names(kind Kind) []string {
	names := slices.Collect(maps.Keys(r.byKind[kind]))
	for _, fallback := range r.fallbacks {
		names = append(names, fallback.Names(kind)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Registry) unknown(kind Kind, name string) error {
	for _, fallback := range r.fallbacks {
		if f, ok := fallback.(interface{ WhyNot(Kind, string) error }); ok {
			if why := f.WhyNot(kind, name); why != nil {
				return fmt.Errorf("unknown function: natron has no %s %q: %w", kind, name, why)
			}
		}
	}
	names := r.Names(kind)
	family, _, _ := strings.Cut(name, ".")
	inFamily := func(other string) bool { return strings.HasPrefix(other, family+".") }
	if kind == State && (family == "natron" || family == "salt") && !slices.ContainsFunc(names, inFamily) {
		return fmt.Errorf("unknown function: a minion has no state %q; %s.* steps belong in a runbook, which `natron orch` runs on the master", name, family)
	}
	return fmt.Errorf("unknown function: natron has no %s %q%s", kind, name, suggest.Hint(name, names))
}

// Invoke calls a function with the context of c. The error is for a call that
// could not be made or finished: an unknown function, bad arguments, the
// function's own error, or a panic. A function that ran and failed has that in
// its result.
func (c *Call) Invoke(ctx context.Context, kind Kind, name string, args value.List, kwargs value.Map) (result Result, err error) {
	f, ok := c.Host.Functions.Lookup(kind, name)
	if !ok {
		return Result{}, c.Host.Functions.unknown(kind, name)
	}
	defer func() {
		if p := recover(); p != nil {
			result, err = Result{}, fmt.Errorf("%s panicked: %v", name, p)
		}
	}()
	bound, err := f.signature().bind(args, kwargs, f.Unsupported)
	if err == nil {
		result, err = f.run(ctx, c, bound)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}
