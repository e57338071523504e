package file

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/value"
)

type cleanArgs struct {
	Clean      bool           `arg:"clean" help:"remove whatever else is in the folder"`
	ExcludePat []value.String `arg:"exclude_pat" help:"relative paths to leave alone: globs, or regular expressions after E@"`
	Keep       []string       `arg:"keep" help:"paths that clean leaves, with all that is below them"`
}

// strays lists what clean would remove below root, parents first. Whatever is
// wanted, kept or excluded stays, and so do the folders that hold it.
func (a cleanArgs) strays(ctx context.Context, name value.String, root string, wanted []string) ([]string, error) {
	if err := removable(name, root); err != nil {
		return nil, err
	}
	excluded, err := compileFilter(a.ExcludePat)
	if err != nil {
		return nil, err
	}
	stays := map[string]bool{}
	spare := func(path string) {
		for ; !stays[path]; path = filepath.Dir(path) {
			stays[path] = true
		}
	}
	for _, path := range wanted {
		spare(path)
	}
	kept := map[string]bool{}
	for _, path := range a.Keep {
		kept[filepath.Clean(path)] = true
	}
	var all []string
	err = walk(ctx, root, func(path string, _ int, _ fs.DirEntry) error {
		all = append(all, path)
		relative, err := filepath.Rel(root, path)
		if err != nil {
			return err
		}
		if parent := filepath.Dir(relative); parent != "." && kept[filepath.Dir(path)] {
			kept[path] = true
		}
		matches, err := excluded.matches(relative)
		if matches || kept[path] {
			spare(path)
		}
		return err
	})
	return slices.DeleteFunc(all, func(path string) bool { return stays[path] }), err
}

// removeStrays returns the topmost of the paths that it removed.
func removeStrays(strays []string) (value.List, error) {
	var removed []string
	for _, path := range strays {
		if n := len(removed); n > 0 && within(path, removed[n-1]) {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return value.Strings(removed...), err
		}
		removed = append(removed, path)
	}
	return value.Strings(removed...), nil
}

// within reports whether path is dir or is below it, by their names alone.
func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// filter is the patterns of include_pat or exclude_pat.
type filter struct {
	globs   []glob.Pattern
	regexps []*pyre.Pattern
}

func compileFilter(patterns []value.String) (f filter, err error) {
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

func (f filter) matches(path string) (bool, error) {
	for _, re := range f.regexps {
		if found, err := re.Search(path); found || err != nil {
			return found, err
		}
	}
	return slices.ContainsFunc(f.globs, func(g glob.Pattern) bool { return g.Match(path) }), nil
}
