package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// draft is one render of a file, and what is wrong with it.
type draft struct {
	*file
	choices
	sketch *jinja.Sketch
	// asked lists the conditions that the render met, in order.
	asked []string
	// doc is nil if the render is not data. It then broke at a line.
	doc      *renderers.Document
	broke    int
	findings []Finding
	// at returns where a part of the document was written.
	at func(path) place
}

// path leads to a part of a document.
type path []value.Value

func (p path) in(keys ...value.Value) path { return slices.Concat(p, keys) }

func (d *draft) origin(p path) place {
	file, line := d.doc.Origin(p...)
	return place{Path: file, Line: line}
}

func (d *draft) notef(p path, kind Kind, format string, args ...any) {
	d.findings = append(d.findings, findingf(d.at(p), kind, format, args...))
}

// hasGaps reports whether whole lines of the draft are unknown.
func (d *draft) hasGaps() bool { return len(d.sketch.Gaps) > 0 }

// vague reports whether v is text that the template's data has a part in.
func vague(v value.Value) bool { return jinja.Vague(textOf(v)) }

func textOf(v value.Value) string {
	s, _ := v.(value.String)
	return s.Text()
}

func (f *file) saltenv() string { return cmp.Or(f.env, "base") }

func scope(sketch *jinja.Sketch, files renderers.Files, env string, extra value.Map) renderers.Scope {
	vars := extra.Builder()
	for _, name := range []string{"pillar", "grains", "opts", "saltenv", "env", "proxy", "event", "data", "tag", "item", "events"} {
		vars.Set(name, jinja.StandIn(name))
	}
	return renderers.Scope{Vars: vars.Map(), Files: files, Env: env, Salt: sketch}
}

func (f *file) draft(ctx context.Context, c choices) *draft {
	d := &draft{file: f, choices: c}
	met := map[string]bool{}
	d.sketch = jinja.NewSketch(func(condition string) bool {
		if !met[condition] {
			met[condition], d.asked = true, append(d.asked, condition)
		}
		return c.of(condition)
	})
	sls := f.sls()
	if f.role == reactions {
		sls = ""
	}
	doc, err := f.renderer.Data(ctx, f.source, scope(d.sketch, recorder{file: f, loaded: f.imports}, f.saltenv(), renderers.FileVars(f.source, sls)))
	for _, broken := range d.sketch.Broken {
		d.findings = append(d.findings, findingsOf(broken, f.path, Syntax)...)
	}
	if err != nil {
		d.noteFailure(err)
		return d
	}
	d.doc, d.at = doc, d.origin
	d.read(ctx)
	return d
}

func (d *draft) noteFailure(err error) {
	failure := findingsOf(err, d.path, Syntax)[0]
	switch d.broke = failure.Line; {
	case slices.Contains(d.sketch.Gaps, failure.place()):
		return
	case strings.HasPrefix(failure.Message, "#jinja2: the option "):
		failure.Kind, failure.Lack = Missing, Lack{Group: "Renderers", Name: "#jinja2: options"}
	case errors.Is(err, jinja.ErrLimit):
		failure.Kind, failure.Message = Warning, "only parsed, as it does not render without its data: "+failure.Message
	}
	d.findings = append(d.findings, failure)
}

// read checks the document as what it is.
func (d *draft) read(ctx context.Context) {
	entries, isMap := d.doc.Value.(value.Map)
	if !isMap {
		if !d.hasGaps() && !vague(d.doc.Value) {
			d.notef(nil, Syntax, "the file renders to %s, and an SLS file must be a map", value.TypeName(d.doc.Value))
		}
		return
	}
	role := d.role
	if role == unsorted || role == likelyPillar {
		if role = d.functions.sort(entries); role == states && d.role == likelyPillar {
			role = pillar
		}
	}
	switch role {
	case states:
		d.readStates(ctx, entries)
	case reactions:
		d.readReactions(ctx, entries)
	case top:
		d.readTop(ctx, entries)
	default:
		return // a pillar's variables may come from the file that includes it
	}
	for _, unbound := range d.sketch.Unbound {
		d.findings = append(d.findings, findingsOf(unbound, d.path, Warning)...)
	}
}

func isMap(v value.Value) bool {
	_, ok := v.(value.Map)
	return ok
}

// readTop checks each target by itself, and that the files it names exist.
func (d *draft) readTop(ctx context.Context, envs value.Map) {
	nodegroups, _ := d.opts.Get("nodegroups").(value.Map)
	for env, section := range envs.Without("include").All() {
		targets, ok := section.(value.Map)
		if !ok && section != nil && !vague(section) {
			d.notef(path{env}, Syntax, "environment %v holds %s; want targets, such as '*': [common]", env, value.TypeName(section))
		}
		for expr, items := range targets.All() {
			_, err := target.Top(single(env, single(expr, items)), target.Facts{}, nodegroups)
			if err != nil && !vague(expr) && !d.needsSettings(err) {
				d.notef(path{env, expr}, Argument, "%v", err)
			}
			list, _ := items.(value.List)
			if !strings.Contains(list.String(), "ignore_missing") {
				d.needSLS(ctx, path{env, expr}, env, list)
			}
		}
	}
}

// needsSettings reports whether a target's fault may be only that no settings define its nodegroup.
func (d *draft) needsSettings(err error) bool {
	return d.guessed && strings.Contains(err.Error(), "nodegroup")
}

func single(key, v value.Value) value.Map {
	var b value.MapBuilder
	b.Put(key, v)
	return b.Map()
}

// needSLS notes the names that no file has. They are a list, or text with commas.
func (d *draft) needSLS(ctx context.Context, at path, env, names value.Value) {
	if d.guessed || vague(env) {
		return
	}
	list, isList := names.(value.List)
	if !isList {
		list = value.Strings(strings.Split(textOf(names), ",")...)
	}
	for i, item := range list.All() {
		name := strings.TrimSpace(textOf(item))
		if name == "" || vague(item) || strings.Contains(name, "$[[") {
			continue
		}
		if _, err := findSLS(ctx, d.tree, cmp.Or(textOf(env), d.saltenv()), name); err != nil {
			d.notef(at.in(value.Int(i)), Reference, "%v", err)
		}
	}
}
