package cp

import (
	"cmp"
	"context"
	"os"
	"path"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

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
	return f.get(ctx, call, a.copyArgs, a.placeArgs, value.Map{}, value.Str(""))
}

type getTemplateArgs struct {
	copyArgs
	Template string `arg:"template" default:"jinja" help:"jinja or pongo2"`
	placeArgs
	Context value.Map `arg:"context" help:"variables for the template"`
	Vars    value.Map `arg:"**" help:"further variables"`
}

func (f family) getTemplate(ctx context.Context, call *orchestrate.Call, a getTemplateArgs) (orchestrate.Result, error) {
	return f.get(ctx, call, a.copyArgs, a.placeArgs,
		value.NewMap(value.F("template", value.Str(a.Template)), value.F("context", traverse.Overlay(a.Vars, a.Context))), value.Str(""))
}

type getURLArgs struct {
	pathArgs
	Dest *value.Value `arg:"dest" help:"the file to write, or a folder for it; by default the cache; None returns the content"`
	envArgs
	Makedirs bool `arg:"makedirs" help:"create missing parent folders"`
	hashArgs
}

type hashArgs struct {
	SourceHash value.String `arg:"source_hash" help:"the hash that a file from the web must have; a copy that has it is not fetched again"`
}

// verification returns the arguments for file.managed.
func (a hashArgs) verification() value.Map { return value.NewMap(value.F("source_hash", a.SourceHash)) }

func (f family) getURL(ctx context.Context, call *orchestrate.Call, a getURLArgs) (orchestrate.Result, error) {
	from := sourceArgs{a.pathArgs, a.envArgs}
	switch {
	case a.Dest != nil && *a.Dest == nil && a.SourceHash.Len() > 0:
		return orchestrate.Failf("source_hash needs a dest that is not None"), nil
	case a.Dest != nil && *a.Dest == nil:
		return f.getFileStr(ctx, call, from)
	case a.Dest == nil || !value.Truth(*a.Dest):
		return f.cacheFile(ctx, call, cacheFileArgs{sourceArgs: from, hashArgs: a.hashArgs, VerifySSL: true})
	}
	dest, err := coerce.Text(*a.Dest)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return f.get(ctx, call, copyArgs{a.pathArgs, dest}, placeArgs{a.envArgs, a.Makedirs}, a.verification(), value.Bool(false))
}

// get copies a source to a file or into a folder.
func (f family) get(ctx context.Context, call *orchestrate.Call, a copyArgs, place placeArgs, more value.Map, missing value.Value) (orchestrate.Result, error) {
	ref, err := source.Parse(a.Path, place.env(call))
	if err != nil {
		return orchestrate.Result{}, err
	}
	ref.Env = cmp.Or(ref.Env, place.env(call)) // for a template's imports
	dest := a.Dest
	if info, err := os.Stat(dest.Text()); err == nil && info.IsDir() || strings.HasSuffix(dest.Text(), "/") {
		dest = below(dest, path.Base(ref.Name), ref)
	}
	return f.install(ctx, call, ref, dest, more.With("makedirs", value.Bool(place.Makedirs)), missing)
}

// below returns a path in dir, whose name comes from a source.
func below(dir value.String, name string, from source.Ref) value.String {
	dir = dir.Slice(0, len(strings.TrimRight(dir.Text(), "/")))
	return value.Concat(dir, value.Str("/"), value.MarkedStr(name, from.Given.Marks()))
}

// install has file.managed, with more arguments, copy a source. It returns dest, or
// missing if there is no source.
func (f family) install(ctx context.Context, call *orchestrate.Call, ref source.Ref, dest value.String, more value.Map, missing value.Value) (orchestrate.Result, error) {
	// With a hash, a copy that is there already costs no request.
	if ref.Kind != source.OnWeb || !value.Truth(more.Get("source_hash")) {
		body, err := f.sources.Open(ctx, ref)
		if err != nil {
			return orElse(nil, err, missing)
		}
		_ = body.Close()
	}
	result, err := call.Invoke(ctx, orchestrate.State, "file.managed", value.List{}, more.Merge(value.NewMap(
		value.F("name", dest),
		value.F("source", ref.Given),
		value.F("saltenv", value.Str(ref.Env)),
		value.F("skip_verify", value.Bool(true)),
		value.F("verify_ssl", value.Bool(!ref.Insecure)),
		value.F("show_changes", value.Bool(false)),
	)))
	if err != nil || result.Verdict == orchestrate.Failed {
		return result, err
	}
	return orchestrate.Result{Verdict: result.Verdict, Value: dest}, nil
}
