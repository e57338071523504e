package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/modules/file/filter"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type recurseArgs struct {
	stateArgs
	Source       []value.String `arg:"source,required" help:"a salt:// folder, or a list of them of which the first that exists is used"`
	DirMode      string         `arg:"dir_mode" help:"the permissions of folders"`
	FileMode     string         `arg:"file_mode" help:"the permissions of files, or keep"`
	IncludePat   []value.String `arg:"include_pat" help:"copy only these relative paths: globs, or regular expressions after E@"`
	IncludeEmpty bool           `arg:"include_empty" help:"also create folders that have no files"`
	Maxdepth     *int           `arg:"maxdepth" help:"how many levels of folders to enter"`
	Makedirs     bool           `arg:"makedirs" help:"has no effect: missing folders are always created"`
	cleanArgs
	renderArgs
	installArgs
}

// folder is a directory of the tree, with the relative names below it.
type folder struct {
	source.Ref
	files, dirs []string
}

func (f *family) findFolder(ctx context.Context, s step, sources []value.String) (folder, error) {
	for _, given := range sources {
		ref, err := source.Parse(given, s.Env)
		if err != nil {
			return folder{}, err
		}
		if ref.Kind != source.InTree {
			return folder{}, fmt.Errorf("source %s is not a salt:// address", ref)
		}
		if dir, found, err := f.listFolder(ctx, ref); found || err != nil {
			return dir, err
		}
	}
	return folder{}, fmt.Errorf("there is no folder %s in saltenv %q", sources, s.Env)
}

func (f *family) listFolder(ctx context.Context, ref source.Ref) (dir folder, found bool, err error) {
	ref.Name = strings.TrimPrefix(path.Clean("/"+ref.Name), "/")
	dir.Ref = ref
	if dir.files, err = f.Tree.List(ctx, ref.Env, ref.Name); err != nil {
		return dir, false, err
	}
	if lister, ok := f.Tree.(source.DirLister); ok {
		if dir.dirs, err = lister.ListDirs(ctx, ref.Env, ref.Name); err != nil {
			return dir, false, err
		}
		if len(dir.files)+len(dir.dirs) == 0 {
			found, err = lister.IsDir(ctx, ref.Env, ref.Name)
			return dir, found, err
		}
	}
	return dir, len(dir.files)+len(dir.dirs) > 0, nil
}

// choose returns the relative form of those names that the filters let through.
func (a recurseArgs) choose(dir folder, names []string) ([]string, error) {
	passes, err := filter.Choice(a.IncludePat, a.ExcludePat)
	if err != nil {
		return nil, err
	}
	var chosen []string
	for _, name := range names {
		relative, err := filepath.Rel("/"+dir.Name, "/"+name)
		if err != nil || !filepath.IsLocal(relative) {
			return nil, fmt.Errorf("the listing of %s has %q, which is not in it", dir.Ref, name)
		}
		passed, err := passes(relative)
		if err != nil {
			return nil, err
		}
		if passed && (a.Maxdepth == nil || strings.Count(relative, "/") <= *a.Maxdepth) {
			chosen = append(chosen, relative)
		}
	}
	return chosen, nil
}

// mirror is one run of file.recurse. A file that fails does not stop the others.
type mirror struct {
	step
	recurseArgs
	family  *family
	from    folder
	wanted  []string
	changes []value.Field
	errs    []error
}

func (f *family) recurse(ctx context.Context, s step, a recurseArgs) (orchestrate.Result, error) {
	from, err := f.findFolder(ctx, s, a.Source)
	if err != nil {
		return orchestrate.Result{}, err
	}
	m := &mirror{step: s, recurseArgs: a, family: f, from: from}
	files, dirs, err := m.plan()
	if err == nil {
		err = m.makeRoot()
	}
	if err != nil {
		return orchestrate.Result{}, err
	}
	for _, dir := range dirs {
		m.place(ctx, dir, true, m.placeDir)
	}
	for _, file := range files {
		m.place(ctx, file, false, m.placeFile)
	}
	if err := errors.Join(m.errs...); err != nil || !a.Clean {
		return s.updated(m.changes), err
	}
	return m.clean(ctx)
}

func (m *mirror) plan() (files, dirs []string, err error) {
	if files, err = m.choose(m.from, m.from.files); err != nil {
		return nil, nil, err
	}
	if m.IncludeEmpty {
		if _, ok := m.family.Tree.(source.DirLister); !ok {
			return nil, nil, errors.New("include_empty: this file server does not list folders")
		}
		dirs, err = m.choose(m.from, m.from.dirs)
	}
	for _, file := range files {
		dirs = append(dirs, path.Dir(file))
	}
	slices.Sort(dirs)
	return files, slices.Compact(dirs), err
}

func (m *mirror) makeRoot() error {
	p, err := m.perms(m.DirMode, m.Test)
	if err != nil {
		return err
	}
	if info, err := look(m.path, true); info != nil && !info.IsDir() {
		return fmt.Errorf("%s exists, and is not a folder", m.path)
	} else if err != nil || m.Test {
		return err
	}
	return makeDirs(m.path, p)
}

// place puts one file or folder in place. With clean, one of the other kind gives way.
func (m *mirror) place(ctx context.Context, relative string, wantDir bool, put func(context.Context, step, string) (orchestrate.Result, error)) {
	if ctx.Err() != nil {
		m.errs = []error{context.Cause(ctx)}
		return
	}
	s := step{m.Call, filepath.Join(m.path, relative)}
	m.wanted = append(m.wanted, s.path)
	info, err := look(s.path, true)
	if m.Clean && info != nil && info.IsDir() != wantDir && (wantDir || m.Replace) {
		if m.Test {
			m.changes = append(m.changes, value.F(s.path, value.NewMap(field("removed", s.path))))
			return
		}
		err = os.RemoveAll(s.path)
	}
	var result orchestrate.Result
	if err == nil {
		result, err = put(ctx, s, relative)
	}
	if err != nil {
		m.errs = append(m.errs, fmt.Errorf("%s: %w", relative, err))
	} else if result.Changes.Len() > 0 {
		m.changes = append(m.changes, value.F(s.path, result.Changes))
	}
}

func (m *mirror) placeDir(ctx context.Context, s step, _ string) (orchestrate.Result, error) {
	return m.family.directory(ctx, s, directoryArgs{ownerArgs: m.ownerArgs, DirMode: m.DirMode, Makedirs: true, AllowSymlink: true})
}

func (m *mirror) placeFile(ctx context.Context, s step, relative string) (orchestrate.Result, error) {
	return m.family.managed(ctx, s, managedArgs{
		stateArgs:   stateArgs{Name: value.MarkedStr(s.path, m.Name.Marks())},
		sourceArgs:  sourceArgs{Source: value.Str("salt://" + path.Join(m.from.Name, relative) + "?saltenv=" + m.from.Env)},
		renderArgs:  m.renderArgs,
		installArgs: m.installArgs,
		placeArgs:   placeArgs{Mode: m.FileMode, Makedirs: true, DirMode: m.DirMode, Create: true},
	})
}

func (m *mirror) clean(ctx context.Context) (orchestrate.Result, error) {
	strays, err := m.family.strays(ctx, m.step, m.Name, m.cleanArgs, m.wanted)
	switch {
	case err != nil || len(strays) == 0:
		return m.updated(m.changes), err
	case m.Test:
		return m.changed("updated, and cleaned of:\n"+strings.Join(strays, "\n"), m.changes...), nil
	}
	removed, err := removeStrays(strays)
	return m.updated(append(m.changes, value.F("removed", removed))), err
}
