// Package match holds the functions that ask whether a target means this minion.
package match

import (
	"cmp"
	"context"
	"fmt"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "match." + name, Help: help, ReadOnly: true, Idempotent: true}
	}
	help := func(kind string) string {
		return fmt.Sprintf("Report whether a target of type %s means this minion.", kind)
	}
	functions := []orchestrate.Function{
		orchestrate.Define(about("filter_by", "Return the entry of the first target that means this minion."), filterBy),
		orchestrate.Define(about("search_by", "List the keys that hold a target which means this minion."), searchBy),
	}
	for _, kind := range []string{"glob", "list", "pcre", "ipcidr", "compound"} {
		functions = append(functions, orchestrate.Define(about(kind, help(kind)),
			func(_ context.Context, call *orchestrate.Call, args idArgs) (orchestrate.Result, error) {
				matched, err := question{call, kind, "", args.MinionID}.ask(args.Target)
				return orchestrate.Return(value.Bool(matched)), err
			}))
	}
	for _, kind := range []string{"grain", "grain_pcre", "pillar", "pillar_pcre"} {
		functions = append(functions, orchestrate.Define(about(kind, help(kind)),
			func(_ context.Context, call *orchestrate.Call, args keyedArgs) (orchestrate.Result, error) {
				matched, err := question{call, kind, args.Delimiter, ""}.ask(args.Target)
				return orchestrate.Return(value.Bool(matched)), err
			}))
	}
	return functions
}

type idArgs struct {
	Target   value.Value `arg:"tgt,required" help:"the target"`
	MinionID string      `arg:"minion_id" help:"an id to match in place of this minion's"`
}

type keyedArgs struct {
	Target    value.Value `arg:"tgt,required" help:"a key and a pattern, such as role:web*"`
	Delimiter string      `arg:"delimiter" default:":" help:"what separates the steps of the key"`
}

type question struct {
	call                      *orchestrate.Call
	kind, delimiter, minionID string
}

func (q question) ask(expr value.Value) (bool, error) {
	nodegroups, _ := q.call.Opts.Get("nodegroups").(value.Map)
	t, err := target.ParseDelimited(expr, q.kind, q.delimiter, nodegroups)
	if err != nil {
		return false, err
	}
	id := cmp.Or(q.minionID, pyfmt.Str(q.call.Opts.Get("id")).Text())
	return t.Match(target.Facts{ID: id, Grains: q.call.Grains, Pillar: func() value.Map { return q.call.Pillar }}), nil
}

type tableArgs struct {
	Table    value.Map `arg:"lookup,required" help:"the table to look in"`
	Kind     string    `arg:"tgt_type" default:"compound" help:"the type of its targets"`
	MinionID string    `arg:"minion_id" help:"an id to match in place of this minion's"`
}

type filterArgs struct {
	tableArgs
	Merge     value.Value `arg:"merge" help:"a map to lay over the entry that matches"`
	JoinLists bool        `arg:"merge_lists" help:"join lists in doing so"`
	Default   value.Value `arg:"default" default:"default" help:"the entry to use if none matches"`
}

func filterBy(_ context.Context, call *orchestrate.Call, args filterArgs) (orchestrate.Result, error) {
	for expr, entry := range args.Table.All() {
		matched, err := question{call, args.Kind, "", args.MinionID}.ask(expr)
		if err != nil && !value.Equal(expr, args.Default) {
			return orchestrate.Result{}, err
		}
		if !matched {
			continue
		}
		if value.Truth(args.Merge) {
			entry, err = traverse.Layer(entry, args.Merge, args.JoinLists)
		}
		return orchestrate.Return(entry), err
	}
	fallback, _ := args.Table.Lookup(args.Default)
	return orchestrate.Return(fallback), nil
}

func searchBy(_ context.Context, call *orchestrate.Call, args tableArgs) (orchestrate.Result, error) {
	var keys []value.Value
	for key, v := range args.Table.All() {
		targets, ok := v.(value.List)
		if !ok {
			targets = value.NewList(v)
		}
		for _, expr := range targets.All() {
			matched, err := question{call, args.Kind, "", args.MinionID}.ask(expr)
			if err != nil {
				return orchestrate.Result{}, err
			}
			if matched {
				keys = append(keys, key)
				break
			}
		}
	}
	if keys == nil {
		return orchestrate.Return(nil), nil
	}
	return orchestrate.Return(value.NewList(keys...)), nil
}
