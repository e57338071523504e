// Package cp has the cp.* modules, which read the file tree and copy from it.
package cp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the cp.* modules. Those that write need the state file.managed,
// and those that cache keep their copies below cacheDir.
func Functions(tree source.Tree, cacheDir string) []orchestrate.Function {
	f := family{tree, source.NewFetcher(tree), cacheDir}
	about := func(name, help string, readOnly bool, unsupported ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "cp." + name, Help: help, ReadOnly: readOnly, Idempotent: true, Unsupported: unsupported}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get_file_str", "Return a source's content, or False if there is none.", true), f.getFileStr),
		orchestrate.Define(about("hash_file", "Return a source's SHA-256 hash, or \"\" if there is none.", true), f.hashFile),
		orchestrate.Define(about("list_master", "List the files of the tree.", true), f.listMaster),
		orchestrate.Define(about("list_states", "List the SLS files of the tree, by their dotted names.", true), f.listStates),
		orchestrate.Define(about("get_file", "Copy a source to a path, and return that, or \"\" if there is no source.", false, "template"), f.getFile),
		orchestrate.Define(about("get_template", "Render a source to a path, and return that, or \"\" if there is no source.", false), f.getTemplate),
		orchestrate.Define(about("get_url", "Copy a source to a path or the cache, and return that, or False if there is no source.", false), f.getURL),
		orchestrate.Define(about("get_dir", "Copy a folder of the tree into a folder, and list the copies.", false, "template"), f.getDir),
		orchestrate.Define(about("cache_file", "Copy a source to the cache, and return its path, or False if there is no source.", false), f.cacheFile),
		orchestrate.Define(about("cache_dir", "Copy a folder of the tree to the cache, and list the copies.", false), f.cacheFolder),
		orchestrate.Define(about("is_cached", "Return the path of a source's copy in the cache, or \"\".", true), f.isCached),
		orchestrate.Define(about("list_master_dirs", "List the folders of the tree.", true), f.listMasterDirs),
		orchestrate.Define(about("stat_file", "Return a source's permissions, or None if there is no source.", true), f.statFile),
	}
}

type family struct {
	tree     source.Tree
	sources  *source.Fetcher
	cacheDir string
}

type envArgs struct {
	Saltenv string `arg:"saltenv" help:"the environment; by default the run's"`
}

func (a envArgs) env(call *orchestrate.Call) string { return cmp.Or(a.Saltenv, call.Env) }

type pathArgs struct {
	Path value.String `arg:"path,required" help:"a salt://, http(s):// or local file"`
}

type sourceArgs struct {
	pathArgs
	envArgs
}

// orElse returns v, or what Salt returns for a source that does not exist.
func orElse(v value.Value, err error, missing value.Value) (orchestrate.Result, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return orchestrate.Return(missing), nil
	}
	return orchestrate.Return(v), err
}

func (f family) getFileStr(ctx context.Context, call *orchestrate.Call, a sourceArgs) (orchestrate.Result, error) {
	ref, err := source.Parse(a.Path, a.env(call))
	if err != nil {
		return orchestrate.Result{}, err
	}
	text, err := f.sources.Text(ctx, ref)
	return orElse(value.MarkedStr(strings.ReplaceAll(text.Text(), "\r\n", "\n"), text.Marks()), err, value.Bool(false))
}

func (f family) hashFile(ctx context.Context, call *orchestrate.Call, a sourceArgs) (orchestrate.Result, error) {
	ref, err := source.Parse(a.Path, a.env(call))
	if err != nil {
		return orchestrate.Result{}, err
	}
	digest, err := f.hash(ctx, ref)
	return orElse(value.NewMap(value.F("hsum", value.Str(digest.Hex)), value.F("hash_type", value.Str(digest.Type))), err, value.Str(""))
}

func (f family) hash(ctx context.Context, ref source.Ref) (source.Digest, error) {
	if digest, err := f.sources.Known(ctx, ref); digest != (source.Digest{}) || err != nil {
		return digest, err
	}
	body, err := f.sources.Open(ctx, ref)
	if err != nil {
		return source.Digest{}, err
	}
	defer body.Close()
	return source.Sum(body, "sha256")
}

type statArgs struct {
	sourceArgs
	Octal bool `arg:"octal" default:"true" help:"return text such as 0644, in place of the number that stat gives"`
}

func (f family) statFile(ctx context.Context, call *orchestrate.Call, a statArgs) (orchestrate.Result, error) {
	ref, err := source.Parse(a.Path, a.env(call))
	if err != nil {
		return orchestrate.Result{}, err
	}
	mode, err := f.sources.Mode(ctx, ref)
	if a.Octal {
		return orElse(value.Str(fmt.Sprintf("%04o", mode.Perm())), err, nil)
	}
	return orElse(value.Int(syscall.S_IFREG|mode.Perm()), err, nil)
}

type listArgs struct {
	envArgs
	Prefix value.String `arg:"prefix" help:"list only this folder"`
}

func (f family) listMaster(ctx context.Context, call *orchestrate.Call, a listArgs) (orchestrate.Result, error) {
	dir, err := guard.Path(a.Prefix)
	if err != nil {
		return orchestrate.Result{}, err
	}
	names, err := f.tree.List(ctx, a.env(call), strings.Trim(dir, "/"))
	return orchestrate.Return(value.Strings(names...)), err
}

func (f family) listMasterDirs(ctx context.Context, call *orchestrate.Call, a listArgs) (orchestrate.Result, error) {
	dir, err := guard.Path(a.Prefix)
	if err != nil {
		return orchestrate.Result{}, err
	}
	lister, ok := f.tree.(source.DirLister)
	if !ok {
		return orchestrate.Result{}, errors.New("this file server does not list folders")
	}
	dir = strings.Trim(dir, "/")
	names, err := lister.ListDirs(ctx, a.env(call), dir)
	if err != nil || dir == "" {
		return orchestrate.Return(value.Strings(names...)), err
	}
	files, err := f.tree.List(ctx, a.env(call), dir)
	if len(names)+len(files) > 0 {
		names = slices.Insert(names, 0, dir)
	}
	return orchestrate.Return(value.Strings(names...)), err
}

func (f family) listStates(ctx context.Context, call *orchestrate.Call, a envArgs) (orchestrate.Result, error) {
	names, err := f.tree.List(ctx, a.env(call), "")
	var states []string
	for _, name := range names {
		if stem, ok := strings.CutSuffix(name, ".sls"); ok {
			states = append(states, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
		}
	}
	slices.Sort(states)
	return orchestrate.Return(value.Strings(slices.Compact(states)...)), err
}
