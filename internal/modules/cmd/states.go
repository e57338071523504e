package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type stateArgs struct {
	Name value.String `arg:"name,required" help:"the command; for a script, its source, or any word and its arguments"`
	options
	Stateful      value.Value `arg:"stateful" help:"True if the output says what changed; or [{test_name: the command for test mode}]"`
	IgnoreTimeout bool        `arg:"ignore_timeout" help:"count a time-out as success"`
	Extra         value.Map   `arg:"**" help:"variables for a script's template; otherwise ignored, with a warning"`
}

type scriptStateArgs struct {
	stateArgs
	Source value.String `arg:"source" help:"the script: a salt://, http:// or https:// address, or a path"`
	Args   value.String `arg:"args" help:"its arguments, as in a command"`
	templateVars
}

type watchArgs struct {
	scriptStateArgs
	Sfun string `arg:"sfun,required" help:"the function of the watching step"`
}

func idle[A any](context.Context, *orchestrate.Call, A) (orchestrate.Result, error) {
	return orchestrate.Result{}, nil
}

func (f family) modWatch(ctx context.Context, call *orchestrate.Call, args watchArgs) (orchestrate.Result, error) {
	if strings.HasSuffix(args.Sfun, "script") {
		return f.scriptState(ctx, call, args.scriptStateArgs)
	}
	return f.runState(ctx, call, args.stateArgs)
}

func (f family) runState(ctx context.Context, call *orchestrate.Call, args stateArgs) (orchestrate.Result, error) {
	return args.apply(call, func(name value.String) (outcome, error) {
		return f.runCommand(ctx, call, name, args.options)
	})
}

func (f family) scriptState(ctx context.Context, call *orchestrate.Call, args scriptStateArgs) (orchestrate.Result, error) {
	s := scriptArgs{args.Source, args.Args, args.options, args.templateVars, args.Extra}
	if args.Template.Len() > 0 {
		args.Extra = value.Map{} // the template has a use for them
	}
	return args.apply(call, func(name value.String) (outcome, error) {
		if s.Source.Len() == 0 {
			s.Source = name
		}
		if i := strings.IndexByte(name.Text(), ' '); i >= 0 && s.Args == (value.String{}) {
			s.Args = name.Slice(i+1, name.Len())
		}
		return f.runScript(ctx, call, s)
	})
}

// apply is what the states share: test mode, and reading the outcome.
func (a stateArgs) apply(call *orchestrate.Call, run func(name value.String) (outcome, error)) (orchestrate.Result, error) {
	stateful, testName, err := readStateful(a.Stateful)
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf("stateful: %w", err)
	}
	if call.Test {
		if testName.Len() == 0 {
			return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: a.comment("would have been executed"), Extra: a.warnings()}, nil
		}
		a.Name = testName
	}
	out, err := run(a.Name)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if out.timedOut > 0 && a.IgnoreTimeout {
		out.code = 0
	}
	result := orchestrate.Result{Comment: a.comment(out.ending()), Changes: out.fields(), Extra: a.warnings()}
	if out.code != 0 {
		result.Verdict = orchestrate.Failed
	}
	if stateful && out.timedOut == 0 {
		result = reinterpret(result, out)
	}
	if call.Test && result.Verdict == orchestrate.OK && result.Changes.Len() > 0 {
		result.Verdict = orchestrate.WouldChange
	}
	return result, nil
}

func (a stateArgs) comment(ending string) value.String {
	return value.Concat(value.Str(`Command "`), a.Name, value.Str(`" `+ending))
}

// warnings names the arguments that mean nothing, to Salt either. Old files are
// full of them, such as user for runas, so they are no error.
func (a stateArgs) warnings() value.Map {
	var lines []value.Value
	for k := range a.Extra.All() {
		lines = append(lines, value.MarkedStr(fmt.Sprintf("Argument %s is unknown, and was ignored.", value.JSON(k)), value.Outside))
	}
	if lines == nil {
		return value.Map{}
	}
	return value.NewMap(value.F("warnings", value.NewList(lines...)))
}
