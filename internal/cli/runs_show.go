package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func newRunsShow(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show a run: its cause, its pillar and its steps",
		Args:  needsRun(),
	}
	rendered := cmd.Flags().Bool("rendered", false, "also show the runbook as its templates left it")
	graph := cmd.Flags().Bool("mermaid", false, "print only the graph of its steps, in Mermaid")
	cmd.Flags().BoolVar(graph, "graph", false, "the same as --mermaid")
	follow := cmd.Flags().BoolP("follow", "f", false, "show steps as they finish, and exit as the run did")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		run, err := s.master.Run(ctx, args[0])
		if err != nil {
			return s.ifNoRun(err, args[0])
		}
		if *graph {
			return s.say("%s", mermaid(run))
		}
		if s.forPeople() {
			if err := s.printRunInput(ctx, run, *rendered); err != nil {
				return err
			}
		}
		switch {
		case *follow:
			return s.followShown(ctx, run.ID)
		case s.forPeople():
			return s.printRunOutput(run)
		}
		return s.printData(run)
	})
	return cmd
}

func (s *session) followShown(ctx context.Context, id string) error {
	run, err := s.follow(ctx, id)
	if err == nil && !s.forPeople() {
		err = s.printData(run)
	}
	if err != nil {
		return err
	}
	return s.verdict(run)
}

// printRunInput shows what a run is, and what it was given.
func (s *session) printRunInput(ctx context.Context, run api.Run, rendered bool) error {
	if err := s.rows(s.runFields(ctx, run)...); err != nil {
		return err
	}
	var sections [][2]string
	if arguments := run.Request; !isRunbook(run) && arguments.Args.Len()+arguments.Kwargs.Len() > 0 {
		sections = append(sections, [2]string{"Arguments", asYAML(allArguments(arguments))})
	}
	if run.Pillar.Len() > 0 {
		sections = append(sections, [2]string{"Pillar", asYAML(run.Pillar)})
	}
	if minions := minionResults(run.Jobs); minions != "" {
		sections = append(sections, [2]string{"Minions", minions})
	}
	if len(run.Children) > 0 {
		sections = append(sections, [2]string{"Runs that it started", strings.Join(run.Children, "\n")})
	}
	if rendered {
		for _, source := range run.Sources {
			sections = append(sections, [2]string{"Rendered " + source.Name, strings.TrimLeft(source.Text.Text(), "\n")})
		}
	}
	for _, section := range sections {
		if err := s.section(section[0], section[1]); err != nil {
			return err
		}
	}
	return s.rows(nil)
}

// minionResults gives a line to each job, and below it one to each status, with its minions.
func minionResults(jobs []api.Job) string {
	var b strings.Builder
	for _, job := range jobs {
		fmt.Fprintf(&b, "%s (job %s)\n", job.Step, job.JID)
		groups, waiting := map[string][]string{}, map[string]bool{}
		for _, id := range job.Minions {
			waiting[id] = true
		}
		for _, a := range job.Answers {
			label := string(a.Status)
			if a.Reason != "" {
				label += " (" + a.Reason + ")"
			}
			groups[label] = append(groups[label], a.Minion)
			delete(waiting, a.Minion)
		}
		if len(waiting) > 0 {
			groups["no answer"] = slices.Collect(maps.Keys(waiting))
		}
		for _, label := range slices.Sorted(maps.Keys(groups)) {
			fmt.Fprintf(&b, "  %s: %s\n", label, strings.Join(slices.Sorted(slices.Values(groups[label])), ", "))
		}
	}
	return b.String()
}

func allArguments(r api.Request) value.List {
	if r.Kwargs.Len() == 0 {
		return r.Args
	}
	return r.Args.Append(r.Kwargs)
}

func (s *session) runFields(ctx context.Context, run api.Run) [][]output.Cell {
	what := field("Function", run.Name)
	if isRunbook(run) {
		what = field("Runbook", run.Name)
	}
	if run.Test {
		what[1].Text += " (a dry run)"
	}
	state := field("Status", "")
	state[1] = status(run.Status)
	fields := [][]output.Cell{
		field("Run", run.ID), what, state,
		field("Started", localTime(run.Started)), field("Took", took(run.RunSummary)), field("Cause", cause(run.RunSummary)),
	}
	if run.Retries > 0 {
		fields = append(fields, field("Attempt", fmt.Sprint(run.Retries+1)))
	}
	if run.Event == "" {
		return fields
	}
	shown := run.Event
	if event, err := s.master.Event(ctx, run.Event); err == nil { // a run may outlast the record of its event
		shown = fmt.Sprintf("%s (%s)", event.ID, event.Tag)
	}
	return append(fields, field("Event", shown))
}

// printRunOutput shows how far a run has come.
func (s *session) printRunOutput(run api.Run) error {
	if run.Status.Ended() {
		if err := s.printReturn(run); err != nil || len(run.Errors) == 0 || len(run.Steps) == 0 {
			return err // without steps, the errors are the return
		}
		return s.section("Errors", strings.Join(run.Errors, "\n"))
	}
	steps := stepPrinter{session: s, run: run.ID}
	open := output.Table{Headings: []string{"STEP", "FUNCTION", "NOW"}}
	for _, step := range run.Steps {
		if step.Phase != orchestrate.PhaseFinished {
			open.Rows = append(open.Rows, []output.Cell{{Text: step.ID}, {Text: step.Fun}, progress(step)})
		} else if err := steps.print(step); err != nil {
			return err
		}
	}
	if len(open.Rows) == 0 {
		return s.say("The run has no steps yet: its runbook is being rendered.")
	}
	if steps.begun {
		if err := s.rows(nil); err != nil {
			return err
		}
	}
	if err := s.printer().PrintTable(s.stdout, open); err != nil || !slices.ContainsFunc(run.Steps, func(step api.Step) bool { return step.Approval }) {
		return err
	}
	return s.say("\nDecide with:  %s", s.spell("runs", "approve", run.ID))
}

func progress(step api.Step) output.Cell {
	switch step.Phase {
	case orchestrate.PhaseStarted:
		return output.Cell{Text: "running", Color: output.Yellow}
	case orchestrate.PhaseWaiting:
		return output.Cell{Text: "waits: " + step.Awaits, Color: output.Yellow}
	case orchestrate.PhaseReady:
		return output.Cell{Text: "waits for a worker (see max_steps)", Color: output.Yellow}
	}
	return output.Cell{Text: "not started"}
}
