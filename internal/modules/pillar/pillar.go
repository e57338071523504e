// Package pillar holds the functions that read a run's pillar.
package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Fetch returns the caller's pillar from one environment.
type Fetch func(ctx context.Context, call *orchestrate.Call, pillarenv string) (value.Map, error)

// Functions returns the family. If fetch is nil, a call that names a pillarenv fails.
func Functions(fetch Fetch) []orchestrate.Function {
	about := func(name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{
			Kind: orchestrate.Module, Name: "pillar." + name, Aliases: aliases, Help: help,
			ReadOnly: true, Idempotent: true, Unsupported: []string{"pillar_enc"},
		}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get", "Return one value of the pillar, or a default.", "pillar.fetch"), fetch.get),
		orchestrate.Define(about("item", "Return the named values as a map."), fetch.item),
		orchestrate.Define(about("items", "Return the whole pillar, or the named values.", "pillar.data"), fetch.items),
		orchestrate.Define(about("ls", "List the pillar's top-level keys."), fetch.ls),
		orchestrate.Define(about("obfuscate", "Return the pillar with each value replaced by its type."), fetch.obfuscate),
		orchestrate.Define(about("keys", "List the keys of a map in the pillar."), keys),
		orchestrate.Define(about("raw", "Return the pillar, or one top-level value of it."), raw),
		orchestrate.Define(about("filter_by", "Pick an entry of a table by a value of the pillar."), filterBy),
	}
}

type envArgs struct {
	Pillarenv string `arg:"pillarenv" help:"read this environment's pillar instead"`
	Saltenv   string `arg:"saltenv" help:"stands for pillarenv, if pillarenv_from_saltenv is set"`
}

func (fetch Fetch) pillar(ctx context.Context, call *orchestrate.Call, args envArgs) (value.Map, error) {
	env := args.Pillarenv
	if value.Truth(call.Opts.Get("pillarenv_from_saltenv")) {
		env = cmp.Or(env, args.Saltenv)
	}
	switch {
	case env == "":
		return call.Pillar, nil
	case fetch == nil:
		return value.Map{}, errors.New("another pillarenv cannot be read here")
	}
	return fetch(ctx, call, env)
}

type getArgs struct {
	Key        value.String `arg:"key,required" help:"a key such as a:b:0"`
	Default    *value.Value `arg:"default" help:"what to return for a missing key, in place of an empty string"`
	Merge      bool         `arg:"merge" help:"lay the value over the default, if both are maps or both are lists"`
	MergeLists *bool        `arg:"merge_nested_lists" help:"join lists within merged maps; by default as pillar_merge_lists says"`
	Delimiter  string       `arg:"delimiter" default:":" help:"what separates the steps of the key"`
	envArgs
}

func (fetch Fetch) get(ctx context.Context, call *orchestrate.Call, args getArgs) (orchestrate.Result, error) {
	pillar, err := fetch.pillar(ctx, call, args.envArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if args.Default == nil && value.Truth(call.Opts.Get("pillar_raise_on_missing")) {
		v, err := require(pillar, args.Key, args.Delimiter)
		return orchestrate.Return(v), err
	}
	v, err := traverse.Or(pillar, args.Key, args.Delimiter, args.Default)
	if args.Merge && args.Default != nil {
		joinLists := value.Truth(call.Opts.Get("pillar_merge_lists"))
		v = merged(*args.Default, v, *cmp.Or(args.MergeLists, &joinLists))
	}
	return orchestrate.Return(v), err
}

func merged(fallback, v value.Value, joinLists bool) value.Value {
	switch v := v.(type) {
	case value.Map:
		if under, ok := fallback.(value.Map); ok {
			return traverse.Update(under, v, joinLists)
		}
	case value.List:
		if under, ok := fallback.(value.List); ok {
			return traverse.Join(under, v)
		}
	}
	return v
}

func require(pillar value.Map, key value.String, delimiter string) (value.Value, error) {
	v, found, err := traverse.Lookup(pillar, key, delimiter)
	if !found && err == nil {
		return nil, fmt.Errorf("the pillar has no key %q", key)
	}
	return v, err
}

type itemArgs struct {
	Keys      []value.String `arg:"*" help:"keys such as a:b:0"`
	Default   *value.Value   `arg:"default" help:"the value of a missing key, in place of an empty string"`
	Delimiter string         `arg:"delimiter" default:":" help:"what separates the steps of a key"`
	envArgs
}

func (fetch Fetch) item(ctx context.Context, call *orchestrate.Call, args itemArgs) (orchestrate.Result, error) {
	pillar, err := fetch.pillar(ctx, call, args.envArgs)
	if err == nil {
		pillar, err = traverse.Pick(pillar, args.Keys, args.Delimiter, args.Default)
	}
	return orchestrate.Return(pillar), err
}

type itemsArgs struct {
	Keys   []value.String `arg:"*" help:"keys such as a:b:0; by default all"`
	Pillar value.Map      `arg:"pillar" help:"data to lay over the pillar"`
	envArgs
}

func (fetch Fetch) selection(ctx context.Context, call *orchestrate.Call, args itemsArgs) (value.Map, error) {
	pillar, err := fetch.pillar(ctx, call, args.envArgs)
	pillar = traverse.Update(pillar, args.Pillar, value.Truth(call.Opts.Get("pillar_merge_lists")))
	if err != nil || len(args.Keys) == 0 {
		return pillar, err
	}
	return traverse.Pick(pillar, args.Keys, "", nil)
}

func (fetch Fetch) items(ctx context.Context, call *orchestrate.Call, args itemsArgs) (orchestrate.Result, error) {
	pillar, err := fetch.selection(ctx, call, args)
	return orchestrate.Return(pillar), err
}

func (fetch Fetch) ls(ctx context.Context, call *orchestrate.Call, args itemsArgs) (orchestrate.Result, error) {
	pillar, err := fetch.selection(ctx, call, args)
	return orchestrate.Return(traverse.Keys(pillar)), err
}

func (fetch Fetch) obfuscate(ctx context.Context, call *orchestrate.Call, args itemsArgs) (orchestrate.Result, error) {
	pillar, err := fetch.selection(ctx, call, args)
	return orchestrate.Return(typesOf(pillar)), err
}

func typesOf(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Map:
		var b value.MapBuilder
		for key, item := range v.All() {
			b.Put(key, typesOf(item))
		}
		return b.Map()
	case value.List:
		items := make([]value.Value, v.Len())
		for i, item := range v.All() {
			items[i] = typesOf(item)
		}
		return value.NewList(items...)
	case value.String:
		return value.Str("<str>")
	case value.Bool:
		return value.Str("<bool>")
	case value.Float:
		return value.Str("<float>")
	case nil:
		return value.Str("<NoneType>")
	}
	return value.Str("<int>")
}

type keysArgs struct {
	Key       value.String `arg:"key,required" help:"the key of a map, such as a:b"`
	Delimiter string       `arg:"delimiter" default:":" help:"what separates the steps of the key"`
}

func keys(_ context.Context, call *orchestrate.Call, args keysArgs) (orchestrate.Result, error) {
	v, err := require(call.Pillar, args.Key, args.Delimiter)
	m, ok := v.(value.Map)
	if err == nil && !ok {
		err = fmt.Errorf("%q holds %s, not a map", args.Key, value.TypeName(v))
	}
	return orchestrate.Return(traverse.Keys(m)), err
}

type rawArgs struct {
	Key *string `arg:"key" help:"a top-level key"`
}

func raw(_ context.Context, call *orchestrate.Call, args rawArgs) (orchestrate.Result, error) {
	switch {
	case args.Key == nil:
		return orchestrate.Return(call.Pillar), nil
	case call.Pillar.Has(*args.Key):
		return orchestrate.Return(call.Pillar.Get(*args.Key)), nil
	}
	return orchestrate.Return(value.Map{}), nil
}

type filterArgs struct {
	Table   value.Map    `arg:"lookup_dict,required" help:"entries by glob"`
	Key     value.String `arg:"pillar,required" help:"the key of the value to match"`
	Merge   value.Value  `arg:"merge" help:"a map to lay over the entry"`
	Default value.Value  `arg:"default" default:"default" help:"the entry to use if none matches"`
	Base    value.Value  `arg:"base" help:"an entry to lay the chosen one over"`
}

func filterBy(_ context.Context, call *orchestrate.Call, args filterArgs) (orchestrate.Result, error) {
	v, err := traverse.Filter{Table: args.Table, Default: args.Default, Base: args.Base, Merge: args.Merge}.By(call.Pillar, args.Key)
	return orchestrate.Return(v), err
}
