package service

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type nameArgs struct {
	Name value.String `arg:"name,required" help:"the service, or another unit with its suffix"`
}

func (a nameArgs) service() value.String { return a.Name }

type named interface{ service() value.String }

type jobArgs struct {
	NoBlock       bool `arg:"no_block" help:"do not wait for systemd to finish"`
	Unmask        bool `arg:"unmask" help:"undo a mask first"`
	UnmaskRuntime bool `arg:"unmask_runtime" help:"undo a runtime mask first"`
}

func (a jobArgs) flags() []string { return host.Flag(a.NoBlock, "--no-block") }

// unmask undoes the masks that the arguments name.
func (a jobArgs) unmask(ctx context.Context, r *host.Report, u unit) error {
	if a.Unmask && u.masked(false) {
		if err := ensureMask(ctx, r, u, false, false); err != nil {
			return err
		}
	}
	if a.UnmaskRuntime && u.masked(true) {
		return ensureMask(ctx, r, u, false, true)
	}
	return nil
}

type runArgs struct {
	nameArgs
	Enable    *bool         `arg:"enable" help:"whether it also starts at boot; by default that is left alone"`
	Sig       string        `arg:"sig" help:"has no effect with systemd, in Salt either"`
	InitDelay time.Duration `arg:"init_delay" help:"how long to wait after starting or stopping it"`
	jobArgs
	Reload      bool `arg:"reload" help:"answer a watch with a reload, not a restart"`
	Force       bool `arg:"force" help:"with reload, restart a service that cannot reload"`
	FullRestart bool `arg:"full_restart" help:"answer a watch with a restart, which with systemd is always a full one"`
}

type watchArgs struct {
	runArgs
	Sfun    string `arg:"sfun,required" help:"the function of the watching step"`
	Runtime bool   `arg:"runtime" help:"an argument of masked and unmasked"`
}

type maskArgs struct {
	nameArgs
	Runtime bool `arg:"runtime" help:"a mask that lasts until the next boot"`
}

func state[A named](f family, apply func(context.Context, *host.Report, unit, A) error) func(context.Context, *orchestrate.Call, A) (orchestrate.Result, error) {
	return func(ctx context.Context, call *orchestrate.Call, args A) (orchestrate.Result, error) {
		r := &host.Report{Dry: call.Test}
		u, err := f.unit(args.service())
		if err != nil {
			return r.Result(err)
		}
		return r.Result(apply(ctx, r, u, args))
	}
}

// absent is for a unit that is needed and missing. In a dry run an earlier step may be about to make it.
func absent(r *host.Report, u unit, done string) error {
	if !r.Dry {
		return fmt.Errorf("the named service %s is not available", u.name)
	}
	r.Would("Service %s is not present; if an earlier step creates it, it would be %s", u.name, done)
	return nil
}

func running(ctx context.Context, r *host.Report, u unit, args runArgs) error {
	if err := args.unmask(ctx, r, u); err != nil {
		return err
	}
	c, err := u.load(ctx, r.Dry)
	switch {
	case err != nil:
		return err
	case !c.exists:
		return absent(r, u, "started")
	case c.running():
		r.Say("The service %s is already running", u.name)
	default:
		err = args.perform(ctx, r, u, "start", "started", true)
	}
	if err != nil || args.Enable == nil {
		return err
	}
	return ensureBoot(ctx, r, c.unit, *args.Enable)
}

func dead(ctx context.Context, r *host.Report, u unit, args runArgs) error {
	c, err := u.load(ctx, r.Dry)
	switch {
	case err != nil:
		return err
	case c.stopped():
		r.Say("The service %s is already dead", u.name)
	default:
		err = args.perform(ctx, r, u, "stop", "stopped", false)
	}
	if err != nil || args.Enable == nil || !c.exists {
		return err
	}
	return ensureBoot(ctx, r, c.unit, *args.Enable)
}

func modWatch(ctx context.Context, r *host.Report, u unit, args watchArgs) error {
	if args.Sfun != "running" && args.Sfun != "dead" {
		return fmt.Errorf("service.%s cannot answer a watch: only running and dead can", args.Sfun)
	}
	c, err := u.load(ctx, r.Dry)
	switch {
	case err != nil:
		return err
	case args.Sfun == "dead" && c.stopped():
		r.Say("Service %s is already stopped", u.name)
		return nil
	case args.Sfun == "dead":
		return args.perform(ctx, r, u, "stop", "stopped", true)
	case !c.running():
		return args.perform(ctx, r, u, "start", "started", true)
	case args.Reload:
		return args.perform(ctx, r, u, either(args.Force, "force-reload", "reload"), "reloaded", true)
	}
	return args.perform(ctx, r, u, "restart", "restarted", true)
}

// perform gives systemd a job, reports it as the change, and checks that its effect lasts through init_delay.
func (a runArgs) perform(ctx context.Context, r *host.Report, u unit, verb, done string, change value.Bool) error {
	if r.Dry {
		r.Change(u.name, change)
		r.Would("Service %s is set to be %s", u.name, done)
		return nil
	}
	if err := u.do(ctx, verb, a.flags()...); err != nil {
		return err
	}
	if err := host.Sleep(ctx, a.InitDelay); err != nil {
		return err
	}
	if !a.NoBlock {
		c, err := u.inspect(ctx)
		if err != nil {
			return err
		}
		if c.running() == (verb == "stop") {
			return fmt.Errorf("service %s was %s, but is now %s", u.name, done, c.activity)
		}
	}
	r.Change(u.name, change)
	r.Say("Service %s was %s", u.name, done)
	return nil
}

func enabled(ctx context.Context, r *host.Report, u unit, args controlArgs) error {
	if err := args.unmask(ctx, r, u); err != nil {
		return err
	}
	c, err := u.load(ctx, r.Dry)
	if err != nil {
		return err
	}
	if !c.exists {
		return absent(r, u, "enabled")
	}
	return ensureBoot(ctx, r, c.unit, true)
}

func disabled(ctx context.Context, r *host.Report, u unit, _ controlArgs) error {
	c, err := u.load(ctx, r.Dry)
	if err != nil {
		return err
	}
	return ensureBoot(ctx, r, c.unit, false)
}

func ensureBoot(ctx context.Context, r *host.Report, u unit, want bool) error {
	done := either(want, "enabled", "disabled")
	word, on, err := u.bootState(ctx)
	switch {
	case err != nil:
		return err
	case on == want:
		r.Say("Service %s is already %s", u.name, done)
		return nil
	case on && word != "enabled" && word != "enabled-runtime":
		r.Say("Service %s is %s, so there is nothing to disable; a mask would keep it from starting", u.name, word)
		return nil
	case r.Dry:
		r.Would("Service %s is set to be %s", u.name, done)
	default:
		if err := u.setBoot(ctx, want, word); err != nil {
			return err
		}
		r.Say("Service %s has been %s", u.name, done)
	}
	r.Change(u.name, value.Bool(true))
	return nil
}

func masking(want bool) func(context.Context, *host.Report, unit, maskArgs) error {
	return func(ctx context.Context, r *host.Report, u unit, args maskArgs) error {
		return ensureMask(ctx, r, u, want, args.Runtime)
	}
}

func ensureMask(ctx context.Context, r *host.Report, u unit, want, runtime bool) error {
	kind := either(runtime, "runtime ", "")
	done := kind + either(want, "masked", "unmasked")
	switch {
	case u.masked(runtime) == want:
		r.Say("Service %s is already %s", u.name, done)
		return nil
	case r.Dry:
		r.Would("Service %s would be %s", u.name, done)
	default:
		if err := u.setMask(ctx, want, runtime); err != nil {
			return err
		}
		r.Say("Service %s was %s", u.name, done)
	}
	r.Change(kind+"masked", host.OldNew(value.Bool(!want), value.Bool(want)))
	return nil
}
