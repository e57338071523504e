package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type renameArgs struct {
	stateArgs
	Source   value.String `arg:"source,required" help:"the local file or folder"`
	Force    bool         `arg:"force" help:"replace what has the name already"`
	Makedirs bool         `arg:"makedirs" help:"create missing parent folders"`
}

// taken reports whether the destination exists and must stay.
func (a renameArgs) taken(s step) (bool, error) {
	old, err := look(s.path, false)
	if old == nil || !a.Force {
		return old != nil, err
	}
	return false, removable(a.Name, s.path)
}

func (a renameArgs) report(s step, deed string, more ...value.Field) orchestrate.Result {
	deed += " from " + a.Source.String()
	if s.Test {
		return s.changed(deed)
	}
	return s.changed(deed, append([]value.Field{value.F(s.path, a.Source)}, more...)...)
}

func rename(ctx context.Context, s step, a renameArgs) (orchestrate.Result, error) {
	from, err := absolute(a.Source)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if info, err := look(from, false); info == nil {
		return unchanged("%s is gone already", a.Source), err
	}
	if taken, err := a.taken(s); taken || err != nil {
		return unchanged("%s exists, and force is off", s.path), err
	}
	if !s.Test {
		if err := needParent(s.path, a.Makedirs, anyPerms()); err != nil {
			return orchestrate.Result{}, err
		}
		if err := moveOver(ctx, from, s.path); err != nil {
			return orchestrate.Result{}, err
		}
	}
	return a.report(s, "moved"), nil
}

type copyArgs struct {
	renameArgs
	ownerArgs
	Preserve bool   `arg:"preserve" help:"keep the source's owner, group and mode"`
	Mode     string `arg:"mode" help:"the permissions; by default the source's"`
	DirMode  string `arg:"dir_mode" help:"the permissions of the folders that makedirs creates"`
	Subdir   bool   `arg:"subdir" help:"if name is a folder, copy into it"`
}

func copyState(ctx context.Context, s step, a copyArgs) (orchestrate.Result, error) {
	from, err := absolute(a.Source)
	if err != nil {
		return orchestrate.Result{}, err
	}
	info, err := os.Stat(from)
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf("source: %w", err)
	}
	p, err := a.perms(a.Mode, s.Test)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if p = p.orOwn().or(permsOf(info).withOwnerOf(anyPerms())); a.Preserve {
		p = permsOf(info)
	}
	if a.Subdir && isDir(s.path) {
		s.path = filepath.Join(s.path, filepath.Base(from))
	}
	if taken, err := a.taken(s); taken || err != nil {
		return unchanged("%s exists, and force is off", s.path), err
	}
	if !s.Test {
		if err := needFileParent(s.path, a.Makedirs, a.DirMode, p); err != nil {
			return orchestrate.Result{}, err
		}
		if err := copyOver(ctx, from, s.path, p); err != nil {
			return orchestrate.Result{}, err
		}
	}
	if a.Preserve {
		return a.report(s, "copied"), nil
	}
	return a.report(s, "copied", p.changes(permsOf(info).withOwnerOf(anyPerms().orOwn()))...), nil
}

// copyOver replaces whatever is at to with a copy of the file or folder from,
// once that copy is complete. The copy gets the permissions p, and what is in it
// their owner.
func copyOver(ctx context.Context, from, to string, p perms) error {
	if old, _ := look(to, false); !isDir(from) && (old == nil || !old.IsDir()) {
		return fileContent(from).put(to, p)
	}
	return viaTemp(to, func(temp string) error {
		if !isDir(from) {
			return fileContent(from).put(temp, p)
		}
		if err := copyDir(ctx, from, temp, func(info fs.FileInfo) perms { return permsOf(info).withOwnerOf(p) }); err != nil {
			return err
		}
		return p.set(temp)
	})
}

// viaTemp lets build make something out of sight, and then puts it in the place of path.
func viaTemp(path string, build func(temp string) error) error {
	dir, err := os.MkdirTemp(filepath.Dir(path), ".natron-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	temp := filepath.Join(dir, "new")
	if err := build(temp); err != nil {
		return err
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// copyDir copies what is in from into to, which it creates if need be. Links are
// copied as links.
func copyDir(ctx context.Context, from, to string, permsFor func(fs.FileInfo) perms) error {
	if err := refuseSelfCopy(from, to); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := makeDirs(to, anyPerms().withMode(0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := copyEntry(ctx, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), permsFor); err != nil {
			return err
		}
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return permsFor(info).set(to)
}

func refuseSelfCopy(from, to string) error {
	inside, err := nested(to, from)
	if inside && err == nil {
		return fmt.Errorf("%s cannot be copied into itself", from)
	}
	return err
}

func copyEntry(ctx context.Context, from, to string, permsFor func(fs.FileInfo) perms) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case info.IsDir():
		return copyDir(ctx, from, to, permsFor)
	case !isLink(info):
		return fileContent(from).put(to, permsFor(info))
	}
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if err := atomicfile.Symlink(target, to); err != nil {
		return err
	}
	p := permsFor(info)
	return os.Lchown(to, p.uid, p.gid)
}

// nested reports whether path is dir or is below it, whatever links lead to them.
func nested(path, dir string) (bool, error) {
	parent, err1 := resolve(filepath.Dir(path))
	dir, err2 := resolve(dir)
	return within(filepath.Join(parent, filepath.Base(path)), dir), errors.Join(err1, err2)
}

// moveOver moves from to the place of whatever is at to, across file systems if need be.
func moveOver(ctx context.Context, from, to string) error {
	if old, _ := look(to, false); old != nil && (old.IsDir() || isDir(from)) {
		holds, err1 := nested(from, to)
		held, err2 := nested(to, from)
		if err := errors.Join(err1, err2); err != nil || holds && old.IsDir() || held {
			return errors.Join(err, fmt.Errorf("%s and %s overlap", from, to))
		}
		if err := os.RemoveAll(to); err != nil {
			return err
		}
	}
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := viaTemp(to, func(temp string) error { return copyEntry(ctx, from, temp, keptPerms) }); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

// keptPerms returns as much of a file's permissions as natron's user can give to a copy.
func keptPerms(info fs.FileInfo) perms {
	if os.Geteuid() == 0 {
		return permsOf(info)
	}
	return permsOf(info).withOwnerOf(anyPerms())
}
