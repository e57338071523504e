package orchestrate

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Host is what a master or a minion hands in for its runs to use. Runs share it,
// so it does not change once they start.
type Host struct {
	Functions *Registry
	Renderer  *renderers.Renderer
	Files     renderers.Files
	Now       func() time.Time
}

// Scope returns what a template sees in this call: pillar, grains, opts, saltenv,
// event and salt, with the variables in extra laid over them.
func (c *Call) Scope(extra ...value.Map) renderers.Scope {
	var vars value.MapBuilder
	room := 5
	for _, more := range extra {
		room += more.Len()
	}
	vars.Grow(room)
	vars.Set("pillar", c.Pillar)
	vars.Set("grains", c.Grains)
	vars.Set("opts", c.Opts)
	vars.Set("saltenv", value.Str(c.Env))
	vars.Set("event", c.Event)
	for _, name := range [...]string{"item", "events"} { // which a rule's each and debounce add
		if c.Event.Has(name) {
			vars.Set(name, c.Event.Get(name))
		}
	}
	for _, more := range extra {
		vars.Add(more)
	}
	return renderers.Scope{Vars: vars.Map(), Files: c.Host.Files, Env: c.Env, Salt: templateCaller{c}, Now: c.Host.Now}
}

// templateCaller serves salt['a.b'] from the module functions.
type templateCaller struct{ call *Call }

func (t templateCaller) Has(name string) bool {
	_, ok := t.call.Host.Functions.Lookup(Module, name)
	return ok
}

// Names lets a template's error suggest the nearest function.
func (t templateCaller) Names() []string { return t.call.Host.Functions.Names(Module) }

// Call returns a failed function's value where it has one: in Salt, cmd.run
// gives a template its output whatever the exit code.
func (t templateCaller) Call(ctx context.Context, name string, args value.List, kwargs value.Map) (value.Value, error) {
	result, err := t.call.Invoke(ctx, Module, name, args, kwargs)
	switch {
	case err != nil:
		return nil, err
	case result.Await != nil:
		return nil, fmt.Errorf("%s has to wait, which a template cannot; make it a step", name)
	case result.Verdict == Failed && result.Value == nil:
		return nil, fmt.Errorf("%s: %s", name, result.Comment)
	}
	return result.Value, nil
}
