package coerce

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Fields stores each entry of a map through the pointer that fields has under its
// key. Any other key is an error.
func Fields(v value.Value, fields map[string]any) error {
	given, ok := v.(value.Map)
	if !ok {
		return fmt.Errorf("got %s, want a map", value.TypeName(v))
	}
	for k, v := range given.All() {
		name := fmt.Sprint(k)
		if fields[name] == nil {
			names := slices.Sorted(maps.Keys(fields))
			return fmt.Errorf("unknown key %q%s", name, suggest.Keys(name, names))
		}
		if err := Into(reflect.ValueOf(fields[name]).Elem(), v); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
