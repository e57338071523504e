// Package tree reads the files below file_roots or pillar_roots.
//
// An environment has several directories, and the first that holds a name wins.
// No name leads out of them, though links that the tree's owner made are
// followed. The cost of a call never depends on files that it does not ask for.
package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/renderers"
)

// AnyEnv names the roots of every environment that has none of its own. Within
// their paths it stands for the environment's name.
const AnyEnv = "__env__"

// Env is an environment and its directories, in the order of searching.
type Env struct {
	Name string
	Dirs []string
}

// Tree serves the files of some environments. It is safe for concurrent use.
// An empty environment name means base.
type Tree struct {
	roots []Env
	cache *cache
}

// New returns a tree of the roots, which need not exist yet.
func New(roots []Env) *Tree { return &Tree{slices.Clone(roots), newCache()} }

// Envs lists the environments in the order of the settings.
func (t *Tree) Envs() []string {
	var names []string
	for _, env := range t.roots {
		if env.Name != AnyEnv {
			names = append(names, env.Name)
		}
	}
	return names
}

// Has reports whether there are roots for an environment.
func (t *Tree) Has(env string) bool {
	_, err := t.dirs(orBase(env))
	return err == nil
}

// Load returns a file's text. While the file is unchanged this costs one stat
// per root, and returns the very same string.
func (t *Tree) Load(_ context.Context, env, name string) (renderers.Source, error) {
	f, err := t.find(env, name)
	if err != nil {
		return renderers.Source{}, err
	}
	return t.source(f)
}

// LoadPath is [Tree.Load] for a file outside the tree.
func (t *Tree) LoadPath(path string) (renderers.Source, error) {
	f, err := stat(path, path)
	if err != nil {
		return renderers.Source{}, err
	}
	return t.source(f)
}

func (t *Tree) source(f file) (renderers.Source, error) {
	text, err := t.cache.get(f, contents)
	return renderers.Source{Name: f.name, Path: f.path, Text: text}, err
}

// Open opens a file of any size for reading.
func (t *Tree) Open(_ context.Context, env, name string) (io.ReadCloser, error) {
	f, err := t.find(env, name)
	if err != nil {
		return nil, err
	}
	return os.Open(f.path)
}

// Info describes a file of the tree.
type Info struct {
	Path    string // on disk
	Size    int64
	Mode    fs.FileMode // the permission bits
	ModTime time.Time
}

// Stat describes a file.
func (t *Tree) Stat(_ context.Context, env, name string) (Info, error) {
	f, err := t.find(env, name)
	if err != nil {
		return Info{}, err
	}
	return Info{f.path, f.size, f.mode, time.Unix(0, f.modified)}, nil
}

// SHA256 returns a file's digest in hex. An unchanged file is not read again.
func (t *Tree) SHA256(_ context.Context, env, name string) (string, error) {
	f, err := t.find(env, name)
	if err != nil {
		return "", err
	}
	return t.cache.get(f, digest)
}

func (t *Tree) find(env, name string) (file, error) {
	name, dirs, err := t.resolve(env, name)
	if err != nil {
		return file{}, err
	}
	for _, dir := range dirs {
		if f, err := stat(name, filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	}
	return file{}, missing(fmt.Sprintf("%q is not in environment %q; searched %s", name, orBase(env), listed(dirs)))
}

// resolve returns a name in its clean form, and the directories to look in.
func (t *Tree) resolve(env, name string) (string, []string, error) {
	clean := path.Clean(name)
	if !filepath.IsLocal(clean) || strings.ContainsRune(name, 0) {
		return "", nil, fmt.Errorf("%q is not a name within the file roots: %w", name, fs.ErrInvalid)
	}
	dirs, err := t.dirs(orBase(env))
	return clean, dirs, err
}

func (t *Tree) dirs(env string) ([]string, error) {
	var dirs []string
	for _, root := range t.roots {
		switch {
		case root.Name == env:
			return root.Dirs, nil
		case root.Name == AnyEnv && IsEnvName(env):
			for _, dir := range root.Dirs {
				dirs = append(dirs, strings.ReplaceAll(dir, AnyEnv, env))
			}
		}
	}
	if dirs == nil {
		return nil, missing(fmt.Sprintf("there is no environment %q; the roots have %s", env, listed(t.Envs())))
	}
	return dirs, nil
}

// IsEnvName reports whether env can take the place of [AnyEnv] in a path.
func IsEnvName(env string) bool {
	return env != "." && filepath.IsLocal(env) && !strings.ContainsAny(env, "/\x00")
}

func orBase(env string) string {
	if env == "" {
		return "base"
	}
	return env
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// missing is an [fs.ErrNotExist] in words of our own.
type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return fs.ErrNotExist }
