package test

import (
	"context"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type echoArgs struct {
	Text value.Value `arg:"text,required" help:"what to return"`
}

func echo(_ context.Context, _ *orchestrate.Call, args echoArgs) (orchestrate.Result, error) {
	return orchestrate.Return(args.Text), nil
}

type outputterArgs struct {
	Data value.Value `arg:"data,required" help:"what to return"`
}

func outputter(_ context.Context, _ *orchestrate.Call, args outputterArgs) (orchestrate.Result, error) {
	return orchestrate.Return(args.Data), nil
}

type namedArgs struct {
	Kwargs value.Map `arg:"**" help:"any named arguments"`
}

func kwarg(_ context.Context, _ *orchestrate.Call, args namedArgs) (orchestrate.Result, error) {
	return orchestrate.Return(args.Kwargs), nil
}

type anyArgs struct {
	Args value.List `arg:"*" help:"any positional arguments"`
	namedArgs
}

func arguments(args, kwargs value.Value) orchestrate.Result {
	return orchestrate.Return(value.NewMap(value.F("args", args), value.F("kwargs", kwargs)))
}

func arg(_ context.Context, _ *orchestrate.Call, args anyArgs) (orchestrate.Result, error) {
	return arguments(args.Args, args.Kwargs), nil
}

func argRepr(_ context.Context, _ *orchestrate.Call, args anyArgs) (orchestrate.Result, error) {
	list, end := pyfmt.Repr(args.Args), ")"
	if args.Args.Len() == 1 {
		end = ",)"
	}
	tuple := value.Concat(value.Str("("), list.Slice(1, list.Len()-1), value.Str(end))
	return arguments(tuple, pyfmt.Repr(args.Kwargs)), nil
}

func argType(_ context.Context, _ *orchestrate.Call, args anyArgs) (orchestrate.Result, error) {
	positional := args.Args.Items()
	for i, v := range positional {
		positional[i] = class(v)
	}
	var named value.MapBuilder
	for k, v := range args.Kwargs.All() {
		named.Put(k, class(v))
	}
	return arguments(value.NewList(positional...), named.Map()), nil
}

// class spells v's type as Python does.
func class(v value.Value) value.String {
	name := "NoneType"
	switch v.(type) {
	case value.Bool:
		name = "bool"
	case value.Int, value.BigInt:
		name = "int"
	case value.Float:
		name = "float"
	case value.String:
		name = "str"
	case value.List:
		name = "list"
	case value.Map:
		name = "dict"
	}
	return value.Str("<class '" + name + "'>")
}
