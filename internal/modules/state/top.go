package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func loader(call *orchestrate.Call) highstate.Loader {
	return highstate.Loader{Renderer: call.Host.Renderer, Opts: call.Opts, Scope: func(env string, extra value.Map) renderers.Scope {
		in := *call
		in.Env = env
		return in.Scope(extra)
	}}
}

// topMatches returns what the top files give this host. name is their name in each
// saltenv, or empty for the usual one.
func topMatches(ctx context.Context, call *orchestrate.Call, name value.String) ([]highstate.Selection, error) {
	file, err := guard.Path(name)
	if err != nil {
		return nil, err
	}
	file = cmp.Or(file, setting(call, "state_top"), "top.sls")
	file = strings.TrimPrefix(strings.TrimPrefix(file, "salt://"), "/")
	envs, err := topEnvs(ctx, call)
	if err != nil {
		return nil, err
	}
	var files []topFile
	for _, env := range envs {
		found, err := loadTop(ctx, call, env, file)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	top, err := mergeTops(call, files)
	if err != nil {
		return nil, err
	}
	return top.match(ctx, call)
}

// topEnvs lists the saltenvs whose top files count.
func topEnvs(ctx context.Context, call *orchestrate.Call) ([]string, error) {
	if env := cmp.Or(setting(call, "saltenv"), setting(call, "state_top_saltenv")); env != "" {
		return []string{env}, nil
	}
	envs, err := allEnvs(ctx, call.Host.Files)
	if order, _ := coerce.Strings(call.Opts.Get("env_order")); len(order) > 0 {
		return slices.DeleteFunc(order, func(env string) bool { return !slices.Contains(envs, env) }), err
	}
	if i := slices.Index(envs, "base"); i > 0 {
		envs = slices.Concat(envs[i:i+1], envs[:i], envs[i+1:])
	}
	return envs, err
}

// allEnvs lists the saltenvs of a tree that is on the master, or on this host.
func allEnvs(ctx context.Context, files renderers.Files) ([]string, error) {
	switch tree := files.(type) {
	case interface {
		ListEnvs(context.Context) ([]string, error)
	}:
		return tree.ListEnvs(ctx)
	case interface{ Envs() []string }:
		return tree.Envs(), nil
	}
	return []string{"base"}, nil
}

// topFile is a rendered top file, or a file that one includes.
type topFile struct {
	env      string
	doc      *renderers.Document
	sections value.Map
}

// loadTop returns a saltenv's top file and those it includes, if it has one.
func loadTop(ctx context.Context, call *orchestrate.Call, env, name string) ([]topFile, error) {
	src, err := call.Host.Files.Load(ctx, env, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	top, err := renderTop(ctx, call, env, src)
	if err != nil {
		return nil, err
	}
	sources, err := includedTops(ctx, call, env, top.sections.Get("include"))
	if err != nil {
		return nil, highstate.At(top.doc, []value.Value{value.Str("include")}, err)
	}
	files := []topFile{top}
	for _, src := range sources {
		included, err := renderTop(ctx, call, env, src)
		if err != nil {
			return nil, err
		}
		files = append(files, included)
	}
	return files, nil
}

func includedTops(ctx context.Context, call *orchestrate.Call, env string, include value.Value) ([]renderers.Source, error) {
	patterns, err := slsNames(include)
	if err != nil {
		return nil, err
	}
	var sources []renderers.Source
	for _, pattern := range patterns {
		// As in Salt, an include that matches nothing adds nothing.
		found, err := existing(ctx, call, env, pattern)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

// existing returns the files that an SLS name or glob stands for, which may be none.
func existing(ctx context.Context, call *orchestrate.Call, env, pattern string) ([]renderers.Source, error) {
	names, err := highstate.Expand(ctx, call.Host.Files, env, pattern)
	sources := make([]renderers.Source, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		sources[i], err = highstate.Find(ctx, call.Host.Files, env, names[i])
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return sources, err
}

func renderTop(ctx context.Context, call *orchestrate.Call, env string, src renderers.Source) (topFile, error) {
	doc, err := loader(call).Render(ctx, env, "", src)
	if err != nil {
		return topFile{}, err
	}
	sections, ok := doc.Value.(value.Map)
	if !ok && value.Truth(doc.Value) {
		return topFile{}, highstate.At(doc, nil, fmt.Errorf("the top file holds %s; want targets by environment", value.TypeName(doc.Value)))
	}
	return topFile{env, doc, sections}, nil
}

// match evaluates the merged top file for this host.
func (t *mergedTop) match(ctx context.Context, call *orchestrate.Call) ([]highstate.Selection, error) {
	nodegroups, _ := call.Opts.Get("nodegroups").(value.Map)
	facts := target.Facts{ID: setting(call, "id"), Grains: call.Grains, Pillar: func() value.Map { return call.Pillar }}
	envs, err := target.Top(t.sections, facts, nodegroups)
	if fault, ok := errors.AsType[*target.TopError](err); ok {
		return nil, highstate.At(t.origin(fault.Path), fault.Path, err)
	}
	selections := make([]highstate.Selection, len(envs))
	for i, env := range envs {
		selections[i].Env = env.Name
		for _, sls := range env.SLS {
			if sls.IgnoreMissing {
				if found, err := existing(ctx, call, env.Name, sls.Name); err == nil && len(found) == 0 {
					continue
				}
			}
			selections[i].Mods = append(selections[i].Mods, sls.Name)
		}
	}
	return selections, err
}
