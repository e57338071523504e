package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/local"
	"github.com/natron/natron/internal/minion"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type callFlags struct {
	local.Overrides
	local, grains, passthrough bool
}

func newCall(a *app) *cobra.Command {
	var f callFlags
	cmd := &cobra.Command{
		Use:   "call FUNCTION [ARG...] [KEY=VALUE...]",
		Short: "Run a function on this machine, with or without a master",
		Long: `Run a function on this machine, and print what it returns. Values are read as YAML.
Settings come from DIR/minion. Files and pillar come from its master, under the minion's
own key, whether or not the minion is running. With --local they come from this
machine, and no settings are needed.`,
		Example: `  natron call state.apply web
  natron call --local cmd.run uptime
  natron call --local --file-root . state.apply web test=True`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if f.grains {
				words, f.local = []string{"grains.items"}, true
			}
			if err := needs("the function to run, such as test.ping or state.apply")(cmd, words); err != nil {
				return usageError{err}
			}
			return a.call(cmd.Context(), f, words[0], words[1:])
		},
	}
	set := cmd.Flags()
	set.BoolVar(&f.local, "local", false, "use this machine's files and pillar, and no master")
	set.StringVar(&f.FileRoot, "file-root", "", "the `DIR` of states, in place of file_roots")
	set.StringVar(&f.PillarRoot, "pillar-root", "", "the `DIR` of pillar files, in place of pillar_roots")
	set.StringVar(&f.ID, "id", "", "act as the machine with this `NAME`")
	set.BoolVarP(&f.grains, "grains", "g", false, "print the facts about this machine")
	set.BoolVar(&f.passthrough, "retcode-passthrough", false, "on failure exit with the function's own code, and not with 1")
	return cmd
}

func (a *app) call(ctx context.Context, f callFlags, fun string, words []string) error {
	settings, err := config.LoadMinion(a.dir("minion"))
	if err != nil {
		return err
	}
	result, err := a.invoke(ctx, settings, f, fun, words)
	if err != nil {
		return err
	}
	failed, usual := result.Verdict == orchestrate.Failed, usualFormat(fun)
	if !failed || result.Value != nil {
		if err := a.print(value.NewMap(value.F("local", result.Value)), usual); err != nil {
			return err
		}
	}
	if !failed || ctx.Err() != nil {
		return ctx.Err()
	}
	if result.Value == nil || usual != output.Highstate {
		a.note("natron: %s: %s", fun, cmp.Or(result.Comment.String(), "failed"))
	}
	// A shell sees only the low byte of an exit code.
	if code := result.Retcode & 0xff; f.passthrough && code != 0 {
		return exit(code)
	}
	return exit(exitFailure)
}

func (a *app) invoke(ctx context.Context, settings *config.Minion, f callFlags, fun string, words []string) (orchestrate.Result, error) {
	args, kwargs := callargs.Parse(words)
	logger := a.logger(&settings.Common)
	if f.local || settings.FileClient == "local" {
		if err := f.Apply(settings); err != nil {
			return orchestrate.Result{}, err
		}
		return local.Call(ctx, settings, logger, fun, args, kwargs)
	}
	if f.FileRoot != "" || f.PillarRoot != "" {
		return orchestrate.Result{}, usageError{errors.New("--file-root and --pillar-root need --local, as files otherwise come from the master")}
	}
	result, err := minion.Caller{Settings: settings, ID: f.ID, Patience: a.patience, Logger: logger}.Call(ctx, fun, args, kwargs)
	if errors.Is(err, minion.ErrNotConnected) {
		err = fmt.Errorf("%w\nTo do without a master, add --local", err)
	}
	return result, err
}

// usualFormat is how to print what a module function returns, unless --out says otherwise.
func usualFormat(fun string) output.Format {
	switch fun {
	case "state.apply", "state.test", "state.sls", "state.sls_id", "state.highstate", "state.top", "state.single", "state.high":
		return output.Highstate
	}
	return output.Nested
}
