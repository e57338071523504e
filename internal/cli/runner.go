package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/callargs"
)

func newRunner(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runner FUNCTION [ARG...] [KEY=VALUE...]",
		Short: "Run a function on the master",
		Long:  "Run a runner function on the master, and print what it returns. Values are read as YAML.",
		Example: `  natron runner event.send app/deployed data='{version: 3}'
  natron runner state.orchestrate runbooks.deploy --async`,
		Args: needs("the function to run, such as state.orchestrate"),
	}
	return a.startsRun(cmd, func(words []string) api.Request {
		args, kwargs := callargs.Parse(words[1:])
		return api.Request{Fun: words[0], Args: args, Kwargs: kwargs}
	})
}

// startsRun completes a command that starts one run and follows it.
func (a *app) startsRun(cmd *cobra.Command, request func(args []string) api.Request) *cobra.Command {
	async := cmd.Flags().Bool("async", false, "print the run's id, and do not wait for it")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		id, err := s.master.Submit(ctx, request(args))
		switch {
		case err != nil:
			return err
		case *async:
			return s.printID(id)
		}
		run, err := s.follow(ctx, id)
		if err != nil {
			return err
		}
		if !s.forPeople() {
			if err := s.printReturn(run); err != nil {
				return err
			}
		}
		return s.verdict(run)
	})
	return cmd
}
