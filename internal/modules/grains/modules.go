package grains

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func (e editor) modules() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "grains." + name, Help: help, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("setval", "Store a top-level grain."), e.setval),
		orchestrate.Define(about("setvals", "Store several top-level grains."), e.setvals),
		orchestrate.Define(about("set", "Store a grain, which may be nested."), e.set),
		orchestrate.Define(about("append", "Add to a grain that is a list."), e.append),
		orchestrate.Define(about("remove", "Take an item out of a grain that is a list."), e.remove),
		orchestrate.Define(about("delval", "Set a grain to None, or delete it."), e.delval),
		orchestrate.Define(about("delkey", "Delete a grain."), e.delkey),
	}
}

type storeArgs struct {
	Destructive   bool `arg:"destructive" help:"delete a grain that is set to None"`
	RefreshPillar bool `arg:"refresh_pillar" default:"True" help:"makes no difference: pillar always follows the grains"`
}

type setvalsArgs struct {
	Grains value.Map `arg:"grains,required" help:"values by name"`
	storeArgs
}

func (e editor) setvals(_ context.Context, call *orchestrate.Call, args setvalsArgs) (orchestrate.Result, error) {
	return orchestrate.Return(args.Grains), e.edit(call, func(grains value.Map) (value.Map, error) {
		grains = traverse.Overlay(grains, args.Grains)
		for name, v := range args.Grains.All() {
			if v == nil && args.Destructive {
				grains = grains.Without(pyfmt.Str(name).Text())
			}
		}
		return grains, nil
	})
}

type setvalArgs struct {
	Key   value.String `arg:"key,required" help:"the grain's name"`
	Value value.Value  `arg:"val,required" help:"its value"`
	storeArgs
}

func (e editor) setval(ctx context.Context, call *orchestrate.Call, args setvalArgs) (orchestrate.Result, error) {
	var grains value.MapBuilder
	grains.Put(args.Key, args.Value)
	return e.setvals(ctx, call, setvalsArgs{grains.Map(), args.storeArgs})
}

type setArgs struct {
	keyArgs
	Value       *value.Value `arg:"val" help:"its value; by default an empty string"`
	Force       bool         `arg:"force" help:"allow a list or a map to replace, or be replaced"`
	Destructive bool         `arg:"destructive" help:"delete the grain if the value is None"`
	Delimiter   string       `arg:"delimiter" default:":" help:"what separates the steps of the key"`
}

// set answers in the shape of a state's result, as in Salt.
func (e editor) set(_ context.Context, call *orchestrate.Call, args setArgs) (orchestrate.Result, error) {
	var v value.Value = value.Str("")
	if args.Value != nil {
		v = *args.Value
	}
	result, err := e.editGrain(call, args.Key, args.Delimiter, func(g *grain) orchestrate.Result {
		remove := v == nil && args.Destructive
		switch old, exists := g.get(); {
		case remove && !exists:
			return unchanged("Grain does not exist")
		case !remove && exists && value.Equal(old, v):
			return unchanged("Grain is already set")
		}
		if err := g.set(v, args.Force, remove); err != nil {
			return orchestrate.Failf("%v", err)
		}
		return orchestrate.Result{Changes: g.top()}
	})
	shape := value.NewMap(value.F("comment", result.Comment), value.F("changes", result.Changes), value.F("result", value.Bool(result.Verdict == orchestrate.OK)))
	return orchestrate.Result{Verdict: result.Verdict, Comment: result.Comment, Value: shape}, err
}

type delvalArgs struct {
	keyArgs
	Destructive bool `arg:"destructive" help:"delete the key too"`
	Force       bool `arg:"force" help:"needed for a list or a map"`
}

func (e editor) delval(ctx context.Context, call *orchestrate.Call, args delvalArgs) (orchestrate.Result, error) {
	return e.set(ctx, call, setArgs{keyArgs: args.keyArgs, Value: new(value.Value), Force: args.Force, Destructive: args.Destructive})
}

type delkeyArgs struct {
	keyArgs
	Force bool `arg:"force" help:"needed for a list or a map"`
}

func (e editor) delkey(ctx context.Context, call *orchestrate.Call, args delkeyArgs) (orchestrate.Result, error) {
	return e.delval(ctx, call, delvalArgs{args.keyArgs, true, args.Force})
}

type appendArgs struct {
	keyArgs
	Value     value.Value `arg:"val,required" help:"an item, or a list of them"`
	Convert   bool        `arg:"convert" help:"make a list of a grain that is not one"`
	Delimiter string      `arg:"delimiter" default:":" help:"what separates the steps of the key"`
}

func (e editor) append(_ context.Context, call *orchestrate.Call, args appendArgs) (orchestrate.Result, error) {
	return e.editGrain(call, args.Key, args.Delimiter, func(g *grain) orchestrate.Result {
		list, err := g.list(args.Convert)
		longer := traverse.Join(list, asList(args.Value))
		if err == nil && longer.Len() == list.Len() && list.Len() > 0 {
			return g.answer("The val %s was already in the list %s", args.Value)
		}
		return g.store(longer, err)
	})
}

type removeArgs struct {
	keyArgs
	Value     value.Value `arg:"val,required" help:"the item"`
	Delimiter string      `arg:"delimiter" default:":" help:"what separates the steps of the key"`
}

func (e editor) remove(_ context.Context, call *orchestrate.Call, args removeArgs) (orchestrate.Result, error) {
	return e.editGrain(call, args.Key, args.Delimiter, func(g *grain) orchestrate.Result {
		list, err := g.list(false)
		shorter := traverse.Except(list, value.NewList(args.Value))
		if err == nil && shorter.Len() == list.Len() {
			return g.answer("The val %s was not in the list %s", args.Value)
		}
		return g.store(shorter, err)
	})
}

// store ends append and remove, unless err has already.
func (g *grain) store(list value.List, err error) orchestrate.Result {
	if err == nil {
		err = g.setList(list)
	}
	if err != nil {
		return orchestrate.Failf("%v", err)
	}
	return orchestrate.Return(g.top())
}

// answer returns text in place of the grain, as Salt does when there is nothing to do.
func (g *grain) answer(format string, item value.Value) orchestrate.Result {
	return orchestrate.Return(value.MarkedStr(fmt.Sprintf(format, pyfmt.Str(item), g.name), value.Outside))
}
