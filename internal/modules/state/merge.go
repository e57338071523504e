package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// mergedTop is the top files of all saltenvs as one.
type mergedTop struct {
	sections value.Map
	origins  map[[2]string]*renderers.Document // by section and target
}

// mergeTops follows the setting top_file_merging_strategy.
func mergeTops(call *orchestrate.Call, files []topFile) (*mergedTop, error) {
	strategy := cmp.Or(setting(call, "top_file_merging_strategy"), "merge")
	if !slices.Contains([]string{"merge", "same", "merge_all"}, strategy) {
		return nil, fmt.Errorf("top_file_merging_strategy is %q; want merge, same or merge_all", strategy)
	}
	// counts reports whether the top file of one saltenv may speak for another, or for itself.
	counts := func(from, section string) bool {
		switch only := setting(call, "saltenv"); {
		case only != "":
			return section == only
		case strategy == "merge_all":
			return true
		case strategy == "same":
			hasOwn := slices.ContainsFunc(files, func(f topFile) bool { return f.env == section && f.sections.Len() > 0 })
			return from == section || !hasOwn && from == cmp.Or(setting(call, "default_top"), "base")
		}
		inBase := slices.ContainsFunc(files, func(f topFile) bool { return f.env == "base" && f.sections.Has(section) })
		return from == "base" || from == section && !inBase
	}
	top := &mergedTop{origins: map[[2]string]*renderers.Document{}}
	for _, file := range files {
		for section, body := range file.sections.Without("include").All() {
			targets, ok := body.(value.Map)
			if !ok && body != nil {
				err := fmt.Errorf("environment %v holds %s; want targets, such as '*': [common]", section, value.TypeName(body))
				return nil, highstate.At(file.doc, []value.Value{section}, err)
			}
			if name := fmt.Sprint(section); counts(file.env, name) {
				top.add(name, targets, file.doc, strategy == "merge_all")
			}
		}
	}
	return top, nil
}

// add lays targets over a section. One that is there already is replaced, or with join, added to.
func (t *mergedTop) add(section string, targets value.Map, doc *renderers.Document, join bool) {
	before, _ := t.sections.Get(section).(value.Map)
	merged := before.Builder()
	for expr, items := range targets.All() {
		old, _ := before.Lookup(expr)
		oldList, wasList := old.(value.List)
		if list, isList := items.(value.List); join && wasList && isList {
			items = traverse.Join(oldList, list)
		}
		merged.Put(expr, items)
		t.origins[[2]string{section, fmt.Sprint(expr)}] = doc
	}
	t.sections = t.sections.With(section, merged.Map())
}

// origin returns the file that wrote the target that a path leads through, or nil.
func (t *mergedTop) origin(path []value.Value) *renderers.Document {
	if len(path) < 2 {
		return nil
	}
	return t.origins[[2]string{fmt.Sprint(path[0]), fmt.Sprint(path[1])}]
}
