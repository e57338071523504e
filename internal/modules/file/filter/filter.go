// Package filter chooses paths by include_pat and exclude_pat.
package filter

import (
	"errors"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/value"
)

// Filter is the patterns of include_pat or exclude_pat.
type Filter struct {
	globs   []glob.Pattern
	regexps []*pyre.Pattern
}

// Compile reads globs, and regular expressions after E@.
func Compile(patterns []value.String) (f Filter, err error) {
	for _, p := range patterns {
		if strings.HasPrefix(p.Text(), "E@") && !guard.IsOutside(p.Slice(0, 2)) {
			re, err := pyre.Compile(p.Slice(2, p.Len()), 0)
			if err != nil {
				return f, err
			}
			f.regexps = append(f.regexps, re)
			continue
		}
		text, err := guard.Pattern(p, glob.Meta)
		if err != nil {
			return f, err
		}
		f.globs = append(f.globs, glob.Compile(text))
	}
	return f, nil
}

// Matches reports whether any of the patterns matches.
func (f Filter) Matches(path string) (bool, error) {
	for _, re := range f.regexps {
		if found, err := re.Search(path); found || err != nil {
			return found, err
		}
	}
	return slices.ContainsFunc(f.globs, func(g glob.Pattern) bool { return g.Match(path) }), nil
}

// Choice returns a test for the paths that are included, as all are by default, and not excluded.
func Choice(include, exclude []value.String) (func(path string) (bool, error), error) {
	included, err1 := Compile(include)
	excluded, err2 := Compile(exclude)
	return func(path string) (bool, error) {
		in, err1 := included.Matches(path)
		out, err2 := excluded.Matches(path)
		return (in || len(include) == 0) && !out, errors.Join(err1, err2)
	}, errors.Join(err1, err2)
}
