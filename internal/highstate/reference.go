package highstate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// The two kinds of reference that are not a family of functions.
const (
	byID  = "id"
	bySLS = "sls"
)

// reference is one item of a requisite, such as `pkg: nginx`.
type reference struct {
	family string // or byID, or bySLS
	target value.String
}

// checkShape refuses a value of names, or of a requisite, that cannot be read.
func checkShape(key string, v value.Value) error {
	_, isList := v.(value.List)
	_, isMap := v.(value.Map)
	_, reversed, isRequisite := requisiteOf(key)
	// Salt checks these closely, and lets the others be empty or name a function.
	strict := slices.Contains([]string{"names", Require, Watch, Prereq, OnChanges}, key)
	switch {
	case !isRequisite && !strict:
		return nil
	case !isList && (strict || v != nil && !isMap):
		return fmt.Errorf("%s must be a list, not %s", key, value.TypeName(v))
	case !isRequisite:
		return nil
	}
	for _, item := range requisiteItems(v).All() {
		ref, err := readReference(item)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		if family, _, dotted := strings.Cut(ref.family, "."); dotted && (strict || reversed) {
			return fmt.Errorf("%s names a family, not a function: write %q for %q", key, family, ref.family)
		}
	}
	return nil
}

// requisiteItems returns a requisite's items. A map stands for the list of its entries.
func requisiteItems(v value.Value) value.List {
	m, ok := v.(value.Map)
	if !ok {
		list, _ := v.(value.List)
		return list
	}
	var items []value.Value
	for k, v := range m.All() {
		var item value.MapBuilder
		item.Put(k, v)
		items = append(items, item.Map())
	}
	return value.NewList(items...)
}

func readReference(item value.Value) (reference, error) {
	var family, target value.Value = value.Str(byID), item
	if m, ok := item.(value.Map); ok && m.Len() == 1 {
		for k, v := range m.All() {
			family, target = k, v
		}
	}
	name, ok := family.(value.String)
	text, err := coerce.Text(target)
	if !ok || err != nil {
		return reference{}, fmt.Errorf("%s does not name a step; want an id, `family: id` or `sls: name`", value.JSON(item))
	}
	return reference{name.Text(), text}, nil
}

// references returns the items of a requisite that checkShape has passed.
func (a argument) references() []reference {
	items := requisiteItems(a.value)
	refs := make([]reference, items.Len())
	for i, item := range items.All() {
		refs[i], _ = readReference(item)
		refs[i].family, _, _ = strings.Cut(refs[i].family, ".")
	}
	return refs
}

// index finds the chunks that a reference stands for.
type index struct {
	steps, files table
}

// table lists chunks under names.
type table struct {
	chunks map[string][]*Chunk
	sorted []string // the names, made on the first glob
	globs  map[string][]*Chunk
}

func newIndex(chunks []*Chunk) *index {
	x := &index{steps: table{chunks: make(map[string][]*Chunk, len(chunks))}, files: table{chunks: map[string][]*Chunk{}}}
	for _, c := range chunks {
		x.files.add(c.SLS, c)
		x.steps.add(c.ID.Text(), c)
		if c.Name.Text() != c.ID.Text() {
			x.steps.add(c.Name.Text(), c)
		}
	}
	return x
}

func (t *table) add(name string, c *Chunk) { t.chunks[name] = append(t.chunks[name], c) }

// find returns the chunks that match, by rank. A wildcard that outside text brought matches only itself.
func (x *index) find(ref reference) []*Chunk {
	t := &x.steps
	if ref.family == bySLS {
		t = &x.files
	}
	found := t.chunks[ref.target.Text()]
	if pattern, err := guard.Pattern(ref.target, glob.Meta); err == nil && glob.HasMeta(pattern) {
		found = t.glob(pattern)
	}
	found = slices.DeleteFunc(slices.Clone(found), func(c *Chunk) bool {
		return ref.family != byID && ref.family != bySLS && ref.family != c.Family
	})
	slices.SortFunc(found, func(a, b *Chunk) int { return a.rank - b.rank })
	return slices.Compact(found)
}

func (t *table) glob(pattern string) []*Chunk {
	if t.sorted == nil {
		t.sorted, t.globs = slices.Sorted(maps.Keys(t.chunks)), map[string][]*Chunk{}
	}
	if found, ok := t.globs[pattern]; ok {
		return found
	}
	matcher := glob.Compile(pattern)
	prefix, _ := matcher.Prefix()
	// Ids are often commands or paths, in which these characters mean themselves.
	found := slices.Clone(t.chunks[pattern])
	start, _ := slices.BinarySearch(t.sorted, prefix)
	for _, name := range t.sorted[start:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		if matcher.Match(name) {
			found = append(found, t.chunks[name]...)
		}
	}
	t.globs[pattern] = found
	return found
}
