package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
)

func newRunsCancel(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "End a run, with its commands on master and minions, and the runs that it started",
		Args:  needsRun(),
		RunE: a.asClient(func(ctx context.Context, s *session, args []string) error {
			run, err := s.master.Cancel(ctx, args[0])
			return s.confirm(args[0], run, err, "is cancelled")
		}),
	}
}

// confirm says what a command has done to a run.
func (s *session) confirm(id string, run api.Run, err error, done string) error {
	switch {
	case err != nil:
		return s.ifNoRun(err, id)
	case !s.forPeople():
		return s.printData(run)
	}
	return s.say("Run %s %s.", run.ID, done)
}

func newRunsRetry(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry ID",
		Short: "Carry on a failed run from its failed steps",
		Long: `Carry on a failed run, under the same id and with the same steps and pillar. Steps that
succeeded do not run again, and a step for minions runs only on those where it failed.`,
		Args: needsRun(),
	}
	async := cmd.Flags().Bool("async", false, "do not wait for it")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		run, err := s.master.Retry(ctx, args[0])
		if err != nil || *async {
			return s.confirm(args[0], run, err, "goes on")
		}
		return s.followShown(ctx, run.ID)
	})
	return cmd
}

// newRunsDecide makes approve or reject.
func newRunsDecide(a *app, verb, done, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " ID [STEP]",
		Short: short,
		Long:  short + ". Name the step if several wait. Who decided, when and why is recorded.",
		Args:  cobra.MatchAll(needs(`the run, by an id from "natron runs list --status waiting"`), atMost(2)),
	}
	var verdict api.Verdict
	cmd.Flags().StringVarP(&verdict.Reason, "reason", "m", "", "say why, in this `TEXT`")
	cmd.Flags().StringVar(&a.actor, "as", "", "decide as this `USER` (default $SUDO_USER, or you)")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		if len(args) > 1 {
			verdict.Step = args[1]
		}
		run, err := s.master.Decide(ctx, args[0], verb, verdict)
		return s.confirm(args[0], run, err, done)
	})
	return cmd
}
