package grains

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func (e editor) states() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.State, Name: "grains." + name, Help: help, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("exists", "Fail unless a grain exists."), state(e, exists)),
		orchestrate.Define(about("present", "See that a grain has a value."), state(e, present)),
		orchestrate.Define(about("absent", "See that a grain is None, or is gone."), state(e, absent)),
		orchestrate.Define(about("list_present", "See that a grain is a list with the given items in it."), state(e, listPresent)),
		orchestrate.Define(about("list_absent", "See that a list grain lacks the given items."), state(e, listAbsent)),
		orchestrate.Define(about("append", "See that an existing list grain has an item."), state(e, appended)),
	}
}

type nameArgs struct {
	Name      value.String `arg:"name,required" help:"the grain's key, such as a:b"`
	Delimiter string       `arg:"delimiter" default:":" help:"what separates the steps of the key"`
}

func (a nameArgs) named() nameArgs { return a }

// state makes a function of decide, which changes a draft. A dry run drops the draft.
func state[A interface{ named() nameArgs }](e editor, decide func(g *grain, args A, dry bool) (orchestrate.Result, error)) func(context.Context, *orchestrate.Call, A) (orchestrate.Result, error) {
	return func(_ context.Context, call *orchestrate.Call, args A) (orchestrate.Result, error) {
		return e.editGrain(call, args.named().Name, args.named().Delimiter, func(g *grain) orchestrate.Result {
			result, err := decide(g, args, call.Test)
			switch {
			case err != nil:
				return orchestrate.Failf("%v", err)
			case call.Test && result.Changes.Len() > 0:
				result.Verdict = orchestrate.WouldChange
				result.Comment = value.Concat(value.Str("Would do this: "), result.Comment)
			}
			return result
		})
	}
}

func unchanged(format string, args ...any) orchestrate.Result {
	return changed(value.Map{}, format, args...)
}

func changed(changes value.Map, format string, args ...any) orchestrate.Result {
	return orchestrate.Result{Changes: changes, Comment: value.MarkedStr(fmt.Sprintf(format, args...), value.Outside)}
}

func one(name string, v value.Value) value.Map { return value.NewMap(value.F(name, v)) }

func exists(g *grain, _ nameArgs, _ bool) (orchestrate.Result, error) {
	if _, ok := g.get(); !ok {
		return orchestrate.Result{}, fmt.Errorf("grain %s does not exist", g.name)
	}
	return unchanged("Grain exists"), nil
}

type presentArgs struct {
	nameArgs
	Value value.Value `arg:"value,required" help:"the value"`
	Force bool        `arg:"force" help:"allow a list or a map to replace, or be replaced"`
}

func present(g *grain, args presentArgs, dry bool) (orchestrate.Result, error) {
	old, existed := g.get()
	if existed && value.Equal(old, args.Value) {
		return unchanged("Grain is already set"), nil
	}
	err := g.set(args.Value, args.Force, false)
	changes := g.top()
	switch {
	case dry && existed:
		var planned value.MapBuilder
		planned.Put(g.name, args.Value)
		changes = one("changed", planned.Map())
	case dry:
		changes = one("new", g.name)
	}
	return changed(changes, "Set grain %s to %s", g.name, pyfmt.Str(args.Value)), err
}

type absentArgs struct {
	nameArgs
	Destructive bool `arg:"destructive" help:"delete the key too"`
	Force       bool `arg:"force" help:"needed for a list or a map"`
}

func absent(g *grain, args absentArgs, _ bool) (orchestrate.Result, error) {
	old, existed := g.get()
	if !existed || old == nil && !args.Destructive {
		return unchanged("Grain %s has no value", g.name), nil
	}
	err := g.set(nil, args.Force, args.Destructive)
	if args.Destructive {
		return changed(one("deleted", g.name), "Delete grain %s", g.name), err
	}
	return changed(one("grain", g.name).With("value", nil), "Set grain %s to None", g.name), err
}

type itemsStateArgs struct {
	nameArgs
	Value value.Value `arg:"value,required" help:"an item, or a list of them"`
}

// listOrEmpty takes a grain that is None or empty for an empty list.
func (g *grain) listOrEmpty() (value.List, error) {
	if v, _ := g.get(); !value.Truth(v) {
		return value.List{}, nil
	}
	return g.list(false)
}

func listPresent(g *grain, args itemsStateArgs, dry bool) (orchestrate.Result, error) {
	list, err := g.listOrEmpty()
	missing := traverse.Except(asList(args.Value), list)
	if err != nil || missing.Len() == 0 {
		return unchanged("Grain %s already has %s", g.name, pyfmt.Str(args.Value)), err
	}
	old, _ := traverse.Or(g.all, value.Str(g.name.Text()), args.Delimiter, nil)
	err = g.setList(list.Append(missing.Items()...))
	changes := one("new", g.top())
	if dry {
		changes = one("new", old)
	}
	return changed(changes, "Add %s to grain %s", pyfmt.Str(missing), g.name), err
}

func listAbsent(g *grain, args itemsStateArgs, _ bool) (orchestrate.Result, error) {
	list, err := g.listOrEmpty()
	unwanted := asList(args.Value)
	found := traverse.Except(unwanted, traverse.Except(unwanted, list))
	if err != nil || found.Len() == 0 {
		return unchanged("Grain %s does not have %s", g.name, pyfmt.Str(args.Value)), err
	}
	return changed(one("deleted", found), "Remove %s from grain %s", pyfmt.Str(found), g.name), g.setList(traverse.Except(list, found))
}

type appendStateArgs struct {
	itemsStateArgs
	Convert bool `arg:"convert" help:"make a list of a grain that is not one"`
}

func appended(g *grain, args appendStateArgs, dry bool) (orchestrate.Result, error) {
	if _, err := exists(g, args.nameArgs, dry); err != nil {
		return orchestrate.Result{}, err
	}
	old, _ := g.get()
	list, err := g.list(args.Convert)
	list = traverse.Join(list, asList(args.Value))
	if err != nil || value.Equal(list, old) {
		return unchanged("Grain %s already has %s", g.name, pyfmt.Str(args.Value)), err
	}
	return changed(one("added", args.Value), "Add %s to grain %s", pyfmt.Str(args.Value), g.name), g.setList(list)
}
