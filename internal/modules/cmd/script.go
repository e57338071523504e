package cmd

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/shell"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// script is a program that has to be written to a file to be run.
type script struct {
	text   value.String
	suffix string
}

// insert puts the script's path before a text of arguments, or after the
// interpreter in a list of words.
func (script) insert(path string, command value.Value) value.Value {
	if words, ok := command.(value.List); ok {
		return value.NewList(slices.Insert(words.Items(), 1, value.Value(value.Str(path)))...)
	}
	args, _ := command.(value.String)
	return value.Concat(value.Str(shell.Quote(path)+" "), args)
}

type templateVars struct {
	Defaults value.Map `arg:"defaults" help:"variables for the template"`
	Context  value.Map `arg:"context" help:"variables for the template, over the defaults"`
}

type scriptArgs struct {
	Source value.String `arg:"source,required" help:"the script: a salt://, http:// or https:// address, or a path"`
	Args   value.String `arg:"args" help:"its arguments, as in a command"`
	options
	templateVars
	Extra value.Map `arg:"**" help:"more variables for the template"`
}

func (f family) script(v view) func(context.Context, *orchestrate.Call, scriptArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, call *orchestrate.Call, args scriptArgs) (orchestrate.Result, error) {
		out, err := f.runScript(ctx, call, args)
		if err != nil {
			return orchestrate.Result{}, err
		}
		return args.answer(out, v)
	}
}

func (f family) runScript(ctx context.Context, call *orchestrate.Call, args scriptArgs) (outcome, error) {
	ref, err := source.Parse(args.Source, cmp.Or(args.Saltenv, call.Env))
	if err != nil {
		return outcome{}, err
	}
	text, err := f.fetch(ctx, call, ref, args)
	if err != nil {
		return outcome{}, err
	}
	name, _, _ := strings.Cut(ref.Name, "?")
	return f.run(ctx, job{args.options, args.Args, &script{runnable(text), path.Ext(name)}})
}

func (f family) fetch(ctx context.Context, call *orchestrate.Call, ref source.Ref, args scriptArgs) (value.String, error) {
	if ref.Kind == source.OnWeb && guard.IsOutside(args.Source) {
		return value.String{}, guard.Refuse(args.Source, "would choose the script to download")
	}
	// A script is a command like any other.
	if _, err := shell.Args([]value.String{args.Source}); err != nil {
		return value.String{}, err
	}
	engine, err := args.engine()
	if err != nil {
		return value.String{}, err
	}
	if engine == "" {
		return f.scripts.Text(ctx, ref)
	}
	vars := traverse.Overlay(args.Extra, traverse.Overlay(args.Defaults, args.Context))
	return f.scripts.Render(ctx, call, ref, source.Digest{}, engine, vars)
}

// runnable undoes what an editor on Windows does to a script, as the system
// would not find its interpreter.
func runnable(text value.String) value.String {
	const bom = "\ufeff"
	if strings.HasPrefix(text.Text(), bom) {
		text = text.Slice(len(bom), text.Len())
	}
	if first, _, _ := strings.Cut(text.Text(), "\n"); !strings.HasSuffix(first, "\r") || strings.Contains(text.Text(), "\x00") {
		return text
	}
	var b value.StringBuilder
	for stretch, m := range text.Stretches() {
		b.AddText(strings.ReplaceAll(stretch, "\r\n", "\n"), m)
	}
	return b.Build()
}

type codeArgs struct {
	Lang value.String `arg:"lang,required" help:"the interpreter, such as python3"`
	Code value.String `arg:"code,required" help:"the code"`
	place
	Args value.Value `arg:"args" help:"an argument for the code, or a list of them"`
	settings
}

func (f family) code(v view) func(context.Context, *orchestrate.Call, codeArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, args codeArgs) (orchestrate.Result, error) {
		if _, err := guard.Trusted(args.Code, "would be run as code"); err != nil {
			return orchestrate.Result{}, err
		}
		words := value.NewList(args.Lang).Append(callargs.List(args.Args).Items()...)
		out, err := f.run(ctx, job{options{args.place, args.settings}, words, &script{text: args.Code}})
		if err != nil {
			return orchestrate.Result{}, err
		}
		return args.answer(out, v)
	}
}
