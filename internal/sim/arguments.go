package sim

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// checkArguments says why a function would refuse its arguments, without calling it.
func checkArguments(f orchestrate.Function, args value.List, kwargs value.Map) error {
	var names []string
	var rest, named bool
	positional := 0
	for _, p := range f.Params() {
		if p.Name == "*" || p.Name == "**" {
			rest, named = rest || p.Name == "*", named || p.Name == "**"
			continue
		}
		var given value.Value
		if !rest && positional < args.Len() {
			given = args.At(positional)
			positional++
		}
		for _, name := range append([]string{p.Name}, p.Aliases...) {
			if names = append(names, name); kwargs.Has(name) {
				given = kwargs.Get(name)
			}
		}
		if err := checkArgument(p, given); err != nil {
			return err
		}
	}
	if !rest && positional < args.Len() {
		return fmt.Errorf("got %d positional arguments, and takes at most %d", args.Len(), positional)
	}
	for k := range kwargs.All() {
		if name := fmt.Sprint(k); !named && !slices.Contains(names, name) {
			return fmt.Errorf("unknown argument %q%s", name, suggest.Hint(name, names))
		}
	}
	return nil
}

func checkArgument(p orchestrate.Param, given value.Value) error {
	if given == nil {
		if p.Required && p.Type != coerce.Describe(reflect.TypeFor[value.Value]()) {
			return fmt.Errorf("argument %q is missing", p.Name)
		}
		return nil
	}
	for _, target := range []any{new(bool), new(int), new(float64), new(string), new(time.Duration), new([]string), new(value.List), new(value.Map)} {
		if field := reflect.ValueOf(target).Elem(); coerce.Describe(field.Type()) == p.Type {
			if err := coerce.Into(field, given); err != nil {
				return fmt.Errorf("argument %q: %w", p.Name, err)
			}
			break
		}
	}
	return nil
}
