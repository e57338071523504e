// Package grains holds the functions and states that read and change grains.
//
// Readers see the grains that their run began with. Changes work on the store,
// so that the states of one run build on each other.
package grains

import (
	"context"
	"slices"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Store keeps a machine's grains.
type Store interface {
	// Update stores what edit makes of the current grains, unless it fails.
	// Updates do not overlap.
	Update(edit func(value.Map) (value.Map, error)) error
}

// Functions returns the family. If store is nil, whatever would change a grain fails.
func Functions(store Store) []orchestrate.Function {
	about := func(name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "grains." + name, Aliases: aliases, Help: help, ReadOnly: true, Idempotent: true}
	}
	readers := []orchestrate.Function{
		orchestrate.Define(about("get", "Return one grain, or a default.", "grains.fetch"), get),
		orchestrate.Define(about("item", "Return the named grains as a map."), item),
		orchestrate.Define(about("items", "Return all grains."), items),
		orchestrate.Define(about("ls", "List the names of the grains."), ls),
		orchestrate.Define(about("has_value", "Report whether a grain exists."), hasValue),
		orchestrate.Define(about("equals", "Report whether a grain, as text, is the given value."), equals),
		orchestrate.Define(about("filter_by", "Pick an entry of a table by the value of a grain."), filterBy),
	}
	e := editor{store}
	return slices.Concat(readers, e.modules(), e.states())
}

type getArgs struct {
	Key       value.String `arg:"key,required" help:"a key such as a:b:0"`
	Default   *value.Value `arg:"default" help:"what to return for a missing grain, in place of an empty string"`
	Delimiter string       `arg:"delimiter" default:":" help:"what separates the steps of the key"`
	Ordered   bool         `arg:"ordered" default:"True" help:"makes no difference: maps always keep their order"`
}

func get(_ context.Context, call *orchestrate.Call, args getArgs) (orchestrate.Result, error) {
	v, err := traverse.Or(call.Grains, args.Key, args.Delimiter, args.Default)
	return orchestrate.Return(v), err
}

type itemsArgs struct {
	Sanitize bool `arg:"sanitize" help:"hide the machine's names and the end of its serial number"`
}

func (args itemsArgs) shown(grains value.Map) value.Map {
	if !args.Sanitize {
		return grains
	}
	standIns := value.NewMap(value.F("fqdn", value.Str("MINION.DOMAINNAME")), value.F("id", value.Str("MINION.DOMAINNAME")),
		value.F("domain", value.Str("DOMAINNAME")), value.F("host", value.Str("MINION")),
		value.F("localhost", value.Str("MINION")), value.F("nodename", value.Str("MINION")))
	if serial, ok := grains.Get("serialnumber").(value.String); ok {
		kept := serial.Len() * 3 / 4
		standIns = standIns.With("serialnumber", value.Concat(serial.Slice(0, kept), value.Str(strings.Repeat("X", serial.Len()-kept))))
	}
	b := grains.Builder()
	for name, standIn := range standIns.All() {
		if _, ok := grains.Lookup(name); ok {
			b.Put(name, standIn)
		}
	}
	return b.Map()
}

func items(_ context.Context, call *orchestrate.Call, args itemsArgs) (orchestrate.Result, error) {
	return orchestrate.Return(args.shown(call.Grains)), nil
}

type itemArgs struct {
	Keys      []value.String `arg:"*" help:"keys such as a:b:0"`
	Default   *value.Value   `arg:"default" help:"the value of a missing grain, in place of an empty string"`
	Delimiter string         `arg:"delimiter" default:":" help:"what separates the steps of a key"`
	itemsArgs
}

func item(_ context.Context, call *orchestrate.Call, args itemArgs) (orchestrate.Result, error) {
	picked, err := traverse.Pick(args.shown(call.Grains), args.Keys, args.Delimiter, args.Default)
	return orchestrate.Return(picked), err
}

func ls(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	names := traverse.Keys(call.Grains).Items()
	slices.SortFunc(names, func(a, b value.Value) int { return strings.Compare(pyfmt.Str(a).Text(), pyfmt.Str(b).Text()) })
	return orchestrate.Return(value.NewList(names...)), nil
}

type keyArgs struct {
	Key value.String `arg:"key,required" help:"a key such as a:b"`
}

func hasValue(_ context.Context, call *orchestrate.Call, args keyArgs) (orchestrate.Result, error) {
	_, found, err := traverse.Lookup(call.Grains, args.Key, "")
	return orchestrate.Return(value.Bool(found)), err
}

type equalsArgs struct {
	keyArgs
	Value value.Value `arg:"value,required" help:"the value to compare with"`
}

func equals(_ context.Context, call *orchestrate.Call, args equalsArgs) (orchestrate.Result, error) {
	v, err := traverse.Or(call.Grains, args.Key, "", nil)
	return orchestrate.Return(value.Bool(pyfmt.Str(v).Text() == pyfmt.Str(args.Value).Text())), err
}

type filterArgs struct {
	Table   value.Map    `arg:"lookup_dict,required" help:"entries by glob"`
	Grain   value.String `arg:"grain" default:"os_family" help:"the grain to match"`
	Merge   value.Value  `arg:"merge" help:"a map to lay over the entry"`
	Default value.Value  `arg:"default" default:"default" help:"the entry to use if none matches"`
	Base    value.Value  `arg:"base" help:"an entry to lay the chosen one over"`
}

func filterBy(_ context.Context, call *orchestrate.Call, args filterArgs) (orchestrate.Result, error) {
	v, err := traverse.Filter{Table: args.Table, Default: args.Default, Base: args.Base, Merge: args.Merge}.By(call.Grains, args.Grain)
	return orchestrate.Return(v), err
}
