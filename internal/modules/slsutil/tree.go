package slsutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type pathArgs struct {
	Path    value.String `arg:"path,required" help:"a path in the tree, without salt://"`
	Saltenv string       `arg:"saltenv" default:"base" help:"the environment to look in"`
}

// probe makes a function of a question about a path.
func (f *family) probe(has func(ctx context.Context, env, name string) (bool, error)) func(context.Context, *orchestrate.Call, pathArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, a pathArgs) (orchestrate.Result, error) {
		name, err := guard.Path(a.Path)
		if err != nil || !fs.ValidPath(name) {
			return orchestrate.Return(value.Bool(false)), err
		}
		found, err := has(ctx, a.Saltenv, name)
		return orchestrate.Return(value.Bool(found)), err
	}
}

func (f *family) hasFile(ctx context.Context, env, name string) (bool, error) {
	file, err := f.tree.Open(ctx, env, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, file.Close()
}

func (f *family) hasDir(ctx context.Context, env, name string) (bool, error) {
	if lister, ok := f.tree.(source.DirLister); ok {
		return lister.IsDir(ctx, env, name)
	}
	files, err := f.tree.List(ctx, env, name)
	return len(files) > 0, err
}

func (f *family) hasPath(ctx context.Context, env, name string) (bool, error) {
	if found, err := f.hasFile(ctx, env, name); found || err != nil {
		return found, err
	}
	return f.hasDir(ctx, env, name)
}

type findupArgs struct {
	Start   value.Value    `arg:"startpath,required" help:"the directory to start from, such as tpldir"`
	Names   []value.String `arg:"filenames,required" help:"the name to look for, or a list of them"`
	Saltenv string         `arg:"saltenv" default:"base" help:"the environment to look in"`
}

func (f *family) findup(ctx context.Context, _ *orchestrate.Call, a findupArgs) (orchestrate.Result, error) {
	start, _ := a.Start.(value.String)
	dir, err := guard.Path(start)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if dir = path.Clean(dir); dir != "." {
		if found, err := f.hasPath(ctx, a.Saltenv, dir); !found {
			return orchestrate.Result{}, cmp.Or(err, fmt.Errorf("saltenv %q has no %q to start from", a.Saltenv, start))
		}
	}
	for ; ; dir = path.Dir(dir) {
		for _, name := range a.Names {
			text, err := guard.Path(name)
			if err != nil {
				return orchestrate.Result{}, err
			}
			candidate := path.Join(dir, text)
			if found, err := f.hasPath(ctx, a.Saltenv, candidate); found || err != nil {
				return orchestrate.Return(value.MarkedStr(candidate, (start.Marks()|name.Marks())&(value.Outside|value.Secret))), err
			}
		}
		if dir == path.Dir(dir) {
			return orchestrate.Result{}, fmt.Errorf("none of %q is in %q or above it", a.Names, start)
		}
	}
}
