package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// job is one command on its way to a process.
type job struct {
	options
	// command is a text, or a list of words.
	command value.Value
	// script, if set, is written to a file first, whose path goes into the command.
	script *script
}

// runCommand renders a command if asked, and runs it.
func (f family) runCommand(ctx context.Context, call *orchestrate.Call, command value.Value, o options) (outcome, error) {
	if o.Template.Len() == 0 {
		return f.run(ctx, job{options: o, command: command})
	}
	text, err := coerce.Text(command)
	if err != nil {
		return outcome{}, fmt.Errorf("the command: %w", err)
	}
	if text, err = o.render(ctx, call, "the command", text); err != nil {
		return outcome{}, err
	}
	if o.Cwd, err = o.render(ctx, call, "cwd", o.Cwd); err != nil {
		return outcome{}, err
	}
	return f.run(ctx, job{options: o, command: text})
}

func (o options) engine() (string, error) {
	return guard.Trusted(o.Template, "would choose the template engine")
}

func (o options) render(ctx context.Context, call *orchestrate.Call, name string, text value.String) (value.String, error) {
	engine, err := o.engine()
	if err = cmp.Or(err, guard.Template(text)); err != nil {
		return value.String{}, err
	}
	// The source of a template has no marks, so its secrets are found again afterwards.
	var secrets guard.Secrets
	secrets.Add(text)
	scope := call.Scope(value.Map{})
	scope.Env = cmp.Or(o.Saltenv, scope.Env)
	rendered, err := call.Host.Renderer.Text(ctx, engine, renderers.Source{Name: name, Text: text.Text()}, scope)
	return secrets.Mark(rendered), secrets.Mask(err)
}

func (f family) run(ctx context.Context, j job) (outcome, error) {
	var secrets guard.Secrets
	secrets.Add(j.command, j.Cwd, j.Env, j.Stdin)
	if j.script != nil {
		secrets.Add(j.script.text)
	}
	ok, err := j.success()
	if err != nil {
		return outcome{}, err
	}
	result, err := f.execute(ctx, j)
	if err != nil {
		return outcome{}, secrets.Mask(err)
	}
	return j.outcome(result, ok, secrets), nil
}

func (f family) execute(ctx context.Context, j job) (result proc.Result, err error) {
	c, err := j.process(ctx)
	if err != nil {
		return result, err
	}
	cleanUp := func() {}
	if j.script != nil {
		path, err := proc.WriteScript(j.Cwd.Text(), j.script.suffix, j.script.text.Text(), c.Account)
		if err != nil {
			return result, err
		}
		cleanUp = func() { _ = os.Remove(path) } // a script may remove itself
		j.command = j.script.insert(path, j.command)
	}
	args, env, err := j.arguments(j.command)
	c.Args, c.Env = args, append(c.Env, env...)
	switch {
	case err != nil:
	case j.Background:
		if result.PID, err = f.runner.Start(c, cleanUp); err == nil {
			return result, nil
		}
	default:
		result, err = f.runner.Run(ctx, c)
	}
	cleanUp()
	return result, err
}

// success is what counts as exit code 0.
type success struct {
	codes          []int
	stdout, stderr []string
}

func (o options) success() (s success, err error) {
	if s.stdout, err = items(o.OKStdout); err != nil {
		return s, fmt.Errorf("success_stdout: %w", err)
	}
	if s.stderr, err = items(o.OKStderr); err != nil {
		return s, fmt.Errorf("success_stderr: %w", err)
	}
	codes, err := items(o.OKCodes)
	s.codes = make([]int, len(codes))
	for i := 0; i < len(codes) && err == nil; i++ {
		s.codes[i], err = coerce.Int(value.Str(codes[i]))
	}
	if err != nil {
		return s, fmt.Errorf("success_retcodes: %w", err)
	}
	return s, nil
}

// items reads a list, or a text with commas.
func items(v value.Value) ([]string, error) {
	if !value.Truth(v) {
		return nil, nil
	}
	text, ok := v.(value.String)
	if !ok {
		return coerce.Strings(v)
	}
	parts := strings.Split(text.Text(), ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return parts, nil
}

func (s success) covers(r proc.Result) bool {
	holds := func(output string, texts []string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(output, text) })
	}
	return slices.Contains(s.codes, r.Code) || holds(r.Stdout, s.stdout) || holds(r.Stderr, s.stderr)
}
