// Package jinja compiles and renders Jinja 3.1 templates as Salt sets them up.
//
// A render changes nothing that it is given, stays within a fixed budget, and
// keeps the marks of outside and secret text on all that is made from them.
// Package syntax parses, package py is the data model, and package builtin
// holds the filters, tests and globals. This one walks the tree.
package jinja

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/jinja/builtin"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// ErrLimit is wrapped by the error of a render that ran past its budget.
var ErrLimit = py.ErrLimit

// Error is a failure at one line of a template.
type Error struct {
	Path string
	Line int
	// Source is the text of that line.
	Source string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func errorAt(path, text string, line int, err error) *Error {
	e := &Error{Path: path, Line: line, Err: err}
	for source := range strings.Lines(text) {
		if line--; line == 0 {
			e.Source = strings.TrimSuffix(source, "\n")
			break
		}
	}
	return e
}

// Caller runs the function behind salt['name'](args, kwargs). If it also has a
// method Names() []string, errors suggest the nearest name.
type Caller interface {
	Has(name string) bool
	Call(ctx context.Context, name string, args value.List, kwargs value.Map) (value.Value, error)
}

// Scope is all that a template can see and reach.
type Scope struct {
	Vars value.Map
	// Load serves imports, includes and extends. The error for a template that
	// does not exist wraps [io/fs.ErrNotExist].
	Load func(ctx context.Context, name string) (*Template, error)
	Salt Caller
	Now  func() time.Time
}

// Template is a compiled template. It is safe for concurrent use.
type Template struct {
	name, path string
	file       *syntax.File
	filters    []py.Func // for each of file.Filters
}

// Options are Jinja's settings for the white space around tags.
type Options syntax.Options

// Parse compiles a template. Relative imports start from name, and errors call
// the template path. The error is an [*Error].
func (o Options) Parse(name, path, text string) (*Template, error) {
	if path == "" {
		path = name
	}
	file, err := o.parseFile(path, text)
	if err != nil {
		return nil, err
	}
	t := &Template{name: name, path: path, file: file}
	if len(file.Filters) == 0 {
		return t, nil
	}
	library := builtin.New()
	for _, f := range file.Filters {
		fn, ok := library.Find(f.Name, f.Test)
		if !ok && !f.Guarded {
			return nil, errorAt(path, file.Text, f.Line(), library.Unknown(f.Name, f.Test))
		}
		t.filters = append(t.filters, fn)
	}
	return t, nil
}

func (o Options) parseFile(path, text string) (*syntax.File, error) {
	file, err := syntax.Parse(text, syntax.Options(o))
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, errorAt(path, syntax.Clean(text), bad.Line, errors.New(bad.Cause))
	}
	return file, err
}

// Render runs the template. The error is an [*Error].
func (t *Template) Render(ctx context.Context, s Scope) (out *Output, err error) {
	r := &renderer{Thread: py.Thread{Context: ctx, Now: s.Now}, scope: s, vars: py.ThawMap(s.Vars)}
	r.place = place{t, 1}
	r.sketch, _ = s.Salt.(*Sketch)
	defer func() {
		if cause := recover(); cause != nil {
			out, err = nil, r.failure(cause)
		}
	}()
	r.Poll()
	r.out = r.newSink(true)
	r.run(t, &frame{})
	if strings.HasSuffix(t.file.Text, "\n") { // Jinja drops it, and Salt puts it back
		r.out.text.Write("\n")
	}
	if out = r.out.output(); r.sketch != nil {
		r.sketch.closeGaps(out)
	}
	return out, nil
}

// failure turns what a render panicked with into an error at its current place.
func (r *renderer) failure(cause any) *Error {
	if broken, ok := cause.(*Error); ok { // in a template that this one loads
		return broken
	}
	f, ok := cause.(py.Failure)
	if !ok {
		f.Err = fmt.Errorf("internal error: %v", cause)
	}
	return errorAt(r.template.path, r.template.file.Text, r.line, f.Err)
}
