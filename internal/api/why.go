package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	// maxLinks bounds the consequences in one answer.
	maxLinks = 500
	// maxFailedStates bounds the details of one job.
	maxFailedStates = 10
)

// Link is one thing in a chain of causes. One of its first five fields is set.
type Link struct {
	Event    *Event      `json:"event,omitempty"`
	Reaction *Reaction   `json:"reaction,omitempty"`
	Run      *RunSummary `json:"run,omitempty"`
	Job      *Job        `json:"job,omitempty"`
	// Note says what is not shown, or why nothing followed.
	Note string `json:"note,omitempty"`
	// Details say why a run failed or what it waits for, or which states of a job failed.
	Details []string `json:"details,omitempty"`
	// Asked marks the one whose id was given.
	Asked   bool   `json:"asked,omitempty"`
	Effects []Link `json:"effects,omitempty"`
}

// why answers with the chain from the first cause down to an event, run or job,
// and with all that followed from that.
func (s *server) why(w http.ResponseWriter, r *http.Request) error {
	t := tracer{server: s, history: s.Driver.History(), asked: r.PathValue("id"), path: map[string]bool{}}
	root, err := t.climb(r.Context())
	if err != nil {
		return err
	}
	link, err := t.describe(r.Context(), root, false)
	if err != nil {
		return err
	}
	return reply(w, link)
}

type tracer struct {
	*server
	history *history.History
	asked   string
	path    map[string]bool // the ids from the root to the one asked about
	links   int
}

// climb notes the causes of the id, and returns the first that history still has.
func (t *tracer) climb(ctx context.Context) (root string, err error) {
	id := t.asked
	if job, err := t.history.Job(ctx, id); err == nil {
		id = job.Run
	}
	for id != "" && !t.path[id] {
		cause, err := t.causeOf(ctx, id)
		if errors.Is(err, history.ErrNotFound) && root != "" {
			break
		}
		if err != nil {
			return "", err
		}
		t.path[id], root, id = true, id, cause
	}
	return root, nil
}

func (t *tracer) causeOf(ctx context.Context, id string) (string, error) {
	if ids.IsEvent(id) {
		event, err := t.history.Event(ctx, id)
		if err != nil {
			return "", err
		}
		return event.Cause.Run, nil
	}
	run, err := t.history.Lookup(ctx, id)
	if err != nil {
		return "", err
	}
	return cmp.Or(run.Parent, run.Event, run.Opened.Cause.Run), nil
}

// describe returns an event or a run. Below the one asked about all is followed, and above it only the way there.
func (t *tracer) describe(ctx context.Context, id string, below bool) (Link, error) {
	t.links++
	describe := t.run
	if ids.IsEvent(id) {
		describe = t.event
	}
	link, err := describe(ctx, id, below || id == t.asked)
	if link.Asked = id == t.asked; errors.Is(err, history.ErrNotFound) {
		return Link{Note: id + " is no longer kept"}, nil
	}
	return link, err
}

func (t *tracer) effects(ctx context.Context, candidates []string, below bool) (links []Link, err error) {
	for i, id := range candidates {
		if !below && !t.path[id] {
			continue
		}
		if below && t.links >= maxLinks {
			return append(links, Link{Note: fmt.Sprintf("and %d more, from %s on", len(candidates)-i, id)}), nil
		}
		link, err := t.describe(ctx, id, below)
		if err != nil {
			return nil, err
		}
		if link.Event == nil || t.path[id] || len(link.Effects) > 0 || !history.IsRoutine(link.Event.Tag) {
			links = append(links, link)
		}
	}
	return links, nil
}

func (t *tracer) event(ctx context.Context, id string, below bool) (Link, error) {
	e, err := t.history.Event(ctx, id)
	if err != nil {
		return Link{}, err
	}
	link := Link{Event: new(eventOf(e.Event))}
	for _, r := range e.Reactions {
		runs, err := t.effects(ctx, r.Runs, below)
		if err != nil {
			return Link{}, err
		}
		link.Effects = append(link.Effects, Link{Reaction: new(Reaction(r)), Effects: runs})
	}
	switch {
	case len(e.Reactions) > 0, history.IsRoutine(e.Tag) && id != t.asked:
	case !e.Decided:
		link.Effects = []Link{{Note: "the rules have not seen it yet"}}
	default:
		link.Effects = []Link{{Note: "no rule's tag matched" + t.nearestTag(e.Tag)}}
	}
	return link, nil
}

func (s *server) nearestTag(tag string) string {
	var tags []string
	for _, rule := range s.Driver.Rules().All() {
		tags = append(tags, rule.Tags...)
	}
	if slices.Contains(tags, tag) {
		return " when it came; one does now"
	}
	return suggest.Hint(tag, tags)
}

func (t *tracer) run(ctx context.Context, id string, below bool) (Link, error) {
	run, err := t.history.Lookup(ctx, id)
	if err != nil {
		return Link{}, err
	}
	link := Link{Run: new(summaryOf(run.Summary)), Details: detailsOf(run)}
	if run.Status == orchestrate.StatusQueued {
		if line, err := t.Driver.Line(ctx, id); err != nil {
			return Link{}, err
		} else if line != nil {
			link.Details = append(link.Details, line.String())
		}
	}
	for _, job := range run.Jobs {
		if below || job.ID == t.asked {
			link.Effects = append(link.Effects, Link{
				Job: new(withoutReturns(jobOf(run, job))), Details: failedStates(job.Answers), Asked: job.ID == t.asked && job.ID != id,
			})
		}
	}
	events, err := t.history.Caused(ctx, run)
	if err != nil {
		return Link{}, err
	}
	next := slices.Clone(run.Children)
	for _, e := range events {
		if below || t.path[e.ID] || run.Job(t.asked) != nil && strings.HasPrefix(e.Tag, "salt/job/"+t.asked+"/") {
			next = append(next, e.ID)
		}
	}
	// What a job's events set off counts as below the job.
	effects, err := t.effects(ctx, next, below || run.Job(t.asked) != nil)
	link.Effects = append(link.Effects, effects...)
	return link, err
}

func withoutReturns(job Job) Job {
	for i := range job.Answers {
		job.Answers[i].Return = Any{}
	}
	return job
}

// failedStates names the states that failed on each minion, but not those that only followed from them.
func failedStates(answers []orchestrate.Answer) (details []string) {
	for _, a := range answers {
		states, isMap := a.Return.(value.Map)
		if !isMap || a.Status != orchestrate.MinionFailed {
			continue
		}
		for _, entry := range states.All() {
			state, _ := entry.(value.Map)
			id, isState := state.Get("__id__").(value.String)
			comment, _ := state.Get("comment").(value.String)
			if !isState || state.Get("result") != value.Bool(false) || strings.HasPrefix(comment.Text(), "One or more requisite failed") {
				continue
			}
			if len(details) == maxFailedStates {
				return append(details, "and more; `natron runs show` has them all")
			}
			details = append(details, strings.TrimSuffix(fmt.Sprintf("state %s failed on %s: %s", brief(id.String()), a.Minion, brief(comment.String())), ": "))
		}
	}
	return details
}

func detailsOf(run *history.Run) []string {
	details := slices.Clone(run.Errors)
	if run.Machine == nil {
		return details
	}
	for i, state := range run.Machine.Steps() {
		id := run.Machine.Plan().Steps[i].ID
		switch first, _, _ := strings.Cut(state.Result.Comment.String(), "\n"); {
		case state.Result.Verdict == orchestrate.Failed && !state.Hidden && first != "":
			details = append(details, fmt.Sprintf("step %s failed: %s", id, first))
		case state.Await != nil:
			details = append(details, fmt.Sprintf("step %s waits for %s", id, stepOf(run.Machine, i).Awaits))
		}
	}
	return details
}
