package jinja

import (
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/value"
)

// unit is one run of a template, together with those that it extends.
type unit struct {
	top *frame
	// blocks has each block's versions, from the one in force to the oldest.
	blocks map[string][]blockVersion
	// parent is the template that the running one has asked to extend.
	parent *Template
}

type blockVersion struct {
	template *Template
	block    *syntax.Block
}

// run prints a template, whose top-level variables go into f.
func (r *renderer) run(t *Template, f *frame) {
	u := &unit{top: f}
	r.addBlocks(u, t)
	r.runAs(u, t)
}

func (r *renderer) runAs(u *unit, t *Template) {
	r.within(setting{place: place{t, 1}, unit: u}, func() {
		muted := r.out.muted
		r.exec(u.top, t.file.Body)
		if parent := u.parent; parent != nil {
			u.parent, r.out.muted = nil, muted
			r.runAs(u, parent)
		}
	})
}

func (r *renderer) addBlocks(u *unit, t *Template) {
	for _, b := range t.file.Blocks {
		if r.Alloc(256); u.blocks == nil {
			u.blocks = map[string][]blockVersion{}
		}
		u.blocks[b.Name] = append(u.blocks[b.Name], blockVersion{t, b})
	}
}

func (r *renderer) extend(f *frame, s *syntax.Extends) {
	if f != r.unit.top {
		py.Failf("extends must be at the top level of a template")
	}
	if r.unit.parent != nil {
		py.Failf("a template can extend only one other")
	}
	r.unit.parent, r.out.muted = py.Must(r.load(r.eval(f, s.Name))), true
	r.addBlocks(r.unit, r.unit.parent)
}

func (r *renderer) placeBlock(f *frame, s *syntax.Block) {
	if r.out.muted {
		return
	}
	if !s.Scoped {
		f = r.unit.top
	}
	b := block{r, r.unit, f, r.unit.blocks[s.Name]}
	if b.versions[0].block.Required {
		py.Failf("the block %s is required, but no template fills it", s.Name)
	}
	b.print()
}

// block is a block as a value: super, or self.name.
type block struct {
	r        *renderer
	unit     *unit
	sees     *frame
	versions []blockVersion
}

func (b *block) print() {
	v, f := b.versions[0], &frame{parent: b.sees}
	b.r.bind(f, "super", b.super())
	b.r.within(setting{place{v.template, v.block.Line()}, b.unit, b.r.autoescape}, func() { b.r.exec(f, v.block.Body) })
}

func (b *block) super() py.Value {
	if len(b.versions) == 1 {
		return py.Missing("super is not defined, as no extended template has this block")
	}
	return &block{b.r, b.unit, b.sees, b.versions[1:]}
}

func (b *block) TypeName() string { return "a block" }

func (b *block) Attr(name value.String) (py.Value, bool) { return b.super(), name.Text() == "super" }

func (b *block) Call(*py.Call) py.Value { return b.r.captureText(b.print) }

// blocks is the variable "self".
type blocks struct {
	r    *renderer
	unit *unit
}

func (s blocks) TypeName() string { return "the template's blocks" }

func (s blocks) Attr(name value.String) (py.Value, bool) {
	versions, ok := s.unit.blocks[name.Text()]
	return &block{s.r, s.unit, s.unit.top, versions}, ok
}
