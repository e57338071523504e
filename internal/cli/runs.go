package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/orchestrate"
)

func newRuns(a *app) *cobra.Command {
	cmd := group(&cobra.Command{Use: "runs", Short: "List, show, cancel, retry and approve runs"})
	cmd.AddCommand(newRunsList(a), newRunsShow(a), newRunsCancel(a), newRunsRetry(a),
		newRunsDecide(a, "approve", "is approved", "Let a run that waits for approval go on"),
		newRunsDecide(a, "reject", "is rejected", "Fail the step of a run that waits for approval"))
	return cmd
}

func needsRun() cobra.PositionalArgs {
	return cobra.MatchAll(needs(`the run, by an id from "natron runs list"`), atMost(1))
}

// ifMissing adds, to the error for an unknown id, the command that lists the known ones.
func (a *app) ifMissing(err error, lister ...string) error {
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
		return fmt.Errorf("%w\nFind the id with:  %s", err, a.spell(lister...))
	}
	return err
}

// ifNoRun knows that the id with which a webhook answers is easily taken for its run's.
func (a *app) ifNoRun(err error, id string) error {
	if ids.IsEvent(id) {
		return a.ifMissing(fmt.Errorf("%w; that looks like the id of an event", err), "why", id)
	}
	return a.ifMissing(err, "runs", "list")
}

func status(s orchestrate.Status) output.Cell {
	cell := output.Cell{Text: string(s), Color: output.Yellow}
	switch s {
	case orchestrate.StatusSucceeded:
		cell.Color = output.Green
	case orchestrate.StatusFailed:
		cell.Color = output.Red
	case orchestrate.StatusCancelled:
		cell.Color = output.Magenta
	}
	return cell
}

// took returns how long a run lasted, or has lasted so far.
func took(run api.RunSummary) string {
	elapsed := cmp.Or(run.Ended, time.Now()).Sub(run.Started)
	switch {
	case elapsed < time.Millisecond:
		return "<1ms"
	case elapsed < time.Second:
		return elapsed.Round(time.Millisecond).String()
	case elapsed < time.Minute:
		return elapsed.Round(100 * time.Millisecond).String()
	}
	return elapsed.Round(time.Second).String()
}

func cause(run api.RunSummary) string {
	switch {
	case run.Parent != "":
		return "run " + run.Parent
	case run.Rule != "":
		return "rule " + run.Rule
	}
	return "user " + run.User
}
