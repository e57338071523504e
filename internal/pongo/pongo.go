// Package pongo runs pongo2 templates so that they keep natron's promises.
//
// On its own, pongo2 forgets marks, cannot be stopped, and reads any path. So it
// never sees the author's file, but a translation in which text, variables and
// filters are calls to a [frame]:
//
//	hi {{ a.b|upper }}   becomes   {{ _.At(0).Text() }}{{ _.At(1).Print(_.Filter("upper", ...)) }}
//
// pongo2 still runs the control flow, the operators and the filters, on the real
// text. Between those steps values travel in a [box] that it cannot open, and
// whatever it makes of marked text is marked again. Each call draws on a budget.
// Nothing is added to pongo2's global registries.
package pongo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flosch/pongo2/v6"

	"github.com/natron/natron/value"
)

// The limits of a file, and of one render.
const (
	maxSource   = 1 << 20
	maxWords    = 50_000 // in all tags, with one more for each tag
	maxTagWords = 500
	maxNesting  = 64 // of tags, of brackets, and of macros and files in progress
	maxSteps    = 500_000
	maxOutput   = 64 << 20
)

// Error is a fault at a line of a template.
type Error struct {
	Path string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Caller runs the function behind salt.module.function(...).
type Caller interface {
	Call(ctx context.Context, name string, args value.List, kwargs value.Map) (value.Value, error)
}

// Scope is all that a template can reach. What needs a field that is nil fails.
type Scope struct {
	Vars value.Map
	// Load returns the template with this path from the root of the tree.
	Load func(ctx context.Context, name string) (*Template, error)
	Salt Caller
	Now  func() time.Time
}

// Template is a parsed file. It is safe for concurrent use.
type Template struct {
	name, path string
	pieces     []piece
	extends    *site // where it names its parent, if it has one
	linked     atomic.Pointer[program]
}

// Parse checks a template. name is its path in the tree, and path is what errors
// call it. The error is an [*Error].
func Parse(name, path, text string) (*Template, error) {
	t := &Template{name: name, path: path}
	if len(text) > maxSource {
		return nil, t.errorf(1, "the template is larger than the limit of %d MiB", maxSource>>20)
	}
	var err error
	if t.pieces, err = t.lex(text); err != nil {
		return nil, err
	}
	p, err := link([]*Template{t})
	if err != nil {
		return nil, err
	}
	t.extends = p.extends
	t.linked.Store(p)
	return t, nil
}

func (t *Template) errorf(line int, format string, args ...any) error {
	return &Error{t.path, line, fmt.Errorf(format, args...)}
}

// Render runs the template. The error is an [*Error].
func (t *Template) Render(ctx context.Context, s Scope) (out *Output, err error) {
	r := &run{ctx: ctx, scope: s, site: &site{file: t, line: 1}, out: &sink{}}
	defer func() {
		// pongo2 panics on such things as 1/0, or == between lists.
		if p := recover(); p != nil {
			out, err = nil, r.fail(fmt.Errorf("pongo2 cannot evaluate this: %v", p))
		}
	}()
	if err := r.execute(t, nil, nil); err != nil {
		return nil, err
	}
	return &Output{Text: r.out.text.Build(), path: t.path, spans: r.out.spans}, nil
}

// site is a stretch of text, or a tag, in a file.
type site struct {
	file *Template
	line int
	text string
}

// program is a template and its ancestors, translated and compiled by pongo2.
type program struct {
	chain     []*Template // the template, its parent, and so on
	extends   *site       // the parent that the last of them names, if any
	sites     []*site
	constants []value.Value
	compiled  *pongo2.Template
}

func link(chain []*Template) (*program, error) {
	p := &program{chain: chain}
	sources := make(translations, len(chain))
	for i, t := range chain {
		sources[i] = &translator{program: p, file: t}
		if err := sources[i].translate(); err != nil {
			return nil, err
		}
		if i > 0 {
			sources[i-1].parent = strconv.Itoa(i)
		}
	}
	var err error
	p.compiled, err = pongo2.NewSet("natron", sources).FromFile("0")
	if e, ok := errors.AsType[*pongo2.Error](err); ok {
		i, _ := strconv.Atoi(e.Filename)
		return nil, chain[i].errorf(sources[i].lineOf(e.Line), "pongo2 cannot parse this: %w", e.OrigError)
	}
	return p, err
}

// translations is the only place where pongo2 can find files. Their names are
// their indexes.
type translations []*translator

func (translations) Abs(_, name string) string { return name }

func (all translations) Get(name string) (io.Reader, error) {
	i, err := strconv.Atoi(name)
	if err != nil {
		return nil, err
	}
	t := all[i]
	if t.parent == "" {
		return strings.NewReader(t.out.String()), nil
	}
	return strings.NewReader(`{% extends "` + t.parent + `" %}` + t.out.String()), nil
}

// program returns t linked with its ancestors as they are now.
func (r *run) program(t *Template) (*program, error) {
	chain := []*Template{t}
	for last := t; last.extends != nil; {
		r.site = last.extends
		if len(chain) == maxNesting {
			return nil, errTooDeep
		}
		var err error
		if last, err = r.load(value.Str(last.extends.text)); err != nil {
			return nil, err
		}
		chain = append(chain, last)
	}
	if p := t.linked.Load(); slices.Equal(p.chain, chain) {
		return p, nil
	}
	for _, t := range chain {
		if err := r.spend(10 * len(t.pieces)); err != nil {
			return nil, err
		}
	}
	p, err := link(chain)
	if err == nil {
		t.linked.Store(p)
	}
	return p, err
}
