package slsutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// maxDepth is how deeply templates may render each other, so that one which renders itself ends.
const maxDepth = 32

// depthKey holds that depth in the context, which is all that passes through a template.
type depthKey struct{}

type renderArgs struct {
	Path     value.String `arg:"path" help:"a salt:// name, a path or an address"`
	Text     value.String `arg:"string" help:"the text to render, if there is no path"`
	Pipeline string       `arg:"default_renderer" help:"the pipeline of text without a shebang, such as jinja; the renderer setting by default"`
	Saltenv  string       `arg:"saltenv" help:"the environment of the path and of imports"`
	Vars     value.Map    `arg:"**" help:"variables for the template"`
}

func (f *family) render(ctx context.Context, call *orchestrate.Call, a renderArgs) (orchestrate.Result, error) {
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth >= maxDepth {
		return orchestrate.Result{}, fmt.Errorf("renders nest more than %d deep", maxDepth)
	}
	in := *call
	in.Env = cmp.Or(a.Saltenv, call.Env, "base")
	src, err := f.source(ctx, &in, a)
	if err != nil {
		return orchestrate.Result{}, err
	}
	renderer := call.Host.Renderer
	if a.Pipeline != "" {
		renderer = renderer.WithDefault(a.Pipeline)
	}
	scope := in.Scope(traverse.Overlay(renderers.FileVars(src, ""), a.Vars))
	doc, err := renderer.Data(context.WithValue(ctx, depthKey{}, depth+1), src, scope)
	// A template's source has no marks, so a secret in it is traced no further than this.
	switch secret := a.Text.Marks()&value.Secret != 0; {
	case err != nil && secret:
		return orchestrate.Result{}, errors.New("the string does not render; it holds a secret, so the place is not shown")
	case err != nil:
		return orchestrate.Result{}, err
	case secret:
		return orchestrate.Return(value.Marked(doc.Value, value.Secret)), nil
	}
	return orchestrate.Return(doc.Value), nil
}

// source returns what to render, and moves call to the saltenv that the path names.
func (f *family) source(ctx context.Context, call *orchestrate.Call, a renderArgs) (renderers.Source, error) {
	if a.Path.Len() == 0 {
		if a.Text.Len() == 0 {
			return renderers.Source{}, errors.New("give a path or a string")
		}
		return renderers.Source{Name: "<string>", Text: a.Text.Text()}, guard.Template(a.Text)
	}
	ref, err := source.Parse(a.Path, call.Env)
	switch {
	case err != nil:
		return renderers.Source{}, err
	case ref.Kind == source.InTree:
		call.Env = ref.Env
	case guard.IsOutside(a.Path):
		return renderers.Source{}, guard.Refuse(a.Path, "would choose a template that is not in the tree")
	}
	text, err := f.fetcher.Text(ctx, ref)
	return renderers.Source{Name: ref.Name, Path: ref.String(), Text: text.Text()}, err
}
