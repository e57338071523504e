package reactor

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
)

// index finds the rules whose globs match a tag, at a cost that does not grow
// with the rules that cannot match. Each glob is filed under its rarer literal
// end, so `salt/minion/*/start` and `*/done` are both found by a few look-ups.
type index struct {
	exact              map[string][]int
	prefix, suffix     map[string][]pattern
	prefixes, suffixes []int // the distinct lengths of the keys above, ascending
}

type pattern struct {
	glob glob.Pattern
	rule int
}

func newIndex() *index {
	return &index{exact: map[string][]int{}, prefix: map[string][]pattern{}, suffix: map[string][]pattern{}}
}

func (x *index) add(tag string, rule int) {
	p := pattern{glob.Compile(tag), rule}
	prefix, whole := p.glob.Prefix()
	suffix := tag[strings.LastIndexAny(tag, "*?[]")+1:]
	switch {
	case whole:
		x.exact[prefix] = append(x.exact[prefix], rule)
	case suffix != "" && (prefix == "" || len(x.suffix[suffix]) < len(x.prefix[prefix])):
		x.suffix[suffix] = append(x.suffix[suffix], p)
		x.suffixes = insertOnce(x.suffixes, len(suffix))
	default:
		x.prefix[prefix] = append(x.prefix[prefix], p)
		x.prefixes = insertOnce(x.prefixes, len(prefix))
	}
}

func insertOnce(sorted []int, n int) []int {
	if i, found := slices.BinarySearch(sorted, n); !found {
		return slices.Insert(sorted, i, n)
	}
	return sorted
}

// find returns the matching rules in the order in which they were written.
func (x *index) find(tag string) []int {
	rules := slices.Clone(x.exact[tag])
	try := func(candidates []pattern) {
		for _, p := range candidates {
			if p.glob.Match(tag) {
				rules = append(rules, p.rule)
			}
		}
	}
	for _, n := range x.prefixes {
		if n <= len(tag) {
			try(x.prefix[tag[:n]])
		}
	}
	for _, n := range x.suffixes {
		if n <= len(tag) {
			try(x.suffix[tag[len(tag)-n:]])
		}
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
