package file

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natron/natron/internal/modules/file/filter"
	"github.com/natron/natron/value"
)

type cleanArgs struct {
	Clean      bool           `arg:"clean" help:"remove whatever else is in the folder"`
	ExcludePat []value.String `arg:"exclude_pat" help:"relative paths to leave alone: globs, or regular expressions after E@"`
	Keep       []string       `arg:"keep" help:"paths that clean leaves, with all that is below them"`
	Require    value.List     `arg:"require" help:"the requisite: clean leaves what the required file states manage"`
}

// strays lists what clean would remove below root, parents first. Whatever is
// wanted, kept, excluded or another state's stays, and so do the folders that hold it.
func (f *family) strays(ctx context.Context, s step, name value.String, a cleanArgs, wanted []string) ([]string, error) {
	root := s.path
	if err := removable(name, root); err != nil {
		return nil, err
	}
	excluded, err := filter.Compile(a.ExcludePat)
	if err != nil {
		return nil, err
	}
	others, err := f.claims(ctx, s, a.Require)
	if err != nil {
		return nil, err
	}
	stays := map[string]bool{}
	spare := func(path string) {
		for ; !stays[path]; path = filepath.Dir(path) {
			stays[path] = true
		}
	}
	for _, path := range slices.Concat(wanted, others.paths) {
		spare(path)
	}
	kept := map[string]bool{}
	for _, path := range slices.Concat(a.Keep, others.whole) {
		kept[filepath.Clean(path)] = true
	}
	var all []string
	err = walk(ctx, root, func(path string, _ int, _ fs.DirEntry) error {
		all = append(all, path)
		relative, err := filepath.Rel(root, path)
		if err != nil {
			return err
		}
		if kept[filepath.Dir(path)] {
			kept[path] = true
		}
		matches, err := excluded.Matches(relative)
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
