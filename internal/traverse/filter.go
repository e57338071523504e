package traverse

import (
	"fmt"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// Filter is the table of grains.filter_by and pillar.filter_by.
type Filter struct {
	// Table's keys are globs. Default and Base name entries of it.
	Table         value.Map
	Default, Base value.Value
	Merge         value.Value
}

// By picks the first entry that matches what key leads to in data, or else the
// default. It returns that laid over the base, with Merge laid over both.
func (f Filter) By(data value.Map, key value.String) (value.Value, error) {
	found, ok, err := Lookup(data, key, "")
	if err != nil {
		return nil, err
	}
	candidates, isList := found.(value.List)
	if ok && !isList {
		candidates = value.NewList(found)
	}
	picked, err := f.pick(candidates)
	if err != nil {
		return nil, err
	}
	if base, ok := f.Table.Lookup(f.Base); ok && value.Truth(f.Base) {
		if _, isMap := base.(value.Map); isMap || picked == nil {
			if picked, err = Layer(base, picked, false); err != nil {
				return nil, fmt.Errorf("base: %w", err)
			}
		}
	}
	if value.Truth(f.Merge) {
		if picked, err = Layer(picked, f.Merge, false); err != nil {
			return nil, fmt.Errorf("merge: %w", err)
		}
	}
	return picked, nil
}

func (f Filter) pick(candidates value.List) (value.Value, error) {
	for _, candidate := range candidates.All() {
		text := pyfmt.Str(candidate).Text()
		for key, entry := range f.Table.All() {
			pattern, err := guard.Pattern(pyfmt.Str(key), glob.Meta)
			if err != nil {
				return nil, err
			}
			if glob.Match(pattern, text) {
				if entry != nil {
					return entry, nil
				}
				break
			}
		}
	}
	fallback, _ := f.Table.Lookup(f.Default)
	return fallback, nil
}

// Layer is [Update] for two values that must be maps, unless one is null.
func Layer(under, over value.Value, joinLists bool) (value.Value, error) {
	lower, lowerIsMap := under.(value.Map)
	upper, upperIsMap := over.(value.Map)
	switch {
	case over == nil:
		return under, nil
	case !upperIsMap || under != nil && !lowerIsMap:
		return nil, fmt.Errorf("cannot merge %s into %s; both must be maps", value.TypeName(over), value.TypeName(under))
	}
	return Update(lower, upper, joinLists), nil
}
