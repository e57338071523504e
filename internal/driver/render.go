package driver

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// maxEmitted bounds the events that one template or step may send.
const maxEmitted = 10_000

// render turns a reaction file into requests for runs.
func (d *Driver) render(ctx context.Context, e core.Render) core.Rendered {
	out := core.Rendered{Reaction: e.Reaction}
	var sent outbox
	err := contain(func() error {
		source, env, err := d.reactionFile(ctx, e.Match.File)
		if err != nil {
			return err
		}
		call := orchestrate.Call{Host: d.config.Host, Emit: sent.emit, Context: orchestrate.Context{
			Event: e.Event, Pillar: e.Match.Pillar, Opts: d.config.Opts, Grains: d.config.Grains, Env: cmp.Or(env, "base"),
		}}
		doc, err := d.config.Host.Renderer.Data(ctx, source, call.Scope(reactor.Vars(e.Event).Merge(renderers.FileVars(source, ""))))
		if err != nil {
			return err
		}
		reactions, err := reactor.Reactions(source.Path, doc)
		for _, reaction := range reactions {
			out.Requests = append(out.Requests, request(reaction, e.Match.Pillar))
		}
		return err
	})
	out.Emitted, out.Errors = sent.take(), messages(err, e.Event, e.Match.Pillar, d.config.Opts)
	return out
}

// request returns the run that a reaction asks for. Runbooks get the rule's
// pillar under the reaction's own.
func request(r reactor.Reaction, pillar value.Map) orchestrate.Request {
	request := orchestrate.Request{Kind: orchestrate.Kind(r.Client), Fun: r.Fun, Args: r.Args, Kwargs: r.Kwargs, Job: r.Job}
	if r.Client == reactor.Caller || r.Client == reactor.Local {
		request.Kind = orchestrate.Module
	}
	own, isMap := r.Kwargs.Get("pillar").(value.Map)
	if pillar.Len() > 0 && saltfmt.IsOrchestration(request) && (isMap || !r.Kwargs.Has("pillar")) {
		request.Kwargs = r.Kwargs.With("pillar", pillar.Merge(own))
	}
	return request
}

// compile fixes a run's context and plan.
func (d *Driver) compile(ctx context.Context, e core.Compile) core.Compiled {
	out := core.Compiled{Planned: core.Planned{Run: e.Run, Env: "base"}, Base: core.Base{Opts: d.config.Opts, Grains: d.config.Grains}}
	var sent outbox
	err := contain(func() (err error) {
		if e.Request.Retry != "" {
			if found, err := d.remainder(ctx, e.Run, &out); found || err != nil {
				return err
			}
		}
		if e.Request.Job.Len() > 0 {
			out.Planned.Plan = orchestrate.Single(runners.Execute(e.Request))
			return nil
		}
		var book runners.Runbook
		if saltfmt.IsOrchestration(e.Request) {
			if book, err = runners.ReadRunbook(ctx, d.config.Host, e.Request); err != nil {
				return err
			}
			out.Planned.Pillar, out.Planned.Env, out.Planned.Test = book.Pillar, book.Env, book.Test
		}
		if d.config.Pillar != nil {
			if out.Base.Pillar, err = d.config.Pillar(ctx, book.PillarEnv); err != nil {
				return err
			}
		}
		if !saltfmt.IsOrchestration(e.Request) {
			out.Planned.Plan = orchestrate.Single(e.Request)
			return nil
		}
		call := orchestrate.Call{Context: out.Planned.Context(&out.Base, e.Event), Host: d.config.Host, Emit: sent.emit}
		out.Planned.Plan, err = call.Compile(ctx, orchestrate.CompileOptions{Mods: book.Mods, Exclude: book.Exclude})
		return err
	})
	out.Emitted, out.Errors = sent.take(), messages(err, e.Event, e.Request.Args, e.Request.Kwargs, out.Base.Pillar, d.config.Opts)
	return out
}

// contain turns a panic into an error, so that it fails one reaction or run and not the master.
func contain(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("natron has a bug here; please report it: %v", p)
		}
	}()
	return f()
}

// messages lists the errors that err joins, with the secrets among the inputs masked.
func messages(err error, inputs ...value.Value) []string {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		var secrets guard.Secrets
		secrets.Add(inputs...)
		return []string{secrets.Mask(err).Error()}
	}
	var all []string
	for _, part := range joined.Unwrap() {
		all = append(all, messages(part, inputs...)...)
	}
	return all
}

// outbox holds the events that a template or a step sends. They are committed
// with its result, so a repeat after a crash does not send them twice.
type outbox struct {
	mu     sync.Mutex
	events []core.Emission
}

func (o *outbox) emit(_ context.Context, tag string, data value.Map) error {
	if err := reactor.CheckTag(tag); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.events) == maxEmitted {
		return fmt.Errorf("one step or template may send at most %d events", maxEmitted)
	}
	o.events = append(o.events, core.Emission{Tag: tag, Data: data})
	return nil
}

func (o *outbox) take() []core.Emission {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.events
}
