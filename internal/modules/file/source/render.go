package source

import (
	"context"
	"io"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Render fetches a template, checks it against the digest, and renders it with
// the call's context and vars. Outside text may choose among the templates of the
// tree, and no others.
func (f *Fetcher) Render(ctx context.Context, call *orchestrate.Call, r Ref, d Digest, engine string, vars value.Map) (value.String, error) {
	if r.Kind != InTree && guard.IsOutside(r.Given) {
		return value.String{}, guard.Refuse(r.Given, "would choose a template that is not in the tree")
	}
	text, err := f.Text(ctx, r)
	if err != nil {
		return value.String{}, err
	}
	if err := d.Copy(io.Discard, strings.NewReader(text.Text())); err != nil {
		return value.String{}, r.wrap(err)
	}
	src := renderers.Source{Name: r.Name, Path: r.String(), Text: text.Text()}
	if r.Kind == OnWeb {
		src.Name = src.Path
	}
	scope := call.Scope(traverse.Overlay(renderers.FileVars(src, call.SLS), vars))
	if r.Kind == InTree {
		scope.Env = r.Env
	}
	return call.Host.Renderer.Text(ctx, engine, src, scope)
}
