// Package event has the states, modules and runner that send events.
package event

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(kind orchestrate.Kind, name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{Kind: kind, Name: name, Aliases: aliases, Help: help, Unsupported: []string{"preload"}}
	}
	waits := about(orchestrate.State, "event.wait", "Send an event only when a watched step changes.")
	waits.ReadOnly = true
	return []orchestrate.Function{
		orchestrate.Define(about(orchestrate.State, "event.send", "Send an event.", "event.fire_master"), sendState),
		orchestrate.Define(waits, wait),
		orchestrate.Define(about(orchestrate.State, "event.mod_watch", "Send a step's event, as a watched step has changed."), modWatch),
		orchestrate.Define(about(orchestrate.Module, "event.send", "Send an event to the master."), send),
		orchestrate.Define(about(orchestrate.Module, "event.fire_master", "Send an event to the master, with the data named first."), fireMaster),
		orchestrate.Define(about(orchestrate.Runner, "event.send", "Send an event."), sendRunner),
	}
}

func emit(ctx context.Context, call *orchestrate.Call, tag value.String, data value.Map) (orchestrate.Result, error) {
	switch {
	case tag.Len() == 0:
		return orchestrate.Result{}, errors.New("the tag is empty")
	case tag.Marks()&value.Secret != 0:
		return orchestrate.Result{}, errors.New("the tag holds a secret, and tags are shown to all; put it in the data")
	case call.Emit == nil:
		return orchestrate.Result{Verdict: orchestrate.Failed, Value: value.Bool(false), Comment: value.Str("there is no master to send the event to")}, nil
	}
	if err := call.Emit(ctx, tag.Text(), data); err != nil {
		return orchestrate.Result{}, err
	}
	return orchestrate.Result{Value: value.Bool(true), Comment: value.Str("Event fired")}, nil
}

type runnerArgs struct {
	Tag  value.String `arg:"tag,required" help:"the event's tag"`
	Data value.Map    `arg:"data" help:"the event's data"`
}

func sendRunner(ctx context.Context, call *orchestrate.Call, args runnerArgs) (orchestrate.Result, error) {
	return emit(ctx, call, args.Tag, args.Data)
}

type fireArgs struct {
	Data value.Map    `arg:"data,required" help:"the event's data"`
	Tag  value.String `arg:"tag,required" help:"the event's tag"`
}

func fireMaster(ctx context.Context, call *orchestrate.Call, args fireArgs) (orchestrate.Result, error) {
	return emit(ctx, call, args.Tag, args.Data)
}

// content is what goes into an event's data.
type content struct {
	Data        *value.Map  `arg:"data" help:"the event's data"`
	WithEnv     value.Value `arg:"with_env" help:"add environ: True for all variables, or a list of names"`
	WithGrains  value.Value `arg:"with_grains" help:"add grains: True for all, or a list of names"`
	WithPillar  value.Value `arg:"with_pillar" help:"add pillar: True for all, or a list of keys"`
	WithEnvOpts bool        `arg:"with_env_opts" help:"add saltenv and pillarenv"`
	More        value.Map   `arg:"**" help:"more fields of the data"`
}

func (c content) build(call *orchestrate.Call) value.Map {
	var added value.MapBuilder
	if value.Truth(c.WithEnv) {
		added.Set("environ", subset(environ(), c.WithEnv))
	}
	if value.Truth(c.WithGrains) {
		added.Set("grains", subset(call.Grains, c.WithGrains))
	}
	if value.Truth(c.WithPillar) {
		added.Set("pillar", subset(call.Pillar, c.WithPillar))
	}
	if c.WithEnvOpts {
		added.Set("saltenv", value.Str(call.Env))
		added.Set("pillarenv", call.Opts.Get("pillarenv"))
	}
	data := traverse.Overlay(added.Map(), c.More)
	if c.Data != nil {
		data = traverse.Overlay(data, *c.Data)
	}
	return data
}

func environ() value.Map {
	var env value.MapBuilder
	for _, entry := range os.Environ() {
		name, text, _ := strings.Cut(entry, "=")
		env.Set(name, value.Str(text))
	}
	return env.Map()
}

// subset returns all of m for True, and otherwise the entries that wanted names.
func subset(m value.Map, wanted value.Value) value.Map {
	if wanted == value.Bool(true) {
		return m
	}
	var kept value.MapBuilder
	for _, k := range callargs.List(wanted).All() {
		if v, ok := m.Lookup(k); ok {
			kept.Put(k, v)
		}
	}
	return kept.Map()
}

type sendArgs struct {
	Tag value.String `arg:"tag,required" help:"the event's tag"`
	content
}

func send(ctx context.Context, call *orchestrate.Call, args sendArgs) (orchestrate.Result, error) {
	return emit(ctx, call, args.Tag, args.build(call))
}

type stateArgs struct {
	Name value.String `arg:"name,required" help:"the event's tag"`
	content
	ShowChanged bool `arg:"show_changed" default:"True" help:"report the tag and the data as changes"`
}

func sendState(ctx context.Context, call *orchestrate.Call, args stateArgs) (orchestrate.Result, error) {
	result := orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Str("Event would have been fired")}
	if !call.Test {
		args.More = args.More.Without("saltenv") // the step's, not the event's
		sent, err := emit(ctx, call, args.Name, args.build(call))
		if err != nil {
			return orchestrate.Result{}, err
		}
		result = orchestrate.Result{Verdict: sent.Verdict, Comment: sent.Comment}
	}
	if args.ShowChanged {
		var data value.Value
		if args.Data != nil {
			data = *args.Data
		}
		result.Changes = value.NewMap(value.F("tag", args.Name), value.F("data", data))
	}
	return result, nil
}

func wait(context.Context, *orchestrate.Call, stateArgs) (orchestrate.Result, error) {
	return orchestrate.Result{}, nil
}

type watchArgs struct {
	stateArgs
	Sfun string `arg:"sfun" help:"the function of the watching step"`
}

func modWatch(ctx context.Context, call *orchestrate.Call, args watchArgs) (orchestrate.Result, error) {
	return sendState(ctx, call, args.stateArgs)
}
