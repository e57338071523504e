package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/glob"
)

// List returns the full names of the files at any depth below dir, sorted.
// A directory that does not exist has none.
func (t *Tree) List(ctx context.Context, env, dir string) ([]string, error) {
	found, err := t.walk(ctx, env, dir, "")
	return found.files, err
}

// ListDirs is [Tree.List] for directories, empty ones included.
func (t *Tree) ListDirs(ctx context.Context, env, dir string) ([]string, error) {
	found, err := t.walk(ctx, env, dir, "")
	return found.dirs, err
}

// IsDir reports whether any root has this directory, however empty.
func (t *Tree) IsDir(_ context.Context, env, dir string) (bool, error) {
	dir, roots, err := t.resolve(env, dir)
	if err != nil {
		return false, err
	}
	for _, root := range roots {
		info, err := os.Stat(filepath.Join(root, dir))
		if err == nil && info.IsDir() {
			return true, nil
		}
		if err := unlessMissing(err); err != nil {
			return false, err
		}
	}
	return false, nil
}

// Glob returns the names of the files that match pattern, sorted. As in package
// glob, * crosses slashes.
func (t *Tree) Glob(ctx context.Context, env, pattern string) ([]string, error) {
	compiled := glob.Compile(path.Clean(pattern))
	literal, whole := compiled.Prefix()
	if whole {
		f, err := t.find(env, literal)
		if err != nil {
			return nil, unlessMissing(err)
		}
		return []string{f.name}, nil
	}
	dir, prefix := path.Split(literal)
	found, err := t.walk(ctx, env, dir, prefix)
	return slices.DeleteFunc(found.files, func(name string) bool { return !compiled.Match(name) }), err
}

// listing collects what is below a directory, in all roots.
type listing struct{ files, dirs []string }

// walk lists the entries of dir that start with prefix, and all that is below them.
func (t *Tree) walk(ctx context.Context, env, dir, prefix string) (listing, error) {
	dir, roots, err := t.resolve(env, dir)
	if err != nil {
		return listing{}, err
	}
	var l listing
	for _, root := range roots {
		if err := l.add(ctx, root, dir, prefix, nil); err != nil {
			return listing{}, err
		}
	}
	slices.Sort(l.files)
	slices.Sort(l.dirs)
	return listing{slices.Compact(l.files), slices.Compact(l.dirs)}, nil
}

// add passes over a link to one of the directories above, which would never end.
func (l *listing) add(ctx context.Context, root, dir, prefix string, above []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	onDisk := filepath.Join(root, dir)
	self, err := os.Stat(onDisk)
	if err != nil || !self.IsDir() || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, self) }) {
		return unlessMissing(err)
	}
	if len(above) > 0 {
		l.dirs = append(l.dirs, dir)
	}
	entries, err := os.ReadDir(onDisk)
	if err != nil {
		return unlessMissing(err)
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), prefix) {
			continue
		}
		switch name, kind := path.Join(dir, e.Name()), followed(onDisk, e); {
		case kind.IsRegular():
			l.files = append(l.files, name)
		case kind.IsDir():
			if err := l.add(ctx, root, name, "", append(above, self)); err != nil {
				return err
			}
		}
	}
	return nil
}

// followed returns the type of an entry or, unless it dangles, of what it links to.
func followed(dir string, e fs.DirEntry) fs.FileMode {
	if e.Type() == fs.ModeSymlink {
		if info, err := os.Stat(filepath.Join(dir, e.Name())); err == nil {
			return info.Mode()
		}
	}
	return e.Type()
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// GlobPath returns the existing paths on disk that match pattern, in order. As
// in a shell, a wildcard matches neither a slash nor a leading dot.
func GlobPath(pattern string) ([]string, error) {
	if !glob.HasMeta(pattern) {
		if _, err := os.Lstat(pattern); err != nil {
			return nil, unlessMissing(err)
		}
		return []string{pattern}, nil
	}
	parent, last := filepath.Dir(filepath.Clean(pattern)), filepath.Base(pattern)
	dirs, err := GlobPath(parent)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, dir := range dirs {
		matches, err := globIn(dir, last)
		if err != nil {
			return nil, err
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

func globIn(dir, pattern string) ([]string, error) {
	compiled := glob.Compile(pattern)
	if _, whole := compiled.Prefix(); whole {
		onDisk := filepath.Join(dir, pattern)
		if _, err := os.Lstat(onDisk); err != nil {
			return nil, unlessMissing(err)
		}
		return []string{onDisk}, nil
	}
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, e := range entries {
		if compiled.Match(e.Name()) && (e.Name()[0] != '.' || pattern[0] == '.') {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, unlessMissing(err)
}
