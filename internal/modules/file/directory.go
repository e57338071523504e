package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type directoryArgs struct {
	stateArgs
	ownerArgs
	Mode           string   `arg:"mode" help:"the same as dir_mode"`
	DirMode        string   `arg:"dir_mode" help:"the folder's permissions"`
	FileMode       string   `arg:"file_mode" help:"with recurse, the permissions of files; by default dir_mode"`
	Makedirs       bool     `arg:"makedirs" help:"create missing parent folders"`
	Recurse        []string `arg:"recurse" help:"what to enforce below the folder: user, group, mode; also ignore_files, ignore_dirs, silent"`
	MaxDepth       *int     `arg:"max_depth" help:"how many levels of folders recurse enters"`
	ChildrenOnly   bool     `arg:"children_only" help:"leave the folder's own permissions alone"`
	FollowSymlinks bool     `arg:"follow_symlinks" help:"give the permissions to where links lead"`
	AllowSymlink   bool     `arg:"allow_symlink" default:"true" help:"accept a link to a folder"`
	cleanArgs
	obstacleArgs
}

func (a directoryArgs) recurses(what string) bool { return slices.Contains(a.Recurse, what) }

func (a directoryArgs) validate() error {
	known := []string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}
	for _, what := range a.Recurse {
		if !slices.Contains(known, what) {
			return fmt.Errorf("recurse has %q, which is none of %s", what, strings.Join(known, ", "))
		}
	}
	switch {
	case a.recurses("ignore_files") && a.recurses("ignore_dirs"):
		return errors.New("recurse has both ignore_files and ignore_dirs")
	case a.recurses("user") && a.User == nil, a.recurses("group") && a.Group == nil:
		return errors.New("recurse asks for a user or group that is not given")
	case a.Clean && a.MaxDepth != nil:
		return errors.New("give only one of clean and max_depth")
	}
	return nil
}

func (f *family) directory(ctx context.Context, s step, a directoryArgs) (orchestrate.Result, error) {
	if err := a.validate(); err != nil {
		return orchestrate.Result{}, err
	}
	p, err := a.perms(cmp.Or(a.DirMode, a.Mode), s.Test)
	if err != nil {
		return orchestrate.Result{}, err
	}
	old, err := look(s.path, false)
	if err != nil {
		return orchestrate.Result{}, err
	}
	var changes []value.Field
	if old != nil {
		if old.IsDir() || a.AllowSymlink && !a.Force && isDir(s.path) {
			return f.updateDir(ctx, s, a, p)
		}
		if changes, err = a.clear(ctx, s, old); err != nil {
			return orchestrate.Result{}, err
		}
	}
	changes = append(changes, value.F(s.path, value.NewMap(field("directory", "new"))))
	return s.do(func() error {
		if err := needParent(s.path, a.Makedirs, p); err != nil {
			return err
		}
		return makeDirs(s.path, p)
	}, "created", changes...)
}

// clear takes away the file or link that has the folder's name.
func (a directoryArgs) clear(ctx context.Context, s step, old fs.FileInfo) ([]value.Field, error) {
	what := "File"
	if isLink(old) {
		what = "Symlink"
	}
	switch {
	case a.Backupname.Len() > 0:
		return nil, a.backUp(ctx, s)
	case !a.Force:
		return nil, fmt.Errorf("%s exists, and is a %s; set force or backupname to replace it", s.path, strings.ToLower(what))
	case s.Test:
		return []value.Field{field("forced", what+" would be forcibly replaced")}, nil
	}
	return []value.Field{field("forced", what+" was forcibly replaced")}, os.Remove(s.path)
}

// permsReport collects changes of permissions in Salt's shape: under each path,
// and once they are made also at the top.
type permsReport struct{ byPath, overall []value.Field }

func (r *permsReport) enforce(s step, path string, p perms, follow bool) error {
	info, err := look(path, follow)
	if info == nil {
		return err
	}
	changes, err := p.enforce(path, info, s.Test)
	if err != nil || len(changes) == 0 {
		return err
	}
	r.byPath = append(r.byPath, value.F(path, value.NewMap(changes...)))
	if !s.Test {
		r.overall = append(r.overall, changes...)
	}
	return nil
}

func (f *family) updateDir(ctx context.Context, s step, a directoryArgs, p perms) (orchestrate.Result, error) {
	var r permsReport
	var err error
	if !a.ChildrenOnly {
		err = r.enforce(s, s.path, p, a.FollowSymlinks)
	}
	if err == nil && len(a.Recurse) > 0 {
		err = a.enforceBelow(ctx, s, p, &r)
	}
	if a.recurses("silent") && len(r.byPath) > 0 && !s.Test {
		r.byPath = []value.Field{field("recursion", "Changes silenced")}
	}
	changes := slices.Concat(r.byPath, r.overall)
	if err != nil || !a.Clean {
		return s.updated(changes), err
	}
	strays, err := f.strays(ctx, s, a.Name, a.cleanArgs, nil)
	if err != nil || len(strays) == 0 {
		return s.updated(changes), err
	}
	for _, path := range strays {
		changes = append(changes, value.F(path, value.NewMap(field("removed", "Removed due to clean"))))
	}
	if !s.Test {
		var removed value.List
		removed, err = removeStrays(strays)
		changes = append(changes, value.F("removed", removed))
	}
	return s.updated(changes), err
}

func (a directoryArgs) enforceBelow(ctx context.Context, s step, dirs perms, r *permsReport) error {
	fileMode, err := parseMode(cmp.Or(a.FileMode, a.DirMode, a.Mode))
	if err != nil {
		return err
	}
	if !a.recurses("user") {
		dirs.uid = anyID
	}
	if !a.recurses("group") {
		dirs.gid = anyID
	}
	if !a.recurses("mode") {
		dirs.mode, fileMode = anyMode, anyMode
	}
	return walk(ctx, s.path, func(path string, depth int, entry fs.DirEntry) error {
		switch {
		case entry.IsDir() && a.MaxDepth != nil && depth > *a.MaxDepth:
			return fs.SkipDir
		case entry.IsDir() || entry.Type() == fs.ModeSymlink && isDir(path):
			if !a.recurses("ignore_dirs") {
				return r.enforce(s, path, dirs, a.FollowSymlinks)
			}
		case !a.recurses("ignore_files"):
			return r.enforce(s, path, dirs.withMode(fileMode), a.FollowSymlinks)
		}
		return nil
	})
}

// walk visits all that is below root, parents first; its children have depth 1.
// It follows no link but root itself.
func walk(ctx context.Context, root string, visit func(path string, depth int, entry fs.DirEntry) error) error {
	prefix := strings.TrimSuffix(filepath.Clean(root), "/") + "/"
	return filepath.WalkDir(prefix, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case isMissing(err):
			return nil
		case err != nil || path == prefix:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		return visit(path, 1+strings.Count(path[len(prefix):], "/"), entry)
	})
}
