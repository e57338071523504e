package mine

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const setting = "mine_functions"

// definitionsOf returns the definitions by name: those given, or else those of the
// pillar with the settings' over them.
func definitionsOf(call *orchestrate.Call, given value.Value) (value.Map, error) {
	sources := []value.Value{call.Pillar.Get(setting), call.Opts.Get(setting)}
	if value.Truth(given) {
		sources = []value.Value{given}
	}
	var all value.Map
	for _, source := range sources {
		definitions, isMap := source.(value.Map)
		if !isMap && source != nil {
			names, err := coerce.Texts(source)
			if err != nil {
				return value.Map{}, fmt.Errorf("%s is neither a map nor a list of names: %w", setting, err)
			}
			var bare value.MapBuilder
			for _, name := range names {
				bare.Put(name, value.Map{})
			}
			definitions = bare.Map()
		}
		all = traverse.Overlay(all, definitions)
	}
	return all, nil
}

// entry is a call whose result goes into the mine.
type entry struct {
	name   value.String
	fun    string
	args   value.List
	kwargs value.Map
	// allow is empty if every minion may read the result.
	allow value.Map
}

// parse reads a definition: a map of named arguments, a list of bare and named ones, or nothing.
func parse(key, definition value.Value) (entry, error) {
	name, err := coerce.Text(key)
	if err != nil {
		return entry{}, err
	}
	kwargs, _ := definition.(value.Map)
	list, isList := definition.(value.List)
	if isList {
		if list, kwargs, err = callargs.Split(list); err != nil {
			return entry{}, err
		}
	}
	return newEntry(name, list, kwargs)
}

func newEntry(name value.String, args value.List, kwargs value.Map) (e entry, err error) {
	e = entry{name: name, args: args, kwargs: kwargs.Without("mine_function", "allow_tgt", "allow_tgt_type")}
	if target := kwargs.Get("allow_tgt"); target != nil {
		kind := kwargs.Get("allow_tgt_type")
		if !value.Truth(kind) {
			kind = value.Str("glob")
		}
		e.allow = value.NewMap(value.F("tgt", target), value.F("tgt_type", kind))
	}
	fun := name
	if named := kwargs.Get("mine_function"); named != nil {
		if fun, err = coerce.Text(named); err != nil {
			return entry{}, fmt.Errorf("mine_function: %w", err)
		}
	}
	e.fun, err = guard.Function(fun)
	return e, err
}

// arguments lists the bare arguments, and then each named one as a map.
func (e entry) arguments() value.List {
	items := e.args.Items()
	for name, v := range e.kwargs.All() {
		var one value.MapBuilder
		one.Put(name, v)
		items = append(items, one.Map())
	}
	return value.NewList(items...)
}

// addTo makes the call, and adds its result to a change. As in Salt, the output of a
// command that fails is a result too.
func (e entry) addTo(ctx context.Context, call *orchestrate.Call, change *wire.MineChange) error {
	if family, _, _ := strings.Cut(e.fun, "."); family == "mine" && e.fun != "mine.get" {
		return fmt.Errorf("%s cannot supply an entry of the mine", e.fun)
	}
	result, err := call.Invoke(ctx, orchestrate.Module, e.fun, e.args, e.kwargs)
	if err != nil {
		return err
	}
	if result.Verdict == orchestrate.Failed && result.Value == nil {
		return fmt.Errorf("%s: %s", e.fun, result.Comment)
	}
	change.Set = change.Set.With(e.name.Text(), result.Value)
	if e.allow.Len() > 0 {
		change.Allow = change.Allow.With(e.name.Text(), e.allow)
	}
	return nil
}
