package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/output"
)

func newWhy(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "why ID",
		Short: "Show what led to an event, a run or a job, and what came of it",
		Long: `Show the chain from the first cause down to an event, a run or a job, and all that
followed from it. For each rule whose tag matched an event, it says what became of it.`,
		Args: cobra.MatchAll(needs("an event, a run or a job, by its id"), atMost(1)),
		RunE: a.asClient(func(ctx context.Context, s *session, args []string) error {
			root, err := s.master.Why(ctx, args[0])
			switch {
			case err != nil:
				return s.ifMissing(err, "events", "--since", "1h")
			case !s.forPeople():
				return s.printData(root)
			}
			return s.printLink(root, "", "")
		}),
	}
}

// printLink draws a link after a branch, and what is below it after a margin.
func (s *session) printLink(link api.Link, branch, margin string) error {
	what, state, details := describeLink(link)
	row := []output.Cell{{Text: branch + what}, state}
	if link.Asked {
		row = append(row, output.Cell{Text: "<- this one", Color: output.Cyan})
	}
	if err := s.rows(row); err != nil {
		return err
	}
	beside := "   "
	if len(link.Effects) > 0 {
		beside = "│  "
	}
	if details != "" {
		if err := writeLines(s.stdout, margin+beside, strings.TrimRight(details, "\n")); err != nil {
			return err
		}
	}
	for i, effect := range link.Effects {
		branch, below := "├─ ", "│  "
		if i == len(link.Effects)-1 {
			branch, below = "└─ ", "   "
		}
		if err := s.printLink(effect, margin+branch, margin+below); err != nil {
			return err
		}
	}
	return nil
}

func describeLink(link api.Link) (what string, state output.Cell, details string) {
	switch {
	case link.Event != nil:
		e := link.Event
		return "event " + e.ID, output.Cell{Text: fmt.Sprintf("%s, from %s at %s", e.Tag, e.Source, localTime(e.Time))}, ""
	case link.Reaction != nil:
		what = "rule " + link.Reaction.Rule
		if link.Reaction.File != "" {
			what += " (" + link.Reaction.File + ")"
		}
		if link.Reaction.Key != "" {
			what += " [" + link.Reaction.Key + "]"
		}
		return what, outcome(*link.Reaction), link.Reaction.Detail
	case link.Run != nil:
		if what = fmt.Sprintf("run %s of %s", link.Run.ID, link.Run.Name); link.Run.User != "" && link.Run.Parent == "" {
			what += ", by " + link.Run.User
		}
		return what, status(link.Run.Status), strings.Join(link.Details, "\n")
	case link.Job != nil:
		_, minions, _ := strings.Cut(minionResults([]api.Job{*link.Job}), "\n")
		if len(link.Details) > 0 {
			minions += "  " + strings.Join(link.Details, "\n  ") + "\n"
		}
		return fmt.Sprintf("job %s of %s", link.Job.JID, link.Job.Fun), output.Cell{Text: "for step " + link.Job.Step}, minions
	}
	return link.Note, output.Cell{}, ""
}
