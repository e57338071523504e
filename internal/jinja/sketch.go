package jinja

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// Sketch renders a template whose data is unknown. Give it as the scope's Salt.
//
// Whatever cannot be worked out is a stand-in: a word that is a plain scalar in
// YAML, and the same for the same expression. No function is called, and the render
// fails only at a limit. A loop over a stand-in runs once or not at all. A line
// of nothing but stand-ins could be any text, so it becomes a comment.
//
// A Sketch serves one render at a time, and gathers what they all met.
type Sketch struct {
	// Choose says whether a stand-in counts as true.
	Choose func(standIn string) bool
	// Reached has the lines that ran or were printed.
	Reached map[Place]bool
	// Gaps lists the first line after each stretch of unknown text.
	Gaps []Place
	// Unbound lists the uses of variables that nothing has set, and Broken the
	// texts that load_yaml and its kin could not read.
	Unbound, Broken []*Error

	operands []py.Value // of the expression under way
	// spoilt has the lists and maps that were changed in an unknown way.
	spoilt map[py.Value]value.String
	active map[*syntax.Macro]bool
	made   int
}

// Place is a line of a file.
type Place struct {
	Path string
	Line int
}

// NewSketch returns a sketch that asks choose.
func NewSketch(choose func(standIn string) bool) *Sketch {
	return &Sketch{Choose: choose, Reached: map[Place]bool{}, spoilt: map[py.Value]value.String{}, active: map[*syntax.Macro]bool{}}
}

// Has implements [Caller]. A sketch has no functions.
func (*Sketch) Has(string) bool { return false }

// Call implements [Caller].
func (*Sketch) Call(context.Context, string, value.List, value.Map) (value.Value, error) {
	return nil, errors.New("a sketch calls no function")
}

const standInPattern = `_q[0-9a-f]{12}q_`

var (
	standIn = regexp.MustCompile(standInPattern)
	gap     = regexp.MustCompile(`^(` + standInPattern + `\s*)+(#|$)`)
)

// StandIn returns the stand-in for whatever the parts identify.
func StandIn(parts ...any) value.String {
	h := fnv.New64a()
	fmt.Fprintln(h, parts...)
	return value.Str(fmt.Sprintf("_q%012xq_", h.Sum64()&(1<<48-1)))
}

// Vague reports whether text holds a stand-in.
func Vague(text string) bool { return strings.Contains(text, "q_") && standIn.MatchString(text) }

// ReplaceStandIns returns text with another word for each stand-in.
func ReplaceStandIns(text, with string) string { return standIn.ReplaceAllLiteralString(text, with) }

func isVague(v py.Value) bool {
	s, ok := py.AsString(v)
	return ok && Vague(s.Text())
}

// fresh returns a stand-in like no other.
func (s *Sketch) fresh() value.String {
	s.made++
	return StandIn(s.made)
}

// closeGaps makes comments of the lines that are wholly unknown, and of those
// indented below them. No byte moves.
func (s *Sketch) closeGaps(out *Output) {
	if !Vague(out.Text.Text()) {
		return
	}
	text, start := []byte(out.Text.Text()), 0
	column := -1 // of the gap that is open
	end := func(offset int) {
		if column >= 0 {
			path, line := out.Origin(offset)
			s.Gaps, column = append(s.Gaps, Place{path, line}), -1
		}
	}
	for line := range strings.Lines(out.Text.Text()) {
		content := strings.TrimLeft(line, " \t\n")
		switch indent := len(line) - len(content); {
		case content == "" || content[0] == '#':
		case column >= 0 && indent > column:
			text[start+column] = '#'
		case gap.MatchString(content):
			text[start+indent], column = '#', indent
		default:
			end(start + indent)
		}
		start += len(line)
	}
	end(start)
	out.Text = value.Str(string(text))
}

// truth is py.Truth, except that a sketch chooses where it cannot know.
func (r *renderer) truth(v py.Value) bool {
	if r.sketch == nil {
		return py.Truth(v)
	}
	if s, ok := py.AsString(v); ok && Vague(s.Text()) {
		return r.sketch.Choose(s.Text())
	}
	return py.IsDefined(v) && py.Truth(v)
}

// attempt reports whether run came to its end. Only a limit ends the render.
func (r *renderer) attempt(run func()) (ok bool) {
	setting, out, calls, depth := r.setting, r.out, r.calls, r.Depth()
	defer func() {
		if r.ending { // to panic anew at each level would take the square of the depth
			return
		}
		cause := recover()
		if f, failed := cause.(py.Failure); failed && (errors.Is(f.Err, ErrLimit) || r.Context.Err() != nil) {
			r.ending = true
			panic(f)
		}
		if cause != nil {
			r.setting, r.out, r.calls = setting, out, calls
			r.Unwind(depth)
		}
	}()
	run()
	return true
}

func (r *renderer) sketchStatement(f *frame, s syntax.Stmt) {
	r.reach(s)
	done := r.attempt(func() {
		switch s := s.(type) {
		case *syntax.For:
			r.loop(f, s, r.sketchItems(s.Target, r.eval(f, s.Over)), 0)
		case *syntax.Set:
			r.assign(f, s.Target, r.shaped(s.Target, r.eval(f, s.Value)))
		default:
			r.statement(f, s)
		}
	})
	if done {
		return
	}
	switch s := s.(type) {
	case *syntax.From:
		for _, alias := range s.Aliases {
			r.bind(f, alias, r.sketch.fresh())
		}
	case *syntax.Print:
		r.write(r.sketch.fresh(), false)
	case *syntax.Include, *syntax.For:
		r.write(value.Concat(r.sketch.fresh(), value.Str("\n")), false)
	case *syntax.Extends:
		r.out.muted = true
	}
}

func (r *renderer) reach(s syntax.Stmt) {
	at := Place{r.template.path, s.Line()}
	text, ok := s.(*syntax.Text)
	if !ok {
		r.sketch.Reached[at] = true
		return
	}
	for line := range strings.Lines(text.Text) {
		if strings.TrimSpace(line) != "" {
			r.sketch.Reached[at] = true
		}
		at.Line++
	}
}

func (r *renderer) sketchItems(target syntax.Expr, over py.Value) py.Value {
	switch {
	case py.IsIterable(over) && !isVague(over):
		var items []py.Value
		for item := range r.Iterate(over) {
			items = r.Append(items, r.shaped(target, item))
		}
		return py.NewList(items)
	case isVague(over) && !r.truth(over):
		return py.NewTuple()
	}
	return py.NewTuple(r.shaped(target, r.sketch.fresh()))
}

// shaped returns v, or for a stand-in as many as the target unpacks.
func (r *renderer) shaped(target syntax.Expr, v py.Value) py.Value {
	tuple, ok := target.(*syntax.Tuple)
	if !ok || !isVague(v) {
		return v
	}
	parts := make([]py.Value, len(tuple.Items))
	for i, item := range tuple.Items {
		parts[i] = r.shaped(item, r.sketch.fresh())
	}
	return py.NewTuple(parts...)
}
