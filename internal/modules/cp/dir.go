package cp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/modules/file/filter"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type cacheDirArgs struct {
	sourceArgs
	IncludeEmpty bool           `arg:"include_empty" help:"also create folders that have no files"`
	IncludePat   []value.String `arg:"include_pat" help:"copy only these names in the tree: globs, or regular expressions after E@"`
	ExcludePat   []value.String `arg:"exclude_pat" help:"names in the tree to leave out"`
}

func (f family) cacheFolder(ctx context.Context, call *orchestrate.Call, a cacheDirArgs) (orchestrate.Result, error) {
	ref, dest, err := f.locate(call, a.sourceArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	chosen, err := filter.Choice(a.IncludePat, a.ExcludePat)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return f.copyDir(ctx, inCache(call), dirCopy{ref, dest, a.IncludeEmpty, chosen, private()})
}

type getDirArgs struct {
	copyArgs
	envArgs
	Gzip int `arg:"gzip" help:"has no effect"`
}

func (f family) getDir(ctx context.Context, call *orchestrate.Call, a getDirArgs) (orchestrate.Result, error) {
	ref, err := source.Parse(a.Path, a.env(call))
	if err != nil {
		return orchestrate.Result{}, err
	}
	all := func(string) (bool, error) { return true, nil }
	dest := below(a.Dest, path.Base(ref.Name), ref)
	return f.copyDir(ctx, call, dirCopy{ref, dest, true, all, value.NewMap(value.F("makedirs", value.Bool(true)))})
}

// dirCopy says how to copy a folder of the tree.
type dirCopy struct {
	from      source.Ref
	to        value.String
	withEmpty bool
	chosen    func(name string) (bool, error)
	more      value.Map // arguments for file.managed and file.directory
}

// copyDir lists the files and the empty folders that it made, sorted.
func (f family) copyDir(ctx context.Context, call *orchestrate.Call, c dirCopy) (orchestrate.Result, error) {
	if c.from.Kind != source.InTree {
		return orchestrate.Result{}, fmt.Errorf("source %s is not a salt:// address", c.from)
	}
	dir := path.Clean(c.from.Name)
	names, empty, err := f.leaves(ctx, c.from.Env, dir, c.withEmpty)
	if err != nil {
		return orchestrate.Result{}, err
	}
	var copies []value.Value
	verdict := orchestrate.OK
	for _, name := range names {
		if wanted, err := c.chosen(name); err != nil {
			return orchestrate.Result{}, err
		} else if !wanted {
			continue
		}
		dest := below(c.to, strings.TrimPrefix(name, dir+"/"), c.from)
		fun, args := "file.directory", c.more.With("name", dest)
		if !empty[name] {
			address := value.Str("salt://" + name + "?saltenv=" + c.from.Env)
			fun, args = "file.managed", args.With("source", address).With("show_changes", value.Bool(false))
		}
		result, err := call.Invoke(ctx, orchestrate.State, fun, value.List{}, args)
		if err != nil || result.Verdict == orchestrate.Failed {
			return result, err
		}
		copies, verdict = append(copies, dest), cmp.Or(verdict, result.Verdict)
	}
	return orchestrate.Result{Verdict: verdict, Value: value.NewList(copies...)}, nil
}

// leaves lists the files below dir, sorted, and if asked the folders that hold nothing.
func (f family) leaves(ctx context.Context, env, dir string, withEmpty bool) (names []string, empty map[string]bool, err error) {
	names, err = f.tree.List(ctx, env, dir)
	lister, ok := f.tree.(source.DirLister)
	if err != nil || !ok || !withEmpty {
		return names, nil, err
	}
	dirs, err := lister.ListDirs(ctx, env, dir)
	empty = map[string]bool{}
	for _, name := range dirs {
		empty[name] = true
	}
	for _, name := range slices.Concat(names, dirs) {
		delete(empty, path.Dir(name))
	}
	names = slices.AppendSeq(names, maps.Keys(empty))
	slices.Sort(names)
	return names, empty, err
}
