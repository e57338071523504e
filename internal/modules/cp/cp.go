// Package cp has the cp.* modules, which read the file tree and copy from it.
package cp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the cp.* modules. Those that write need the state file.managed.
func Functions(tree source.Tree) []orchestrate.Function {
	f := family{tree, source.NewFetcher(tree)}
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
	}
}

type family struct {
	tree    source.Tree
	sources *source.Fetcher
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

type copyArgs struct {
	pathArgs
	Dest value.String `arg:"dest,required" help:"the file to write, or a folder for it"`
}

type placeArgs struct {
	envArgs
	Makedirs bool `arg:"makedirs" help:"create missing parent folders"`
}

type getFileArgs struct {
	copyArgs
	placeArgs
	Gzip int `arg:"gzip" help:"has no effect"`
}

func (f family) getFile(ctx context.Context, call *orchestrate.Call, a getFileArgs) (orchestrate.Result, error) {
	return f.install(ctx, call, a.copyArgs, a.placeArgs, value.Map{})
}

type getTemplateArgs struct {
	copyArgs
	Template string `arg:"template" default:"jinja" help:"jinja or pongo2"`
	placeArgs
	Context value.Map `arg:"context" help:"variables for the template"`
	Vars    value.Map `arg:"**" help:"further variables"`
}

func (f family) getTemplate(ctx context.Context, call *orchestrate.Call, a getTemplateArgs) (orchestrate.Result, error) {
	return f.install(ctx, call, a.copyArgs, a.placeArgs,
		value.NewMap(value.F("template", value.Str(a.Template)), value.F("context", traverse.Overlay(a.Vars, a.Context))))
}

func (f family) install(ctx context.Context, call *orchestrate.Call, a copyArgs, place placeArgs, more value.Map) (orchestrate.Result, error) {
	ref, err := source.Parse(a.Path, place.env(call))
	if err != nil {
		return orchestrate.Result{}, err
	}
	body, err := f.sources.Open(ctx, ref)
	if err != nil {
		return orElse(nil, err, value.Str(""))
	}
	_ = body.Close()
	dest := a.Dest
	if info, err := os.Stat(dest.Text()); err == nil && info.IsDir() || strings.HasSuffix(dest.Text(), "/") {
		dir := dest.Slice(0, len(strings.TrimRight(dest.Text(), "/")))
		dest = value.Concat(dir, value.MarkedStr("/"+path.Base(ref.Name), a.Path.Marks()))
	}
	result, err := call.Invoke(ctx, orchestrate.State, "file.managed", value.List{}, more.Merge(value.NewMap(
		value.F("name", dest),
		value.F("source", a.Path),
		value.F("saltenv", value.Str(place.env(call))),
		value.F("makedirs", value.Bool(place.Makedirs)),
		value.F("skip_verify", value.Bool(true)),
		value.F("show_changes", value.Bool(false)),
	)))
	if err != nil || result.Verdict == orchestrate.Failed {
		return result, err
	}
	return orchestrate.Result{Verdict: result.Verdict, Value: dest}, nil
}
