package renderers

import (
	"context"
	"errors"
	"sort"
	"strings"
	"sync"

	"github.com/natron/natron/value"
)

// render is one file's pass through its template engine.
type render struct {
	renderer *Renderer
	scope    Scope
	file     *file
	loaded   []Source // by the template, kept to show their lines in errors

	text   value.String
	origin origin
}

// origin knows which line of which file made each byte of a text.
type origin interface {
	Origin(offset int) (path string, line int)
}

func (r *Renderer) render(ctx context.Context, src Source, engine string, s Scope) (*render, error) {
	space := r.options.Other
	if engine == byShebang && value.Truth(s.Vars.Get("sls")) {
		space = r.options.SLS
	}
	f, err := r.compile(src, engine, space)
	if err != nil {
		return nil, err
	}
	run := &render{renderer: r, scope: s, file: f}
	if f.template == nil {
		run.text, run.origin = value.Str(f.Text), &verbatim{Source: f.Source}
	} else if run.text, run.origin, err = f.template.run(ctx, run); err != nil {
		return nil, run.errorAt(located(err))
	}
	// A document keeps its render, and should not keep the run's variables alive.
	run.scope = Scope{}
	return run, nil
}

// load compiles a file that the template imports, for the same engine.
func (r *render) load(ctx context.Context, name string) (template, error) {
	if r.scope.Files == nil {
		return nil, errors.New("other files are not available here")
	}
	src, err := r.scope.Files.Load(ctx, r.scope.Env, name)
	if err != nil {
		return nil, err
	}
	f, err := r.renderer.compile(src, r.file.engine, r.file.space)
	if err != nil {
		clean, _ := src.cleaned() // if this fails, err says so
		r.loaded = append(r.loaded, clean)
		return nil, err
	}
	r.loaded = append(r.loaded, f.Source)
	return f.template, nil
}

// errorAt blames a line of one of the files that took part.
func (r *render) errorAt(path string, line int, err error) *Error {
	for _, src := range r.loaded {
		if src.path() == path {
			return src.errorAt(line, err)
		}
	}
	return r.file.errorAt(line, err)
}

// verbatim is the origin of a file that is not a template.
type verbatim struct {
	Source
	once   sync.Once
	starts []int // of each line
}

func (v *verbatim) Origin(offset int) (path string, line int) {
	v.once.Do(func() {
		at := 0
		for line := range strings.Lines(v.Text) {
			v.starts = append(v.starts, at)
			at += len(line)
		}
	})
	return v.path(), max(sort.SearchInts(v.starts, offset+1), 1)
}
