// Package defaults holds the functions with which map.jinja files merge their layers.
package defaults

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "defaults." + name, Help: help, ReadOnly: true, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get", "Return a value from a formula's file of defaults."), get),
		orchestrate.Define(about("merge", "Merge one map into another, at every depth."), merge),
		orchestrate.Define(about("update", "Lay each value of a map over the same defaults."), update),
		orchestrate.Define(about("deepcopy", "Return a copy of a value."), deepcopy),
	}
}

type modeArgs struct {
	InPlace     bool `arg:"in_place" default:"True" help:"dest must not be None; the merged map is returned either way"`
	ConvertNone bool `arg:"convert_none" default:"True" help:"take None for an empty map"`
}

func (mode modeArgs) asMap(name string, v value.Value) (value.Map, error) {
	m, ok := v.(value.Map)
	if !ok && (v != nil || !mode.ConvertNone || mode.InPlace && name == "dest") {
		return m, fmt.Errorf("%s is %s, not a map", name, value.TypeName(v))
	}
	return m, nil
}

type mergeArgs struct {
	Dest      value.Value `arg:"dest,required" help:"the map below"`
	Src       value.Value `arg:"src,required" help:"the map on top"`
	JoinLists bool        `arg:"merge_lists" help:"join lists, rather than replace them"`
	modeArgs
}

func merge(_ context.Context, _ *orchestrate.Call, args mergeArgs) (orchestrate.Result, error) {
	dest, err := args.asMap("dest", args.Dest)
	if err != nil {
		return orchestrate.Result{}, err
	}
	src, err := args.asMap("src", args.Src)
	return orchestrate.Return(traverse.Update(dest, src, args.JoinLists)), err
}

type updateArgs struct {
	Dest      value.Value `arg:"dest,required" help:"a map of maps"`
	Defaults  value.Value `arg:"defaults,required" help:"what each of them starts from"`
	JoinLists bool        `arg:"merge_lists" default:"True" help:"join lists, rather than replace them"`
	modeArgs
}

func update(_ context.Context, _ *orchestrate.Call, args updateArgs) (orchestrate.Result, error) {
	nodes, err := args.asMap("dest", args.Dest)
	if err != nil {
		return orchestrate.Result{}, err
	}
	defaults, err := args.asMap("defaults", args.Defaults)
	if err != nil {
		return orchestrate.Result{}, err
	}
	var updated value.MapBuilder
	for name, v := range nodes.All() {
		node, err := args.asMap(fmt.Sprintf("dest[%s]", value.JSON(name)), v)
		if err != nil {
			return orchestrate.Result{}, err
		}
		updated.Put(name, traverse.Update(defaults, node, args.JoinLists))
	}
	return orchestrate.Return(updated.Map()), nil
}

type copyArgs struct {
	Source value.Value `arg:"source,required" help:"the value"`
}

// deepcopy has nothing to do: a template changes only its own copy of what a function returns.
func deepcopy(_ context.Context, _ *orchestrate.Call, args copyArgs) (orchestrate.Result, error) {
	return orchestrate.Return(args.Source), nil
}
