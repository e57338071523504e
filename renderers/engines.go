package renderers

import (
	"context"
	"errors"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/pongo"
	"github.com/natron/natron/value"
)

// template is a file as its engine compiled it.
type template interface {
	run(ctx context.Context, r *render) (value.String, origin, error)
}

// parseTemplate compiles the file for its engine, if it has one.
func (f *file) parseTemplate() (err error) {
	switch f.engine {
	case jinjaEngine:
		f.template, err = f.parseJinja()
	case pongoEngine:
		var parsed pongoTemplate
		parsed.Template, err = pongo.Parse(f.Name, f.path(), f.Text)
		f.template = parsed
	}
	if err != nil {
		_, line, cause := located(err)
		return f.errorAt(line, cause)
	}
	return nil
}

func (f *file) parseJinja() (template, error) {
	header, err := f.space.readHeader(f.Text)
	if err != nil {
		return nil, err
	}
	options := jinja.Options{TrimBlocks: f.space.TrimBlocks, LstripBlocks: f.space.LstripBlocks, Omit: header}
	parsed, err := options.Parse(f.Name, f.path(), f.Text)
	return jinjaTemplate{parsed}, err
}

// located takes an engine's error apart.
func located(err error) (path string, line int, cause error) {
	if e, ok := errors.AsType[*jinja.Error](err); ok {
		return e.Path, e.Line, e.Err
	}
	if e, ok := errors.AsType[*pongo.Error](err); ok {
		return e.Path, e.Line, e.Err
	}
	return "", 0, err
}

type jinjaTemplate struct{ *jinja.Template }

func (t jinjaTemplate) run(ctx context.Context, r *render) (value.String, origin, error) {
	load := func(ctx context.Context, name string) (*jinja.Template, error) {
		loaded, err := r.load(ctx, name)
		if e, ok := errors.AsType[*Error](err); ok {
			return nil, &jinja.Error{Path: e.File, Line: e.Line, Err: e.Err}
		}
		other, _ := loaded.(jinjaTemplate)
		return other.Template, err
	}
	out, err := t.Render(ctx, jinja.Scope{Vars: r.scope.Vars, Load: load, Salt: r.scope.Salt, Now: r.scope.Now})
	if err != nil {
		return value.String{}, nil, err
	}
	return out.Text, out, nil
}

type pongoTemplate struct{ *pongo.Template }

func (t pongoTemplate) run(ctx context.Context, r *render) (value.String, origin, error) {
	load := func(ctx context.Context, name string) (*pongo.Template, error) {
		loaded, err := r.load(ctx, name)
		if e, ok := errors.AsType[*Error](err); ok {
			return nil, &pongo.Error{Path: e.File, Line: e.Line, Err: e.Err}
		}
		other, _ := loaded.(pongoTemplate)
		return other.Template, err
	}
	out, err := t.Render(ctx, pongo.Scope{Vars: r.scope.Vars, Load: load, Salt: r.scope.Salt, Now: r.scope.Now})
	if err != nil {
		return value.String{}, nil, err
	}
	return out.Text, out, nil
}
