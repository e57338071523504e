// Package highstate turns SLS files into an ordered graph of steps, as Salt means them.
//
// It works in three stages. A [Loader] renders files and their includes into a
// [High], which is what the files declare. [High.Chunks] applies extend, use, names,
// order and exclude, giving one [Chunk] for each call of a function. [Low.Link]
// resolves requisites, and sorts the steps so that each follows those it needs.
//
// Each stage reports all its errors together, with file and line. Outside text may
// be an id, a name or an argument's value; it never chooses a function, a global
// argument or a wildcard.
package highstate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// High is what a set of SLS files declares.
type High struct {
	// Files lists what was rendered, in order.
	Files []File

	settings
	blocks   []*block
	byID     map[string]*block
	extends  []*block
	excludes []exclusion
	numbered int // declarations that have been given their automatic order
	errs     []error
}

// File is a rendered SLS file.
type File struct {
	Name, SLS string
	Text      value.String
}

// block is all that stands under one id.
type block struct {
	id           value.String
	sls, env     string
	declarations []*declaration
	at           place
}

func (b *block) declaration(family string) *declaration {
	i := slices.IndexFunc(b.declarations, func(d *declaration) bool { return d.family == family })
	if i < 0 {
		return nil
	}
	return b.declarations[i]
}

// declaration is one state function with its arguments.
type declaration struct {
	family, fun string
	args        arguments
	written     value.List // the items as Salt shows them
	at          place
}

type argument struct {
	key   value.String
	value value.Value
	at    place
}

type arguments []argument

func (a arguments) find(key string) int {
	return slices.IndexFunc(a, func(arg argument) bool { return arg.key.Text() == key })
}

func (a arguments) get(key string) value.Value {
	if i := a.find(key); i >= 0 {
		return a[i].value
	}
	return nil
}

// set replaces the argument of the same name, or adds one.
func (a *arguments) set(arg argument) {
	if i := a.find(arg.key.Text()); i >= 0 {
		(*a)[i] = arg
	} else {
		*a = append(*a, arg)
	}
}

// place is a spot in a rendered file. Its line is worked out only for a message.
// The zero place is nowhere, as for data that came from no file.
type place struct {
	doc  *renderers.Document
	path []value.Value
}

func (p place) in(keys ...value.Value) place {
	p.path = slices.Concat(p.path, keys)
	return p
}

func (p place) item(i int) place { return p.in(value.Int(i)) }

func (p place) String() string {
	if p.doc == nil {
		return "the data"
	}
	file, line := p.doc.Origin(p.path...)
	return fmt.Sprintf("%s:%d", file, line)
}

func (p place) errorf(format string, args ...any) error {
	return At(p.doc, p.path, fmt.Errorf(format, args...))
}

// At gives an error the file and line that wrote a part of doc, if there is a doc.
func At(doc *renderers.Document, path []value.Value, err error) error {
	if doc == nil {
		return err
	}
	file, line := doc.Origin(path...)
	return &renderers.Error{File: file, Line: line, Err: err}
}

func (h *High) fail(at place, format string, args ...any) {
	h.errs = append(h.errs, at.errorf(format, args...))
}

// takeErrors returns the errors so far as one, and forgets them.
func (h *High) takeErrors() error {
	err := errors.Join(h.errs...)
	h.errs = nil
	return err
}

// maxHints bounds the searches for a near name, each of which reads every id.
const maxHints = 20

// hinter suggests ids until it has been asked too often.
type hinter struct{ asked int }

func (h *hinter) hint(word string, blocks []*block) string {
	if h.asked++; h.asked > maxHints {
		return ""
	}
	ids := make([]string, len(blocks))
	for i, b := range blocks {
		ids[i] = b.id.String()
	}
	return suggest.Hint(word, ids)
}
