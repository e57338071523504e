package check

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// steps is a draft of a state file. The compiler finds its faults. A walk of the
// document first says how to take a fault at each place.
type steps struct {
	*draft
	// excused has the places where a stand-in is in the way.
	excused map[place]bool
	// wanted has the steps that requisites and extend name.
	wanted   map[place][]stepName
	included map[place]bool
	// partial is set if the run would have steps that the compiler has not seen.
	partial bool
	// varies is set if what the included files declare hangs on their data.
	varies bool
}

var requisite = lazy.Regexp(`^(require|watch|prereq|onfail|onchanges|listen|use)(_in|_any|_all)?$`)

func (d *draft) readStates(ctx context.Context, entries value.Map) {
	s := &steps{draft: d, excused: map[place]bool{}, wanted: map[place][]stepName{}, included: map[place]bool{}, partial: d.hasGaps()}
	d.declared.add(stepName{"sls", d.sls()})
	for id, body := range entries.All() {
		switch at := (path{id}); {
		case d.unknown(body):
			s.excused[d.at(at)], s.partial = true, true
		case textOf(id) == "include":
			s.readIncludes(at, body)
		case textOf(id) == "extend":
			extended, _ := body.(value.Map)
			for id, body := range extended.All() {
				s.want(at.in(id), stepName{"id", textOf(id)})
				s.readStep(ctx, at.in(id), body)
			}
		case textOf(id) == "exclude":
			s.excused[d.at(at)] = jinja.Vague(string(value.JSON(body)))
		case !strings.HasPrefix(textOf(id), "__"):
			s.readStep(ctx, at, body)
		}
	}
	s.compile(ctx)
}

func (s *steps) readIncludes(at path, body value.Value) {
	list, _ := body.(value.List)
	for i, item := range list.All() {
		where := s.at(at.in(value.Int(i)))
		if s.included[where] = true; jinja.Vague(string(value.JSON(item))) {
			s.excused[where], s.partial = true, true
		}
	}
}

func (s *steps) readStep(ctx context.Context, at path, body value.Value) {
	if s.unknown(body) {
		s.excused[s.at(at)] = true
	}
	if short := textOf(body); strings.Contains(short, ".") && !strings.Contains(short, " ") {
		body = single(body, value.List{})
	}
	declarations, _ := body.(value.Map)
	for key, items := range declarations.All() {
		if !strings.HasPrefix(textOf(key), "__") {
			s.readDeclaration(ctx, at, key, items)
		}
	}
}

func (s *steps) readDeclaration(ctx context.Context, step path, key, items value.Value) {
	c := s.newCall(step.in(key), items)
	id, isExtension := step[len(step)-1], len(step) > 1
	if vague(key) || s.unknown(items) || c.open && !strings.Contains(textOf(key), ".") {
		s.excused[s.at(c.at)] = true
	}
	list, isList := items.(value.List)
	for i, item := range list.All() {
		if first, _, _ := strings.Cut(textOf(item), " "); jinja.Vague(first) {
			s.excused[s.at(c.at.in(value.Int(i)))] = true
		}
	}
	family, fun, dotted := strings.Cut(textOf(key), ".")
	if !dotted && c.args.Len() > 0 {
		fun = textOf(c.args.At(0))
	}
	c.kind, c.args = orchestrate.State, value.List{}
	if fun != "" {
		c.fun = family + "." + fun
	}
	if !isExtension {
		s.declare(family, id, c)
	}
	s.runbook = s.runbook || family == "salt" || family == "natron"
	s.readArguments(c)
	if !c.kwargs.Has("name") && !c.kwargs.Has("names") && !isExtension && !c.open {
		c.kwargs = c.kwargs.With("name", id)
	}
	c.open = c.open || !isList || isExtension || c.kwargs.Has("use") || c.kwargs.Has("names")
	s.checkCall(ctx, c)
}

func (s *steps) declare(family string, id value.Value, c call) {
	for _, name := range callargs.List(c.kwargs.Get("names")).Append(id, c.kwargs.Get("name")).All() {
		m, _ := name.(value.Map)
		for key := range m.All() {
			name = key
		}
		if name != nil {
			s.declared.add(stepName{family, fmt.Sprint(name)})
		}
	}
}

func (s *steps) readArguments(c call) {
	for k, v := range c.kwargs.All() {
		key, written := textOf(k), string(value.JSON(v))
		at := c.where(key)
		s.noteOutputs(at, key, v)
		switch {
		case strings.Contains(written, `"__slot__:`):
			s.findings = append(s.findings, lackingf(s.at(at), Lack{Group: "Arguments", Name: "__slot__"}, "natron does not support Salt's __slot__, which %q uses", key))
		case requisite().MatchString(key) && !s.unknown(v):
			s.readRequisite(at, v)
		case key == "when" && !s.functions.isState(c.fun), // the function's own, as in schedule.present
			(key == "names" || requisite().MatchString(key)) && s.unknown(v),
			(key == "when" || key == "match" || strings.Contains(written, "$[[")) && jinja.Vague(written):
			s.excused[s.at(at)] = true
		}
	}
}

func (s *steps) readRequisite(at path, items value.Value) {
	for _, item := range callargs.List(items).All() {
		references, ok := item.(value.Map)
		if !ok {
			references = single(value.Str("id"), item)
		}
		for family, name := range references.All() {
			family, _, _ := strings.Cut(textOf(family), ".")
			s.want(at, stepName{family, fmt.Sprint(name)})
		}
	}
}

func (s *steps) want(at path, name stepName) {
	where := s.at(at)
	s.wanted[where] = append(s.wanted[where], name)
}

// compile runs the compiler over the file and what it includes.
func (s *steps) compile(ctx context.Context) {
	files := recorder{s.file, map[string]bool{}, strings.ReplaceAll(s.sls(), ".", "/") + ".sls"}
	loader := highstate.Loader{Renderer: s.renderer, Opts: s.opts}
	var sketches []*jinja.Sketch
	loader.Scope = func(env string, extra value.Map) renderers.Scope {
		included := textOf(extra.Get("tplpath")) != s.path
		sketches = append(sketches, jinja.NewSketch(func(condition string) bool {
			s.varies = s.varies || included
			return s.of(condition)
		}))
		return scope(sketches[len(sketches)-1], files, env, extra)
	}
	high, err := loader.Load(ctx, highstate.Selection{Env: s.saltenv(), Mods: []string{s.sls()}})
	if high == nil {
		return
	}
	for path := range files.loaded {
		if !s.imports[path] {
			s.includes[path] = true
		}
	}
	for _, sketch := range sketches {
		s.partial = s.partial || len(sketch.Gaps) > 0
	}
	s.partial = s.partial || s.varies || err != nil
	s.take(err)
	low, err := high.Chunks()
	if s.take(err); low == nil {
		return
	}
	nodes, err := low.Link("")
	s.take(err)
	for _, node := range nodes {
		s.take(node.Fault)
		s.takeWarnings(node.Warnings)
	}
}

var located = lazy.Regexp(`^(.*?):(\d+): (.*)`)

func (s *steps) takeWarnings(warnings []string) {
	for _, warning := range warnings {
		if m := located().FindStringSubmatch(warning); m != nil {
			line, _ := strconv.Atoi(m[2])
			s.judge(findingf(place{Path: m[1], Line: line}, Warning, "%s", m[3]))
		}
	}
}

func (s *steps) take(err error) {
	for _, f := range findingsOf(err, s.path, Syntax) {
		s.judge(f)
	}
}

// judge keeps one of the compiler's findings if it is this file's and is sure, and gives it its kind.
func (s *steps) judge(f Finding) {
	at := f.place()
	switch {
	case strings.Contains(f.Message, " is already declared at "):
		if f.Kind = Reference; s.varies || strings.Contains(f.Message, "{{") || f.File != s.path && len(s.asked) > 0 {
			return
		}
	case s.excused[at], f.File != s.path && !s.sketch.Reached[at]:
		return
	case s.included[at] && s.guessed:
		f.Kind = Warning
	case s.included[at], strings.Contains(f.Message, " in a circle: "):
		f.Kind = Reference
	case unresolved().MatchString(f.Message):
		if f.Kind, f.wants = Reference, s.wantedBy(f); s.partial || strings.Contains(f.wants.name+f.wants.family, "{{") {
			return
		}
	case lenient().MatchString(f.Message):
		f.Kind = Argument
	}
	s.findings = append(s.findings, f)
}

// lenient matches what the compiler refuses, and Salt passes over in silence.
var lenient = lazy.Regexp(`: (\w+_(in|any|all)|onfail|listen|use)( must be a list|: .* does not name a step)|: an argument is |: the name of argument `)

// unresolved matches the compiler's words for a name that leads to no step, and captures the name.
var unresolved = lazy.Regexp(`(?:unknown step|the SLS|cannot extend|(?:requires|has \w+ on)(?: step)?) ("(?:[^"\\]|\\.)*")`)

// wantedBy returns the step that a finding misses.
func (s *steps) wantedBy(f Finding) stepName {
	name, _ := strconv.Unquote(unresolved().FindStringSubmatch(f.Message)[1])
	for _, wanted := range s.wanted[f.place()] {
		if wanted.name == name && !jinja.Vague(wanted.family) {
			return wanted
		}
	}
	return stepName{"id", name}
}
