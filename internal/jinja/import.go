package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/jinja/builtin"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/jinja/syntax"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

const (
	loadSteps   = 2000 // for finding a file
	longestName = 4096
)

// load finds a template by the name that the running one gave. The error is
// for a template that does not exist: any other ends the render.
func (r *renderer) load(v py.Value) (*Template, error) {
	given, ok := py.AsString(v)
	switch {
	case !ok:
		py.Failf("the name of a template must be a string, not %s", py.TypeName(v))
	case given.Len() > longestName:
		py.Limitf("the name of a template is longer than %d bytes", longestName)
	case r.scope.Load == nil:
		py.Failf("cannot load %s: no other templates can be reached from here", r.Show(given))
	}
	r.Step(16 + given.Len())
	name := py.Must(guard.Path(given))
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		if name = path.Join(path.Dir(r.template.name), name); name == ".." || strings.HasPrefix(name, "../") {
			py.Failf("cannot load %s: it is above the top of the tree", r.Show(given))
		}
	}
	if t, ok := r.loaded[name]; ok {
		return t, nil
	}
	r.Step(loadSteps)
	t, err := r.scope.Load(r.Context, name)
	if err != nil {
		return nil, r.loadFailure(given, err)
	}
	if r.Step(len(t.file.Text) / 8); r.loaded == nil {
		r.loaded = map[string]*Template{}
	}
	r.loaded[name] = t
	return t, nil
}

// loadFailure returns the error for a missing template, and fails on any other.
func (r *renderer) loadFailure(name value.String, err error) error {
	if broken, ok := errors.AsType[*Error](err); ok {
		panic(broken)
	}
	missing := errors.Is(err, fs.ErrNotExist)
	if name.Marks()&value.Secret != 0 {
		err = errors.New("the cause is not shown, as it would give away a secret")
	}
	if err = fmt.Errorf("cannot load %s: %w", r.Show(name), err); !missing {
		py.Failf("%w", err)
	}
	return err
}

// frameFor returns a top frame for another template. With the context of the
// running one it sees that one's variables, tpldir included. Without, it has its
// own, which are marked as the name that it was asked for by.
func (r *renderer) frameFor(t *Template, name py.Value, context *frame) *frame {
	if context == nil {
		context = &frame{}
		dir := path.Dir(t.name)
		r.bind(context, "tplfile", r.Derive(t.name, name))
		r.bind(context, "tpldir", r.Derive(dir, name))
		if dir == "." {
			dir = ""
		}
		r.bind(context, "tpldot", r.Derive(strings.ReplaceAll(dir, "/", "."), name))
	}
	return &frame{parent: context}
}

func (r *renderer) include(f *frame, s *syntax.Include) {
	names := r.eval(f, s.Name)
	if _, single := py.AsString(names); single || !py.IsIterable(names) {
		names = py.NewTuple(names)
	}
	if !s.WithContext {
		f = nil
	}
	missing := errors.New("the list of templates to include is empty")
	for _, name := range r.Collect(names) {
		var t *Template
		if t, missing = r.load(name); missing == nil {
			r.run(t, r.frameFor(t, name, f))
			return
		}
	}
	if !s.IgnoreMissing {
		py.Failf("%w", missing)
	}
}

// module is an imported template, after it has run.
type module struct {
	r        *renderer
	template *Template
	top      *frame
	output   *Output
}

func (r *renderer) importModule(f *frame, x *syntax.Import) *module {
	name := r.eval(f, x.Name)
	t := py.Must(r.load(name))
	if x.WithContext {
		return r.runModule(t, r.frameFor(t, name, r.snapshot(f)))
	}
	if r.modules == nil {
		r.modules = map[*Template]*module{}
	}
	if r.modules[t] == nil {
		r.modules[t] = r.runModule(t, r.frameFor(t, name, nil))
	}
	return r.modules[t]
}

func (r *renderer) runModule(t *Template, top *frame) *module {
	m := &module{r: r, template: t, top: top}
	m.output = r.capture(true, func() { r.run(t, m.top) })
	return m
}

func (m *module) TypeName() string { return "the imported template " + m.template.name }

func (m *module) Print() value.String { return m.output.Text }

func (m *module) Attr(name value.String) (py.Value, bool) {
	if i := m.top.find(name.Text()); i >= 0 && !strings.HasPrefix(name.Text(), "_") {
		return m.top.vars[i].value, true
	}
	return nil, false
}

// Lacks words the error for a name that the template does not define.
func (m *module) Lacks(k py.Value) string {
	var names []string
	for _, b := range m.top.vars {
		names = append(names, b.name)
	}
	return fmt.Sprintf("%s does not define %s%s", m.template.name, m.r.Show(k), py.Hint(m.r.Str(k).String(), names))
}

func (r *renderer) importNames(f *frame, s *syntax.From) {
	m := r.importModule(f, s.Import)
	for i, name := range s.Names {
		r.Step(1)
		v, ok := m.Attr(value.Str(name))
		if !ok {
			v = r.Lacks("", m, value.Str(name))
		}
		r.bind(f, s.Aliases[i], v)
	}
}

// loadData serves load_yaml, import_yaml and their kin. The text is the
// author's own, so outside text in it stays within one scalar.
func (r *renderer) loadData(f *frame, x *syntax.Load) py.Value {
	var out *Output
	switch source := x.X.(type) {
	case *syntax.Import:
		out = r.importModule(f, source).output
	case *syntax.Capture:
		out = r.capture(true, func() { r.exec(&frame{parent: f}, source.Body) })
	}
	if x.Format == "text" {
		return out.Text
	}
	parse, format := saltyaml.ParseYAML, "YAML"
	if x.Format == "json" {
		parse, format = saltyaml.ParseJSON, "JSON"
	}
	r.line = x.Line()
	builtin.ChargeParse(&r.Thread, out.Text, x.Format, false)
	doc, err := parse(out.Text, nil)
	if bad, ok := errors.AsType[*saltyaml.Error](err); ok {
		r.place = out.origin(bad.Offset)
		err = fmt.Errorf("the text is not %s: %s", format, bad.Cause)
		if r.sketch != nil && !Vague(out.Text.Text()) {
			r.sketch.Broken = append(r.sketch.Broken, r.failure(py.Failure{Err: err}))
		}
	}
	return builtin.Parsed(&r.Thread, py.Must(doc, err).Value)
}
