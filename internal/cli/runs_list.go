package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/output"
)

// screenful is how many runs a table has unless --limit says otherwise.
const screenful = 50

func newRunsList(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List runs, the newest first",
		Example: "  natron runs list --status failed --since 1d",
		Args:    atMost(0),
	}
	var filter client.RunFilter
	cmd.Flags().StringVar(&filter.Status, "status", "", "only runs in this `STATUS`: queued, running, waiting, succeeded, failed or cancelled")
	cmd.Flags().StringVar(&filter.Rule, "rule", "", "only runs from the rule with this `NAME`")
	cmd.Flags().StringVar(&filter.Tag, "tag", "", "only runs from an event whose tag matches this `GLOB`")
	declareWindow(cmd, &filter.Window, "list only the newest `N`, or with 0 all (default 50 in a table, else all)")
	_ = cmd.RegisterFlagCompletionFunc("status", choices("queued", "running", "waiting", "succeeded", "failed", "cancelled")) // the flag is there
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, _ []string) error {
		unfiltered := filter == client.RunFilter{}
		capped := s.forPeople() && !cmd.Flags().Changed("limit")
		if capped {
			filter.Limit = screenful + 1
		}
		runs, err := s.master.Runs(ctx, filter)
		switch {
		case err != nil:
			return err
		case !s.forPeople():
			return s.printData(runs)
		case len(runs) == 0 && unfiltered:
			s.note("No runs yet. Start one with:  %s", s.spell("orch", "RUNBOOK"))
			return nil
		case len(runs) == 0:
			s.note("No runs match.")
			return nil
		case capped && len(runs) > screenful:
			runs = runs[:screenful]
			defer s.note("These are the newest %d. For more, use --limit.", screenful)
		}
		return s.printer().PrintTable(s.stdout, runTable(runs))
	})
	return cmd
}

func runTable(runs []api.RunSummary) output.Table {
	table := output.Table{Headings: []string{"ID", "STATUS", "STARTED", "TOOK", "NAME", "CAUSE"}}
	for _, run := range runs {
		table.Rows = append(table.Rows, []output.Cell{
			{Text: run.ID}, status(run.Status), {Text: localTime(run.Started)}, {Text: took(run)}, {Text: run.Name}, {Text: cause(run)},
		})
	}
	return table
}
