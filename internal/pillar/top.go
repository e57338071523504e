package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// listed is an SLS name, and the place that asks for it.
type listed struct {
	target.SLS
	env string
	by  *renderers.Document
}

func (l listed) fault(err error) error { return faultAt(l.by, l.Path, err) }

// faultAt places an error in a document, unless it has a place already.
func faultAt(doc *renderers.Document, path []value.Value, err error) error {
	if _, placed := errors.AsType[*renderers.Error](err); placed {
		return err
	}
	return highstate.At(doc, path, err)
}

// fromFiles merges the files that the top files give the minion. They see known as pillar.
func (j *job) fromFiles(ctx context.Context, known value.Map) (value.Map, error) {
	r := &reader{job: j, known: known, own: map[[2]string]value.Map{}}
	for _, env := range j.topEnvs() {
		if err := r.readTop(ctx, env); err != nil {
			return value.Map{}, err
		}
	}
	var pillar value.Map
	for _, entry := range r.picked {
		files, err := r.find(ctx, entry.env, entry.Name)
		if entry.IgnoreMissing && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return value.Map{}, entry.fault(err)
		}
		for _, file := range files {
			data, err := r.render(ctx, file, value.Map{})
			if err != nil {
				return value.Map{}, entry.fault(err)
			}
			pillar = j.merge(pillar, data)
		}
	}
	return pillar, nil
}

// topEnvs lists the environments whose top files count.
func (j *job) topEnvs() []string {
	switch {
	case j.Pillarenv != "":
		return []string{j.Pillarenv}
	case j.Settings.MergeStrategy == "none":
		return []string{cmp.Or(j.Saltenv, "base")}
	}
	return append([]string{"base"}, slices.DeleteFunc(j.files.Envs(), func(env string) bool { return env == "base" })...)
}

func (r *reader) readTop(ctx context.Context, env string) error {
	src, err := r.files.Load(ctx, env, strings.TrimPrefix(r.Settings.StateTop, "salt://"))
	switch {
	case err == nil:
		return r.evaluate(ctx, file{src, env, ""}, map[string]bool{src.Path: true})
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case r.Pillarenv != "" && len(r.sources) == 0 && !r.files.Has(env):
		return fmt.Errorf("pillarenv: %w", err)
	}
	return nil
}

// evaluate picks from a top file, and then from those that it includes.
func (r *reader) evaluate(ctx context.Context, top file, seen map[string]bool) error {
	doc, data, err := r.document(ctx, top, value.Map{})
	if err != nil {
		return err
	}
	sections := data
	if r.Pillarenv != "" {
		sections = value.NewMap(value.F(r.Pillarenv, data.Get(r.Pillarenv)))
	}
	facts := target.Facts{ID: r.ID, Grains: r.Grains, Pillar: func() value.Map { return r.known }}
	envs, err := target.Top(sections, facts, r.Settings.Nodegroups)
	if fault, ok := errors.AsType[*target.TopError](err); ok {
		return faultAt(doc, fault.Path, fault.Err)
	}
	for _, env := range envs {
		for _, sls := range env.SLS {
			r.pick(listed{sls, env.Name, doc})
		}
	}
	if data.Get("include") == nil {
		return nil
	}
	if err := r.includeTops(ctx, top.env, data.Get("include"), seen); err != nil {
		return faultAt(doc, []value.Value{value.Str("include")}, err)
	}
	return nil
}

func (r *reader) includeTops(ctx context.Context, env string, list value.Value, seen map[string]bool) error {
	names, err := coerce.Strings(list)
	if err != nil {
		return err
	}
	for _, name := range names {
		top, err := r.load(ctx, env, name)
		if err == nil && !seen[top.Path] {
			seen[top.Path] = true
			err = r.evaluate(ctx, top, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pick adds a name after the others of its environment, unless it is among them.
func (r *reader) pick(entry listed) {
	end := len(r.picked)
	for i, other := range r.picked {
		if other.env == entry.env {
			if other.Name == entry.Name {
				return
			}
			end = i + 1
		}
	}
	r.picked = slices.Insert(r.picked, end, entry)
}
