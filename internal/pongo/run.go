package pongo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"github.com/flosch/pongo2/v6"

	"github.com/natron/natron/value"
)

var (
	errTooLong = fmt.Errorf("the template takes more than the limit of %d steps", maxSteps)
	errTooBig  = fmt.Errorf("the template writes more than the limit of %d MiB", maxOutput>>20)
	errTooDeep = fmt.Errorf("macros and files call each other more than the limit of %d deep", maxNesting)
)

// Output is what a render wrote.
type Output struct {
	Text  value.String
	path  string
	spans []span
}

// span starts where a site began to write.
type span struct {
	offset int
	site   *site
}

// Origin returns the file and line that wrote the byte at offset. What a macro
// wrote is put down to the line that printed it.
func (o *Output) Origin(offset int) (path string, line int) {
	i := sort.Search(len(o.spans), func(i int) bool { return o.spans[i].offset > offset })
	if i == 0 {
		return o.path, 1
	}
	s := o.spans[i-1]
	before := s.site.text[:min(offset-s.offset, len(s.site.text))]
	return s.site.file.path, s.site.line + strings.Count(before, "\n")
}

// sink collects output: the render's, or that of a macro or filter tag.
type sink struct {
	text  value.StringBuilder
	spans []span
	outer *sink
}

// run is the state of one render.
type run struct {
	ctx   context.Context
	scope Scope
	site  *site // being run
	out   *sink
	// operands are the values given to the operators that are being applied.
	operands              []value.Value
	steps, written, depth int
	// err is the first error. pongo2 keeps only the text of what passes through it.
	err *Error
}

// fail notes err at the current site, and returns the render's first error.
func (r *run) fail(err error) error {
	if r.err == nil {
		var ok bool
		if r.err, ok = errors.AsType[*Error](err); !ok {
			r.err = &Error{r.site.file.path, r.site.line, err}
		}
	}
	return r.err
}

func (r *run) spend(steps int) error {
	if r.steps += steps; r.steps > maxSteps {
		return r.fail(errTooLong)
	}
	if err := context.Cause(r.ctx); err != nil {
		return r.fail(err)
	}
	return nil
}

func (r *run) write(s value.String) error {
	if r.written += s.Len(); r.written > maxOutput {
		return r.fail(errTooBig)
	}
	if err := r.spend(stretches(s) / itemsPerStep); err != nil {
		return err
	}
	if r.out.outer == nil {
		r.out.spans = append(r.out.spans, span{r.out.text.Len(), r.site})
	}
	r.out.text.Add(s)
	return nil
}

func (r *run) capture() { r.out = &sink{outer: r.out} }

func (r *run) endCapture() value.String {
	text := r.out.text.Build()
	r.out = r.out.outer
	return text
}

// nested runs a macro, block or file, and comes back to the current site.
func (r *run) nested(body func() error) error {
	if r.depth == maxNesting {
		return r.fail(errTooDeep)
	}
	from := r.site
	r.depth++
	err := body()
	r.depth--
	r.site = from
	if err != nil {
		return r.fail(err)
	}
	return nil
}

// captured is [run.nested], and returns what the body wrote.
func (r *run) captured(body func() error) (box, error) {
	r.capture()
	err := r.nested(body)
	return box{r.endCapture()}, err
}

// execute runs a file that starts with these variables, and notes in exports, if
// that is not nil, the macros that it offers.
func (r *run) execute(t *Template, variables, exports pongo2.Context) error {
	p, err := r.program(t)
	if err != nil {
		return r.fail(err)
	}
	f := &frame{run: r, program: p, inherited: variables, exports: exports}
	if err := p.compiled.ExecuteWriterUnbuffered(pongo2.Context{"_": f}, io.Discard); err != nil {
		return r.fail(err)
	}
	return nil
}

// frame is one file being run. Its exported methods are what translations call;
// pongo2 needs each to return a value, and prints the empty strings to nowhere.
type frame struct {
	*run
	program   *program
	inherited pongo2.Context // variables of the file that included this one
	exports   pongo2.Context
}

// At notes the site that is about to run. It also pays for pongo2's copying of
// all local variables whenever a scope opens.
func (f *frame) At(c *pongo2.ExecutionContext, site int) (*frame, error) {
	f.site = f.program.sites[site]
	return f, f.spend(2 + len(c.Private)/itemsPerStep)
}

// Step does nothing, for a tag that would otherwise cost nothing.
func (*frame) Step() string { return "" }

// Text writes the author's text.
func (f *frame) Text() (string, error) { return "", f.write(value.Str(f.site.text)) }

// Print writes a value.
func (f *frame) Print(b box) (string, error) {
	s, err := f.text(b.v)
	if err != nil {
		return "", err
	}
	return "", f.write(s)
}

// PrintIfTrue serves firstof.
func (f *frame) PrintIfTrue(b box) (bool, error) {
	if !value.Truth(b.v) {
		return false, nil
	}
	_, err := f.Print(b)
	return true, err
}

// Capture diverts output until EndCapture.
func (f *frame) Capture() string {
	f.capture()
	return ""
}

// EndCapture returns what was written since Capture.
func (f *frame) EndCapture() box { return box{f.endCapture()} }

// macro is how pongo2 stores a macro in a variable.
type macro = func(...*pongo2.Value) (*pongo2.Value, error)

// Macro calls a macro and returns what it wrote.
func (f *frame) Macro(c *pongo2.ExecutionContext, name string, args ...*pongo2.Value) (box, error) {
	found, _ := f.local(c, variable(name))
	m, ok := found.(macro)
	if !ok {
		return box{}, f.fail(fmt.Errorf("%s is not a macro", name))
	}
	if err := f.spend(1 + len(c.Private)/itemsPerStep); err != nil {
		return box{}, err
	}
	return f.captured(func() error {
		_, err := m(args...)
		if e, ok := errors.AsType[*pongo2.Error](err); ok {
			return errors.New(strings.Replace(e.OrigError.Error(), "'"+variable(""), "'", 1))
		}
		return err
	})
}

// Super returns what the parent's version of the current block writes.
func (f *frame) Super(c *pongo2.ExecutionContext) (box, error) {
	block, ok := c.Private["block"].(interface{ Super() (*pongo2.Value, error) })
	if !ok {
		return box{}, f.fail(errors.New("block.Super is outside any block"))
	}
	return f.captured(func() error {
		_, err := block.Super()
		return err
	})
}

// Now formats the time by a Go layout.
func (f *frame) Now(layout box) (box, error) {
	if f.scope.Now == nil {
		return box{}, f.fail(errors.New("the time is not available here"))
	}
	s, err := f.text(layout.v)
	if err == nil {
		err = f.spend(s.Len() / bytesPerStep)
	}
	if err != nil {
		return box{}, err
	}
	return box{value.MarkedStr(f.scope.Now().Format(s.Text()), s.Marks()&held)}, nil
}

// Salt calls a function. Arguments without a name are positional.
func (f *frame) Salt(function box, all ...named) (box, error) {
	name, ok := function.v.(value.String)
	switch {
	case f.scope.Salt == nil:
		return box{}, f.fail(errors.New("salt functions are not available here"))
	case !ok:
		return box{}, f.fail(fmt.Errorf("the name of a salt function is %s, not a string", value.TypeName(function.v)))
	}
	var args []value.Value
	var kwargs value.MapBuilder
	for _, arg := range all {
		if arg.name == "" {
			args = append(args, arg.v)
		} else {
			kwargs.Set(arg.name, arg.v)
		}
	}
	result, err := f.scope.Salt.Call(f.ctx, name.Text(), value.NewList(args...), kwargs.Map())
	if err != nil {
		return box{}, f.fail(err)
	}
	return box{result}, f.spend(1)
}
