package orchestrate

import (
	"cmp"
	"context"
	"slices"

	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// CompileOptions says what to compile.
type CompileOptions struct {
	// Mods are dotted SLS names and globs, in the call's saltenv. They carry no
	// marks, so refuse wildcards from outside text first.
	Mods []string
	// Top names further files, by saltenv, as a top file does.
	Top []Selection
	// Data, if it is not empty, is compiled in place of files. It is Salt's high
	// data: a map of ids, as an SLS file renders to.
	Data value.Map
	// Exclude drops steps. Each item is an SLS name, {sls: name} or {id: id}.
	Exclude value.List
	// ID, if set, keeps only the steps with this id, and their requisites.
	ID string
}

// Selection names SLS files of one saltenv.
type Selection struct {
	Env  string
	Mods []string
}

// Compile renders SLS files with the call's context, and returns their plan.
//
// The error joins all that is wrong, and its method Unwrap() []error lists the parts.
// Each that has a file and line is a [*renderers.Error].
//
// A step with an unknown function or a missing requisite is no error here. As in
// Salt it fails alone, with its [Step.Fault].
func (c *Call) Compile(ctx context.Context, o CompileOptions) (*Plan, error) {
	high, err := c.declarations(ctx, o)
	if err != nil {
		return nil, err
	}
	high.Exclude(o.Exclude)
	low, err := high.Chunks()
	if err != nil {
		return nil, err
	}
	nodes, err := low.Link(o.ID)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Steps: make([]Step, len(nodes)), Sources: make([]Rendered, len(high.Files))}
	for i, file := range high.Files {
		plan.Sources[i] = Rendered{file.Name, file.Text}
	}
	syncs := slices.ContainsFunc(nodes, func(node *highstate.Node) bool { return node.Family == "saltutil" })
	for i, node := range nodes {
		plan.Steps[i] = c.step(node, syncs)
	}
	return plan, nil
}

func (c *Call) declarations(ctx context.Context, o CompileOptions) (*highstate.High, error) {
	env := cmp.Or(c.Env, "base")
	if o.Data.Len() > 0 {
		return highstate.FromData(o.Data, env, c.Opts)
	}
	selections := []highstate.Selection{{Env: env, Mods: o.Mods}}
	for _, s := range o.Top {
		selections = append(selections, highstate.Selection(s))
	}
	loader := highstate.Loader{Renderer: c.Host.Renderer, Opts: c.Opts, Scope: func(env string, extra value.Map) renderers.Scope {
		in := *c
		in.Env = env
		return in.Scope(extra)
	}}
	return loader.Load(ctx, selections...)
}
