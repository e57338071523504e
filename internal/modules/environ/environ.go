// Package environ holds the functions that read natron's own environment variables.
package environ

import (
	"context"
	"os"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "environ." + name, Help: help, ReadOnly: true, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get", "Return an environment variable, or a default."), get),
		orchestrate.Define(about("item", "Return the named variables as a map."), item),
		orchestrate.Define(about("items", "Return all variables as a map."), items),
		orchestrate.Define(about("has_value", "Report whether a variable is set, or has a given value."), hasValue),
	}
}

func lookup(key string, fallback *value.Value) value.Value {
	text, ok := os.LookupEnv(key)
	if !ok && fallback != nil {
		return *fallback
	}
	return value.Str(text)
}

type getArgs struct {
	Key     string       `arg:"key,required" help:"the variable's name"`
	Default *value.Value `arg:"default" help:"what to return if it is not set, in place of an empty string"`
}

func get(_ context.Context, _ *orchestrate.Call, args getArgs) (orchestrate.Result, error) {
	return orchestrate.Return(lookup(args.Key, args.Default)), nil
}

type itemArgs struct {
	Keys    []value.String `arg:"keys,required" help:"a name, or a list of them"`
	Default *value.Value   `arg:"default" help:"the value of one that is not set, in place of an empty string"`
}

func item(_ context.Context, _ *orchestrate.Call, args itemArgs) (orchestrate.Result, error) {
	var variables value.MapBuilder
	for _, key := range args.Keys {
		variables.Put(key, lookup(key.Text(), args.Default))
	}
	return orchestrate.Return(variables.Map()), nil
}

func items(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	var variables value.MapBuilder
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		variables.Set(name, value.Str(text))
	}
	return orchestrate.Return(variables.Map()), nil
}

type hasValueArgs struct {
	Key   string  `arg:"key,required" help:"the variable's name"`
	Value *string `arg:"value" help:"the value that it must have"`
}

func hasValue(_ context.Context, _ *orchestrate.Call, args hasValueArgs) (orchestrate.Result, error) {
	text, ok := os.LookupEnv(args.Key)
	return orchestrate.Return(value.Bool(ok && (args.Value == nil || *args.Value == text))), nil
}
