// Package config holds the functions that look for an option in the settings,
// then the grains, then the pillar.
package config

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "config." + name, Help: help, ReadOnly: true, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get", "Return a nested value from the settings, the grains or the pillar: the first that has it."), get),
		orchestrate.Define(about("option", "Return a top-level value from the settings, the grains or the pillar: the first that has it."), option),
		orchestrate.Define(about("merge", "Return a top-level value from the settings and the pillar, with their maps or lists joined."), merge),
	}
}

type omit struct{ opts, grains, pillar, master bool }

// sources lists the places to look in, the strongest first.
func (o omit) sources(call *orchestrate.Call) []value.Map {
	master, _ := call.Pillar.Get("master").(value.Map)
	sources := []value.Map{call.Opts, call.Grains, call.Pillar, master}
	for i, omitted := range []bool{o.opts, o.grains, o.pillar, o.master} {
		if omitted {
			sources[i] = value.Map{}
		}
	}
	return sources
}

type getArgs struct {
	Key        value.String `arg:"key,required" help:"a key such as a:b:0"`
	Default    *value.Value `arg:"default" help:"what to return for a missing key, in place of an empty string"`
	Delimiter  string       `arg:"delimiter" default:":" help:"what separates the steps of the key"`
	Merge      string       `arg:"merge" help:"recurse or overwrite, to merge all the sources first"`
	OmitOpts   bool         `arg:"omit_opts" help:"leave out the settings"`
	OmitPillar bool         `arg:"omit_pillar" help:"leave out the pillar"`
	OmitMaster bool         `arg:"omit_master" help:"leave out the pillar's key master"`
	OmitGrains bool         `arg:"omit_grains" help:"leave out the grains"`
}

func get(_ context.Context, call *orchestrate.Call, args getArgs) (orchestrate.Result, error) {
	sources := omit{args.OmitOpts, args.OmitGrains, args.OmitPillar, args.OmitMaster}.sources(call)
	var data value.Map
	for _, source := range slices.Backward(sources) {
		switch _, found := traverse.Get(source, args.Key.Text(), args.Delimiter); {
		case args.Merge == "overwrite":
			data = traverse.Overlay(data, source)
		case args.Merge != "" && args.Merge != "False":
			data = traverse.Update(data, source, value.Truth(call.Opts.Get("pillar_merge_lists")))
		case found:
			data = source
		}
	}
	v, err := traverse.Or(data, args.Key, args.Delimiter, args.Default)
	if text, ok := v.(value.String); ok && strings.HasPrefix(text.Text(), "sdb://") {
		return orchestrate.Result{}, fmt.Errorf("%q holds an sdb:// reference, which natron cannot resolve", args.Key)
	}
	return orchestrate.Return(v), err
}

type optionArgs struct {
	Name       value.String `arg:"value,required" help:"the name of the option"`
	Default    value.Value  `arg:"default" help:"what to return for a missing option, in place of an empty string"`
	OmitOpts   bool         `arg:"omit_opts" help:"leave out the settings"`
	OmitGrains bool         `arg:"omit_grains" help:"leave out the grains"`
	OmitPillar bool         `arg:"omit_pillar" help:"leave out the pillar"`
	OmitMaster bool         `arg:"omit_master" help:"leave out the pillar's key master"`
	OmitAll    bool         `arg:"omit_all" help:"leave out all four"`
	Wildcard   bool         `arg:"wildcard" help:"take the name as a glob, and return a map of all that match"`
}

func option(_ context.Context, call *orchestrate.Call, args optionArgs) (orchestrate.Result, error) {
	var sources []value.Map
	if !args.OmitAll {
		sources = omit{args.OmitOpts, args.OmitGrains, args.OmitPillar, args.OmitMaster}.sources(call)
	}
	if args.Wildcard {
		matches, err := matching(sources, args.Name)
		if matches.Len() == 0 && args.Default != nil {
			return orchestrate.Return(args.Default), err
		}
		return orchestrate.Return(matches), err
	}
	for _, source := range sources {
		if v, ok := source.Lookup(args.Name); ok {
			return orchestrate.Return(v), nil
		}
	}
	if args.Default == nil {
		return orchestrate.Return(value.Str("")), nil
	}
	return orchestrate.Return(args.Default), nil
}

type mergeArgs struct {
	Name       value.String `arg:"value,required" help:"the name of the option"`
	Default    *value.Value `arg:"default" help:"what to return for a missing option, in place of an empty string"`
	OmitOpts   bool         `arg:"omit_opts" help:"leave out the settings"`
	OmitMaster bool         `arg:"omit_master" help:"leave out the pillar's key master"`
	OmitPillar bool         `arg:"omit_pillar" help:"leave out the pillar"`
}

func merge(_ context.Context, call *orchestrate.Call, args mergeArgs) (orchestrate.Result, error) {
	sources := omit{args.OmitOpts, true, args.OmitPillar, args.OmitMaster}.sources(call)
	slices.Reverse(sources[2:]) // here Salt ranks the master's settings above the pillar
	var merged value.Value
	for _, source := range sources {
		v, _ := source.Lookup(args.Name)
		merged = join(merged, v)
	}
	switch {
	case merged != nil:
		return orchestrate.Return(merged), nil
	case args.Default != nil:
		return orchestrate.Return(*args.Default), nil
	}
	return orchestrate.Return(value.Str("")), nil
}

// join adds weak to strong if both are maps or both are lists.
func join(strong, weak value.Value) value.Value {
	switch strong := strong.(type) {
	case nil:
		return weak
	case value.Map:
		if weak, ok := weak.(value.Map); ok {
			return traverse.Overlay(weak, strong)
		}
	case value.List:
		if weak, ok := weak.(value.List); ok {
			return strong.Append(weak.Items()...)
		}
	}
	return strong
}

func matching(sources []value.Map, name value.String) (value.Map, error) {
	text, err := guard.Pattern(name, glob.Meta)
	if err != nil {
		return value.Map{}, err
	}
	pattern := glob.Compile(text)
	var matches value.MapBuilder
	for _, source := range slices.Backward(sources) {
		for key, v := range source.All() {
			if name, ok := key.(value.String); ok && pattern.Match(name.Text()) {
				matches.Put(key, v)
			}
		}
	}
	return matches.Map(), nil
}
