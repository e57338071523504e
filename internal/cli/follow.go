package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// follow returns a run once it has ended. For people it shows the steps as they
// finish and then the result; for other formats it prints nothing.
func (s *session) follow(ctx context.Context, id string) (api.Run, error) {
	steps := stepPrinter{session: s, run: id}
	var watcher client.Watcher
	if s.forPeople() {
		watcher.Step = func(step api.Step) error {
			step.Approval = step.Approval && s.stillAsks(ctx, id, step.ID)
			return steps.print(step)
		}
	}
	run, err := s.watch(ctx, id, watcher)
	switch {
	case err != nil || !s.forPeople():
		return run, err
	case steps.begun:
		return run, steps.summarize()
	}
	return run, s.printReturn(run)
}

// stillAsks reports whether an approval is open. A run is told from its start, so it may have been answered long ago.
func (s *session) stillAsks(ctx context.Context, id, step string) bool {
	run, err := s.master.Run(ctx, id)
	return err != nil || slices.ContainsFunc(run.Steps, func(now api.Step) bool { return now.ID == step && now.Approval })
}

// watch returns a run once it has ended. Ctrl-C leaves it going, and says so.
func (s *session) watch(ctx context.Context, id string, w client.Watcher) (api.Run, error) {
	run, err := s.master.FollowRun(ctx, id, w)
	if err != nil && ctx.Err() != nil {
		s.note("\nnatron: run %s goes on.\n  Follow it:  %s\n  Cancel it:  %s", id, s.spell("runs", "show", id, "--follow"), s.spell("runs", "cancel", id))
		return run, exit(exitInterrupted)
	}
	return run, err
}

// stepPrinter prints the highstate format piece by piece.
type stepPrinter struct {
	*session
	run     string
	begun   bool
	results value.MapBuilder
}

func (p *stepPrinter) print(step api.Step) error {
	if step.Awaits != "" {
		p.note("natron: %s waits: %s", step.ID, step.Awaits)
	}
	if step.Approval {
		p.note("  Approve it:  %s\n  Reject it:   %s", p.spell("runs", "approve", p.run), p.spell("runs", "reject", p.run))
	}
	if step.Result.Len() == 0 {
		return nil
	}
	if !p.begun {
		p.begun = true
		if err := p.printer().PrintHost(p.stdout, p.host); err != nil {
			return err
		}
	}
	p.results.Put(step.Key, step.Result)
	return p.printer().PrintState(p.stdout, step.Key.Text(), step.Result)
}

func (p *stepPrinter) summarize() error {
	return p.printer().PrintSummary(p.stdout, p.host, p.results.Map())
}

// printReturn prints what Salt would have returned for a run that has ended.
func (s *session) printReturn(run api.Run) error {
	if isRunbook(run) {
		return s.print(run.Return.Value, output.Highstate)
	}
	return s.print(run.Return.Value, usualFormat(run.Request.Fun))
}

func isRunbook(run api.Run) bool {
	return saltfmt.IsOrchestration(orchestrate.Request{Kind: run.Request.Kind, Fun: run.Request.Fun})
}

// verdict is nil if all the runs succeeded, and else names those that did not.
func (s *session) verdict(runs ...api.Run) (err error) {
	for _, run := range runs {
		switch run.Status {
		case orchestrate.StatusSucceeded:
			continue
		case orchestrate.StatusCancelled:
			s.note("natron: run %s was cancelled", run.ID)
		default:
			s.note("natron: run %s failed%s\nSee it again with:  %s", run.ID, failedSteps(run), s.spell("runs", "show", run.ID))
		}
		err = exit(exitFailure)
	}
	return err
}

// failedSteps names the first few steps that failed, to end a sentence with.
func failedSteps(run api.Run) string {
	const most = 3
	var ids []string
	for _, step := range run.Steps {
		if value.Equal(step.Result.Get("result"), value.Bool(false)) {
			ids = append(ids, output.Escape(step.ID))
		}
	}
	switch {
	case len(ids) == 0:
		return ""
	case len(ids) > most:
		ids = append(ids[:most], "...")
	}
	return " at " + strings.Join(ids, ", ")
}
