package jinja

import (
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// renderer is the state of one render. A failure unwinds by panic and restores
// none of it, so that place still says where the failure was.
type renderer struct {
	py.Thread
	setting
	scope Scope
	vars  py.Dict
	out   *sink
	// jump is the break or continue that is on its way to its loop.
	jump  *syntax.Jump
	calls int
	// loaded and modules spare a second load and a second run of the same template.
	loaded  map[string]*Template
	modules map[*Template]*module
	sketch  *Sketch // nil in a real render
	ending  bool    // a sketch has met a limit
}

// setting is what code takes from where it was written, rather than from its caller.
type setting struct {
	place
	unit       *unit
	autoescape bool
}

// maxCalls is about twice as deep as Python lets macros go.
const maxCalls = 500

// within runs a macro, a block or another template.
func (r *renderer) within(s setting, run func()) {
	if r.calls++; r.calls > maxCalls {
		py.Limitf("macros, loops and includes call each other more than %d deep", maxCalls)
	}
	outer := r.setting
	r.setting = s
	run()
	r.setting = outer
	r.calls--
}

func (r *renderer) exec(f *frame, body []syntax.Stmt) {
	r.Enter()
	for _, s := range body {
		r.line = s.Line()
		r.Step(1)
		if r.sketch != nil {
			r.sketchStatement(f, s)
		} else {
			r.statement(f, s)
		}
		if r.jump != nil {
			break
		}
	}
	r.Leave()
}

func (r *renderer) statement(f *frame, s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Text:
		r.write(value.Str(s.Text), true)
	case *syntax.Print:
		r.print(f, s)
	case *syntax.Do:
		r.eval(f, s.X)
	case *syntax.Set:
		r.assign(f, s.Target, r.eval(f, s.Value))
	case *syntax.If:
		r.exec(f, r.branch(f, s))
	case *syntax.For:
		r.loop(f, s, r.eval(f, s.Over), 0)
	case *syntax.Jump:
		r.jump = s
	case *syntax.With:
		inner := &frame{parent: f}
		for i, target := range s.Targets {
			r.assign(inner, target, r.eval(f, s.Values[i]))
		}
		r.exec(inner, s.Body)
	case *syntax.Group:
		r.exec(f, s.Body)
	case *syntax.Autoescape:
		outer := r.autoescape
		r.autoescape = py.Truth(r.eval(f, s.On))
		r.exec(&frame{parent: f}, s.Body)
		r.autoescape = outer
	case *syntax.From:
		r.importNames(f, s)
	case *syntax.Include:
		r.include(f, s)
	case *syntax.Extends:
		r.extend(f, s)
	case *syntax.Block:
		r.placeBlock(f, s)
	}
}

func (r *renderer) print(f *frame, s *syntax.Print) {
	if r.out.muted {
		return
	}
	v := r.eval(f, s.X)
	if r.line = s.Line(); r.autoescape {
		v = r.Escape(v)
	}
	if r.jump == nil { // a break inside a filter block drops its text
		r.write(r.Str(v), false)
	}
}

func (r *renderer) branch(f *frame, s *syntax.If) []syntax.Stmt {
	for i, test := range s.Tests {
		if r.line = test.Line(); r.truth(r.eval(f, test)) {
			return s.Bodies[i]
		}
	}
	return s.Else
}
