// Package plugins makes functions of the programs in _modules, _states, _runners and
// _grains of a file tree. docs/plugins.md has the protocol.
//
// A [Set] runs them, and an [Outline] only reads them. Neither looks at the tree until
// it is asked for a function that is not built in, and both see an edit at once.
// A minion's tree is a [Mirror] of the master's.
package plugins

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
)

// grain is the kind of the functions in _grains, which no registry has.
const grain orchestrate.Kind = "grain"

func kinds() []orchestrate.Kind {
	return []orchestrate.Kind{orchestrate.Module, orchestrate.State, orchestrate.Runner, grain}
}

func folder(kind orchestrate.Kind) string { return "_" + string(kind) + "s" }

// IsFolder reports whether a folder of this name, at the top of a tree, holds plugins.
func IsFolder(name string) bool {
	return slices.ContainsFunc(kinds(), func(kind orchestrate.Kind) bool { return folder(kind) == name })
}

// fileName leaves out what editors and merges leave behind, such as a.sh~ and a.sh.orig.
var fileName = lazy.Regexp(`^([A-Za-z][\w-]*)(\.\w+)?$`)

// familyOf returns the family that a file in the tree would give, or "".
func familyOf(name string) string {
	dir, base := path.Split(name)
	match := fileName().FindStringSubmatch(base)
	if match == nil || !IsFolder(strings.TrimSuffix(dir, "/")) || slices.Contains([]string{".bak", ".orig", ".rej"}, match[2]) {
		return ""
	}
	return match[1]
}

// errNoPlugin is wrapped by the error for a file that is something else.
var errNoPlugin = errors.New("is no plugin")

// isSalts reports whether Salt would import a file of this name.
func isSalts(name string) bool {
	return slices.Contains([]string{".py", ".pyc", ".pyo", ".pyx", ".so", ".zip"}, path.Ext(name))
}

const bom = "\ufeff"

func isScript(text string) bool { return strings.HasPrefix(strings.TrimPrefix(text, bom), "#!") }

// isBinary knows ELF and Mach-O.
func isBinary(text string) bool {
	return slices.Contains([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}, text[:min(4, len(text))])
}

// runnable returns a script as it would be had it been saved on Unix.
func runnable(text string) string {
	if !isScript(text) {
		return text
	}
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return strings.TrimPrefix(text, bom)
}

func tooLarge(name string) error {
	return fmt.Errorf("%s is larger than %d MiB, the limit for a plugin", name, tree.MaxLoad>>20)
}

// Files is where plugins are looked for.
type Files struct {
	Tree *tree.Tree
	// Env is the one environment to look in. If it is empty, that is base and then the others.
	Env string
}

func (f Files) envs() []string {
	if f.Env != "" {
		return []string{f.Env}
	}
	return baseFirst(f.Tree.Envs())
}

func baseFirst(envs []string) []string {
	return append([]string{"base"}, slices.DeleteFunc(envs, func(env string) bool { return env == "base" })...)
}

// read returns a plugin's file.
func (f Files) read(ctx context.Context, env, name string) (renderers.Source, error) {
	if isSalts(name) {
		return renderers.Source{}, fmt.Errorf("%s %w, but a Python module of Salt's, which natron never runs; a plugin's name does not end in %s", name, errNoPlugin, path.Ext(name))
	}
	if info, err := f.Tree.Stat(ctx, env, name); err == nil && info.Size > tree.MaxLoad {
		return renderers.Source{}, tooLarge(name)
	}
	src, err := f.Tree.Load(ctx, env, name)
	switch {
	case err != nil, isScript(src.Text), isBinary(src.Text):
		return src, err
	case strings.HasPrefix(src.Text, "\xff\xfe"), strings.HasPrefix(src.Text, "\xfe\xff"):
		return src, fmt.Errorf("%s %w, as it is saved in UTF-16; save it in UTF-8", name, errNoPlugin)
	}
	return src, fmt.Errorf("%s %w, as it does not start with a line such as #!/bin/sh", name, errNoPlugin)
}

// names lists the files that may be plugins, of the families that start with prefix.
func (f Files) names(ctx context.Context, env string, kind orchestrate.Kind, prefix string) ([]string, error) {
	if !f.Tree.Has(env) {
		return nil, nil
	}
	names, err := f.Tree.Glob(ctx, env, folder(kind)+"/"+prefix+"*")
	return slices.DeleteFunc(names, func(name string) bool { return familyOf(name) == "" }), err
}

// find returns the plugin of a family. If there is none, [absent] holds of the error.
func (f Files) find(ctx context.Context, kind orchestrate.Kind, family string) (renderers.Source, error) {
	lack := fs.ErrNotExist
	if !IsFolder(folder(kind)) || !fileName().MatchString(family) {
		return renderers.Source{}, lack
	}
	for _, env := range f.envs() {
		names, err := f.names(ctx, env, kind, family)
		if err != nil {
			return renderers.Source{}, err
		}
		var found []renderers.Source
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return familyOf(name) != family }) {
			switch src, err := f.read(ctx, env, name); {
			case err == nil:
				found = append(found, src)
			case absent(err):
				lack = err
			default:
				return renderers.Source{}, err
			}
		}
		if len(found) > 1 {
			return renderers.Source{}, fmt.Errorf("%s and %s are both the plugin %s; remove one", found[0].Name, found[1].Name, family)
		} else if len(found) == 1 {
			return found[0], nil
		}
	}
	return renderers.Source{}, lack
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoPlugin) }

// families lists those that may have a plugin, sorted.
func (f Files) families(ctx context.Context, kind orchestrate.Kind) ([]string, error) {
	var families []string
	for _, env := range f.envs() {
		names, err := f.names(ctx, env, kind, "")
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			families = append(families, familyOf(name))
		}
	}
	slices.Sort(families)
	return slices.Compact(families), nil
}

// WhyNot explains a function that is unknown although a file has its family's name.
func (f Files) WhyNot(kind orchestrate.Kind, name string) error {
	family, _, _ := strings.Cut(name, ".")
	if _, err := f.find(context.Background(), kind, family); errors.Is(err, errNoPlugin) {
		return err
	}
	return nil
}
