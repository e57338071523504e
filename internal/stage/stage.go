// Package stage does the work between an event and a plan: it matches rules, renders
// reaction files and compiles runbooks. It reads files, but knows nothing of the log,
// so a live master and a dry run share it.
package stage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/reaction"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Stage is safe for concurrent use.
type Stage struct {
	// Host is first used by a render, so its functions may be set late.
	Host *orchestrate.Host
	// Tree is where reaction files are found.
	Tree *tree.Tree
	Opts value.Map
	// Grains returns the master's, as they are now.
	Grains func() value.Map
	// Pillar returns the master's own pillar, which each run's is laid over. It may be nil.
	Pillar func(ctx context.Context, pillarenv string) (value.Map, error)
}

// Render turns a match's reaction files into requests for runs.
func (s *Stage) Render(ctx context.Context, e core.Render) core.Rendered {
	out := core.Rendered{Reaction: e.Reaction}
	var sent Outbox
	for _, name := range e.Match.Files {
		err := contain(func() error {
			reactions, err := s.react(ctx, name, e, &sent)
			for _, r := range reactions {
				out.Requests = append(out.Requests, request(r, e.Match.Pillar))
			}
			return err
		})
		out.Errors = append(out.Errors, messages(err, e.Event, e.Match.Pillar, s.Opts)...)
	}
	out.Emitted = sent.Events()
	return out
}

func (s *Stage) react(ctx context.Context, name string, e core.Render, sent *Outbox) ([]reaction.Reaction, error) {
	source, env, err := s.reactionFile(ctx, name)
	if err != nil {
		return nil, err
	}
	call := orchestrate.Call{Host: s.Host, Emit: sent.Emit, Context: orchestrate.Context{
		Event: e.Event, Pillar: e.Match.Pillar, Opts: s.Opts, Grains: s.Grains(), Env: cmp.Or(env, "base"),
	}}
	doc, err := s.Host.Renderer.Data(ctx, source, call.Scope(expression.EventVars(e.Event), renderers.FileVars(source, "")))
	if err != nil {
		return nil, err
	}
	return reaction.Read(source.Path, doc)
}

// request returns the run that a reaction asks for. Runbooks get the rule's
// pillar under the reaction's own.
func request(r reaction.Reaction, pillar value.Map) orchestrate.Request {
	request := orchestrate.Request{Kind: orchestrate.Kind(r.Client), Fun: r.Fun, Args: r.Args, Kwargs: r.Kwargs, Job: r.Job}
	if r.Client == reaction.Caller || r.Client == reaction.Local {
		request.Kind = orchestrate.Module
	}
	own, isMap := r.Kwargs.Get("pillar").(value.Map)
	if pillar.Len() > 0 && saltfmt.IsOrchestration(request) && (isMap || !r.Kwargs.Has("pillar")) {
		request.Kwargs = r.Kwargs.With("pillar", pillar.Merge(own))
	}
	return request
}

// Compile fixes a run's context and plan.
func (s *Stage) Compile(ctx context.Context, e core.Compile) core.Compiled {
	out := core.Compiled{Planned: core.Planned{Run: e.Run, Env: "base"}, Base: core.Base{Opts: s.Opts, Grains: s.Grains()}}
	var sent Outbox
	err := contain(func() (err error) {
		if e.Request.Job.Len() > 0 {
			out.Planned.Plan = orchestrate.Single(runners.Execute(e.Request))
			return nil
		}
		var book runners.Runbook
		if saltfmt.IsOrchestration(e.Request) {
			if book, err = runners.ReadRunbook(ctx, s.Host, e.Request); err != nil {
				return err
			}
			out.Planned.Pillar, out.Planned.Env, out.Planned.Test = book.Pillar, book.Env, book.Test
		}
		if s.Pillar != nil {
			if out.Base.Pillar, err = s.Pillar(ctx, book.PillarEnv); err != nil {
				return err
			}
		}
		if !saltfmt.IsOrchestration(e.Request) {
			out.Planned.Plan = orchestrate.Single(e.Request)
			return nil
		}
		call := orchestrate.Call{Context: out.Planned.Context(&out.Base, e.Event), Host: s.Host, Emit: sent.Emit}
		out.Planned.Plan, err = call.Compile(ctx, orchestrate.CompileOptions{Mods: book.Mods, Exclude: book.Exclude})
		return err
	})
	out.Emitted, out.Errors = sent.Events(), messages(err, e.Event, e.Request.Args, e.Request.Kwargs, out.Base.Pillar, s.Opts)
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
	var secrets guard.Secrets
	secrets.Add(inputs...)
	var all []string
	for _, part := range errs.Parts(err) {
		all = append(all, secrets.Mask(part).Error())
	}
	return all
}
