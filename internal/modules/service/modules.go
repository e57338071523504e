package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type controlArgs struct {
	nameArgs
	jobArgs
}

// unitFunc is a module that works on one unit.
type unitFunc[A named] func(context.Context, unit, A) (value.Value, error)

func module[A named](f family, run unitFunc[A]) func(context.Context, *orchestrate.Call, A) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, args A) (orchestrate.Result, error) {
		u, err := f.unit(args.service())
		if err != nil {
			return orchestrate.Result{}, err
		}
		return host.Return(run(ctx, u, args))
	}
}

// prepare readies a unit for a change.
func (a controlArgs) prepare(ctx context.Context, u unit) (unit, error) {
	if err := a.unmask(ctx, &host.Report{}, u); err != nil {
		return u, err
	}
	c, err := u.load(ctx, false)
	return c.unit, err
}

func control(verb string) unitFunc[controlArgs] {
	return func(ctx context.Context, u unit, args controlArgs) (value.Value, error) {
		u, err := args.prepare(ctx, u)
		if err != nil {
			return nil, err
		}
		return value.Bool(true), u.do(ctx, verb, args.flags()...)
	}
}

func boot(on bool) unitFunc[controlArgs] {
	return func(ctx context.Context, u unit, args controlArgs) (value.Value, error) {
		u, err := args.prepare(ctx, u)
		if err != nil {
			return nil, err
		}
		word, _, err := u.bootState(ctx)
		if err != nil {
			return nil, err
		}
		return value.Bool(true), u.setBoot(ctx, on, word)
	}
}

func mask(on bool) unitFunc[maskArgs] {
	return func(ctx context.Context, u unit, args maskArgs) (value.Value, error) {
		return value.Bool(true), u.setMask(ctx, on, args.Runtime)
	}
}

func isMasked(_ context.Context, u unit, args maskArgs) (value.Value, error) {
	return value.Bool(u.masked(args.Runtime)), nil
}

func isEnabled(want bool) unitFunc[nameArgs] {
	return func(ctx context.Context, u unit, _ nameArgs) (value.Value, error) {
		_, on, err := u.bootState(ctx)
		return value.Bool(on == want), err
	}
}

func isAvailable(want bool) unitFunc[nameArgs] {
	return func(ctx context.Context, u unit, _ nameArgs) (value.Value, error) {
		c, err := u.inspect(ctx)
		return value.Bool(c.exists == want), err
	}
}

func (f family) daemonReload(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	_, err := f.systemctl(ctx, "daemon-reload")
	return host.Done(err)
}

type statusArgs struct {
	nameArgs
	Sig string `arg:"sig" help:"has no effect with systemd, in Salt either"`
}

func (f family) status(ctx context.Context, _ *orchestrate.Call, args statusArgs) (orchestrate.Result, error) {
	pattern, err := guard.Pattern(args.Name, "*?[")
	if err != nil {
		return orchestrate.Result{}, err
	}
	if glob.HasMeta(pattern) {
		return host.Return(f.statuses(ctx, pattern))
	}
	u, err := f.unit(args.Name)
	if err != nil {
		return orchestrate.Result{}, err
	}
	c, err := u.inspect(ctx)
	return host.Return(value.Bool(c.running()), err)
}

func (f family) statuses(ctx context.Context, pattern string) (value.Map, error) {
	all, err := f.list(ctx, "list-unit-files")
	if err != nil {
		return value.Map{}, err
	}
	active, err := f.list(ctx, "list-units", "--state=active,reloading")
	var statuses value.MapBuilder
	for _, name := range slices.Concat(all, active) {
		if glob.Match(pattern, name) {
			statuses.Put(host.Text(name), value.Bool(slices.Contains(active, name)))
		}
	}
	return statuses.Map(), err
}

func (f family) listing(command ...string) func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
		names, err := f.list(ctx, command...)
		return host.Return(host.Texts(names), err)
	}
}

// list returns the units that a command lists, services without their suffix.
func (f family) list(ctx context.Context, command ...string) ([]string, error) {
	out, err := f.systemctl(ctx, slices.Concat(command, []string{"--full", "--plain", "--no-legend"})...)
	if exit, ok := errors.AsType[*host.ExitError](err); ok && exit.Output == "" {
		return nil, nil // list-unit-files fails silently if nothing matches
	}
	var names []string
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) > 0 {
			names = append(names, strings.TrimSuffix(fields[0], ".service"))
		}
	}
	slices.Sort(names)
	return names, err
}

func show(ctx context.Context, u unit, _ nameArgs) (value.Value, error) {
	out, err := u.ask(ctx, "show")
	var properties value.MapBuilder
	for line := range strings.Lines(out) {
		if key, text, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ok {
			properties.Put(host.Text(key), property(key, text))
		}
	}
	return properties.Map(), err
}

// property gives a command, such as "{ path=/bin/x ; argv[]=/bin/x -v }", as a map.
func property(key, text string) value.Value {
	if key == "Before" || key == "After" || key == "Wants" {
		return host.Texts(strings.Fields(text))
	}
	inner, ok := strings.CutPrefix(text, "{")
	if !ok {
		return host.Text(text)
	}
	var parts value.MapBuilder
	for part := range strings.SplitSeq(strings.TrimSuffix(inner, "}"), " ; ") {
		name, text, _ := strings.Cut(strings.TrimSpace(part), "=")
		parts.Put(host.Text(name), host.Text(text))
	}
	return parts.Map()
}
