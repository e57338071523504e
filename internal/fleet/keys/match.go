package keys

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/value"
)

// selection maps ids to the states in which their keys are meant.
type selection map[string][]state

// ids returns the ids in the order in which Salt lists them.
func (sel selection) ids() []string { return sorted(slices.Collect(maps.Keys(sel))) }

func sorted(ids []string) []string {
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(strings.Compare(strings.ToLower(a), strings.ToLower(b)), strings.Compare(a, b))
	})
	return ids
}

// globs are the alternatives of a match.
type globs []*target.Target

// parseGlobs reads a list of globs, or globs with commas between them.
func parseGlobs(match value.Value) (globs, error) {
	texts, err := coerce.Texts(match)
	if err != nil {
		return nil, fmt.Errorf("match: %w", err)
	}
	var parsed globs
	for _, text := range texts {
		joined, err := guard.Pattern(text, ",")
		if err != nil {
			return nil, fmt.Errorf("match: %w", err)
		}
		at := 0
		for part := range strings.SplitSeq(joined, ",") {
			if part != "" {
				glob, err := target.Parse(text.Slice(at, at+len(part)), "glob", value.Map{})
				if err != nil {
					return nil, err
				}
				parsed = append(parsed, glob)
			}
			at += len(part) + 1
		}
	}
	return parsed, nil
}

func (g globs) match(id string) bool {
	return slices.ContainsFunc(g, func(glob *target.Target) bool { return glob.Match(target.Facts{ID: id}) })
}

// byGlobs selects every key of the ids that match.
func (s *Store) byGlobs(match value.Value) (selection, error) {
	parsed, err := parseGlobs(match)
	if err != nil {
		return nil, err
	}
	sel := selection{}
	for _, glob := range parsed {
		ids, literal := glob.IDs()
		if !literal {
			ids = s.ids()
		}
		for _, id := range ids {
			if glob.Match(target.Facts{ID: id}) {
				sel[id] = allStates()
			}
		}
	}
	return sel, nil
}

// byLists reads a map in the shape that key.name_match returns. Its ids are not globs.
func byLists(match value.Value) (selection, error) {
	lists, err := coerce.As[value.Map](match)
	if err != nil {
		return nil, fmt.Errorf("match: %w", err)
	}
	sel := selection{}
	for _, st := range allStates() {
		if list := lists.Get(st.String()); list != nil {
			ids, err := coerce.Strings(list)
			if err != nil {
				return nil, fmt.Errorf("match: %s: %w", st, err)
			}
			for _, id := range ids {
				sel[id] = append(sel[id], st)
			}
		}
		lists = lists.Without(st.String())
	}
	for name := range lists.Without(localList).All() {
		return nil, fmt.Errorf("match: got the list %v, want %s, %s, %s or %s", name, accepted, pending, rejected, denied)
	}
	return sel, nil
}

// listing holds keys by their state.
type listing [stateCount][]listed

type listed struct{ id, key string }

func (l *listing) add(id string, r record) {
	for _, st := range allStates() {
		if key := r.key(st); key != "" {
			l[st] = append(l[st], listed{id, key})
		}
	}
}

// list returns all the keys of the ids.
func (s *Store) list(ids []string) *listing {
	var l listing
	for _, id := range ids {
		l.add(id, s.get(id))
	}
	return &l
}

// names maps each state to its ids. A state without any is left out, unless it is among always.
func (l *listing) names(always ...state) value.Map {
	var lists value.MapBuilder
	for _, st := range allStates() {
		ids := make([]value.Value, len(l[st]))
		for i, item := range l[st] {
			ids[i] = outside(item.id)
		}
		if len(ids) > 0 || slices.Contains(always, st) {
			lists.Set(st.String(), value.NewList(ids...))
		}
	}
	return lists.Map()
}

// spelt maps each state that has keys to a map from id to what spell makes of the key.
func (l *listing) spelt(spell func(key string) string) value.Map {
	var lists value.MapBuilder
	for _, st := range allStates() {
		var keys value.MapBuilder
		for _, item := range l[st] {
			keys.Put(outside(item.id), outside(spell(item.key)))
		}
		if len(l[st]) > 0 {
			lists.Set(st.String(), keys.Map())
		}
	}
	return lists.Map()
}
