package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Salt's exit codes.
const (
	compileFailure = 1
	stateFailure   = 2
	pillarFailure  = 5
)

// options are the arguments that every state module takes.
type options struct {
	Test       *bool       `arg:"test" help:"only say what would change; False does not lift a dry run that this one is part of"`
	Queue      value.Value `arg:"queue" help:"accepted; state runs on one host always queue"`
	Concurrent bool        `arg:"concurrent" help:"do not wait for other state runs"`
	Pillar     value.Map   `arg:"pillar" help:"pillar to merge over this host's"`
	Saltenv    string      `arg:"saltenv" help:"the environment to read files from"`
	Pillarenv  string      `arg:"pillarenv" help:"the environment to take pillar from"`
	Force      bool        `arg:"force" help:"go on even if pillar failed to render"`
}

// job is the work of a state module, given a call with the context that its options ask for.
type job func(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error)

// running does a job that runs steps.
func (f *family) running(ctx context.Context, call *orchestrate.Call, o options, do job) (orchestrate.Result, error) {
	return f.within(ctx, call, o, true, do)
}

// showing does a job that only reads files.
func (f *family) showing(ctx context.Context, call *orchestrate.Call, o options, do job) (orchestrate.Result, error) {
	return f.within(ctx, call, o, false, do)
}

// within gives the errors of a job as Salt gives a compiler's: as a list that is the return value.
func (f *family) within(ctx context.Context, call *orchestrate.Call, o options, runs bool, do job) (orchestrate.Result, error) {
	ctx, leave, err := f.enter(ctx, runs, o.Concurrent)
	if err != nil {
		return orchestrate.Result{}, err
	}
	defer leave()
	call, err = f.prepare(ctx, call, o)
	if err != nil {
		return failure(pillarFailure, err), nil
	}
	result, err := do(ctx, call)
	if err != nil {
		return failure(compileFailure, err), nil
	}
	return result, nil
}

func failure(retcode int, err error) orchestrate.Result {
	result := orchestrate.Failf("%v", err)
	result.Retcode, result.Value = retcode, value.NewList(messages(err)...)
	return result
}

func messages(err error) (list []value.Value) {
	for _, part := range errs.Parts(err) {
		list = append(list, value.MarkedStr(part.Error(), value.Outside))
	}
	return list
}

// prepare returns a call with the test mode, saltenv and pillar that the options ask for.
func (f *family) prepare(ctx context.Context, parent *orchestrate.Call, o options) (*orchestrate.Call, error) {
	call := &orchestrate.Call{Context: parent.Context, Host: parent.Host, Emit: parent.Emit}
	test := value.Truth(call.Opts.Get("test"))
	if o.Test != nil {
		test = *o.Test
	}
	call.Test = call.Test || test
	call.Opts = call.Opts.With("test", value.Bool(call.Test))
	if o.Saltenv != "" {
		call.Opts = call.Opts.With("saltenv", value.Str(o.Saltenv))
		if value.Truth(call.Opts.Get("pillarenv_from_saltenv")) {
			o.Pillarenv = cmp.Or(o.Pillarenv, o.Saltenv)
		}
	}
	call.Env = cmp.Or(setting(call, "saltenv"), call.Env, "base")
	return call, f.setPillar(ctx, call, o)
}

func (f *family) setPillar(ctx context.Context, call *orchestrate.Call, o options) (err error) {
	if o.Pillarenv != "" && o.Pillarenv != setting(call, "pillarenv") {
		if f.fetch == nil {
			return fmt.Errorf("pillarenv %q: there is no other pillar here", o.Pillarenv)
		}
		if call.Pillar, err = f.fetch(ctx, call, o.Pillarenv); err != nil {
			return fmt.Errorf("pillarenv %q: %w", o.Pillarenv, err)
		}
		call.Opts = call.Opts.With("pillarenv", value.Str(o.Pillarenv))
	}
	if problems, _ := coerce.Texts(call.Pillar.Get("_errors")); len(problems) > 0 && !o.Force {
		errs := []error{errors.New("pillar failed to render")}
		for _, problem := range problems {
			errs = append(errs, errors.New(problem.String()))
		}
		return errors.Join(errs...)
	}
	if o.Pillar.Len() > 0 {
		strategy := cmp.Or(setting(call, "pillar_source_merging_strategy"), "smart")
		call.Pillar, err = traverse.Merge(call.Pillar, o.Pillar, strategy, value.Truth(call.Opts.Get("pillar_merge_lists")))
	}
	return err
}

// setting returns a text setting, or "".
func setting(call *orchestrate.Call, name string) string {
	text, _ := coerce.Text(call.Opts.Get(name))
	return text.Text()
}

// items reads a list, or one string with commas between its items. A comma in
// outside text divides nothing.
func items(v value.Value) value.List {
	if list, isList := v.(value.List); isList || v == nil {
		return list
	}
	text, err := coerce.Text(v)
	if err != nil {
		return value.NewList(v)
	}
	var parts []value.Value
	start := 0
	for i, c := range text.Text() + "," {
		if c != ',' || i < text.Len() && guard.IsOutside(text.Slice(i, i+1)) {
			continue
		}
		piece := text.Text()[start:i]
		if name := strings.TrimSpace(piece); name != "" {
			from := start + strings.Index(piece, name)
			parts = append(parts, text.Slice(from, from+len(name)))
		}
		start = i + 1
	}
	return value.NewList(parts...)
}

// slsNames reads SLS names and globs, as items does.
func slsNames(v value.Value) ([]string, error) {
	texts, err := coerce.Texts(items(v))
	if err != nil {
		return nil, fmt.Errorf("SLS names: %w", err)
	}
	names := make([]string, len(texts))
	for i, text := range texts {
		if names[i], err = guard.Pattern(text, glob.Meta); err != nil {
			return nil, err
		}
	}
	return names, nil
}
