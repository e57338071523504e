// Package slsutil holds the modules that help templates with data and with the
// file tree: merging, rendering, serializing and finding.
package slsutil

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type family struct {
	tree    source.Tree
	fetcher *source.Fetcher
}

// Functions returns the slsutil modules, which look for files in tree.
func Functions(tree source.Tree) []orchestrate.Function {
	f := &family{tree, source.NewFetcher(tree)}
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "slsutil." + name, Help: help, ReadOnly: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("merge", "Merge one map over another."), merge),
		orchestrate.Define(about("merge_all", "Merge a list of maps, each over those before it."), mergeAll),
		orchestrate.Define(about("update", "Lay one map over another."), update),
		orchestrate.Define(about("boolstr", "Choose one of two words by a value's truth."), boolstr),
		orchestrate.Define(about("banner", "Make a comment block that says a file is managed."), banner),
		orchestrate.Define(about("serialize", "Spell data as JSON or YAML."), serialize),
		orchestrate.Define(about("deserialize", "Read JSON or YAML."), deserialize),
		orchestrate.Define(about("renderer", "Render a file or a string, as an SLS file is."), f.render),
		orchestrate.Define(about("file_exists", "Say whether the tree has a file."), f.probe(f.hasFile)),
		orchestrate.Define(about("dir_exists", "Say whether the tree has a directory."), f.probe(f.hasDir)),
		orchestrate.Define(about("path_exists", "Say whether the tree has a file or directory."), f.probe(f.hasPath)),
		orchestrate.Define(about("findup", "Find a file in a directory of the tree, or the nearest one above."), f.findup),
	}
}

type strategy struct {
	Strategy   string `arg:"strategy" default:"smart" help:"smart, recurse, overwrite, aggregate, list or none"`
	Renderer   string `arg:"renderer" help:"accepted; smart always means recurse"`
	MergeLists bool   `arg:"merge_lists" help:"join lists instead of replacing them"`
}

type mergeArgs struct {
	Under value.Map `arg:"obj_a,required" help:"the first map"`
	Over  value.Map `arg:"obj_b,required" help:"the map that wins"`
	strategy
}

func merge(_ context.Context, _ *orchestrate.Call, a mergeArgs) (orchestrate.Result, error) {
	merged, err := traverse.Merge(a.Under, a.Over, a.Strategy, a.MergeLists)
	return orchestrate.Return(merged), err
}

type mergeAllArgs struct {
	Maps value.List `arg:"lst,required" help:"the maps; later ones win"`
	strategy
}

func mergeAll(_ context.Context, _ *orchestrate.Call, a mergeAllArgs) (orchestrate.Result, error) {
	var merged value.Map
	for i, item := range a.Maps.All() {
		over, err := coerce.As[value.Map](item)
		if err != nil {
			return orchestrate.Result{}, fmt.Errorf("item %d: %w", i+1, err)
		}
		if merged, err = traverse.Merge(merged, over, a.Strategy, a.MergeLists); err != nil {
			return orchestrate.Result{}, err
		}
	}
	return orchestrate.Return(merged), nil
}

type updateArgs struct {
	Dest       value.Map `arg:"dest,required" help:"the first map"`
	Update     value.Map `arg:"upd,required" help:"the map that wins"`
	Recursive  bool      `arg:"recursive_update" default:"True" help:"merge inner maps too"`
	MergeLists bool      `arg:"merge_lists" help:"join lists instead of replacing them"`
}

func update(_ context.Context, _ *orchestrate.Call, a updateArgs) (orchestrate.Result, error) {
	if !a.Recursive {
		return orchestrate.Return(traverse.Overlay(a.Dest, a.Update)), nil
	}
	return orchestrate.Return(traverse.Update(a.Dest, a.Update, a.MergeLists)), nil
}

type boolstrArgs struct {
	Value value.Value `arg:"value,required" help:"any value"`
	True  value.Value `arg:"true" default:"true" help:"the answer if it is true"`
	False value.Value `arg:"false" default:"false" help:"the answer if it is not"`
}

func boolstr(_ context.Context, _ *orchestrate.Call, a boolstrArgs) (orchestrate.Result, error) {
	if value.Truth(a.Value) {
		return orchestrate.Return(a.True), nil
	}
	return orchestrate.Return(a.False), nil
}
