package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
)

func (s *server) submit(w http.ResponseWriter, r *http.Request) error {
	var in Request
	if err := readJSON(w, r, &in); err != nil {
		return err
	}
	request, isJob := orchestrate.Request{Fun: in.Fun, Args: in.Args, Kwargs: in.Kwargs, Job: in.Job}, in.Job.Len() > 0
	if request.Kind = cmp.Or(in.Kind, orchestrate.Runner); isJob {
		request.Kind = cmp.Or(in.Kind, orchestrate.Module)
	}
	switch {
	case isJob != (request.Kind == orchestrate.Module), !isJob && request.Kind != orchestrate.Runner && request.Kind != orchestrate.Wheel:
		return statusf(http.StatusBadRequest, "kind is %q, and must be runner or wheel, or module together with a job", in.Kind)
	case request.Fun == "":
		return statusf(http.StatusBadRequest, "fun must name a function, such as state.orchestrate")
	}
	request, err := s.Access.Authorize(r.Context(), caller(r), request)
	if err != nil {
		return err
	}
	id, err := s.Driver.Submit(r.Context(), request, caller(r).User)
	if err != nil {
		return err
	}
	return reply(w, Created{id, true})
}

func (s *server) listRuns(w http.ResponseWriter, r *http.Request) error {
	p, err := readPage(r)
	if err != nil {
		return err
	}
	status := orchestrate.Status(r.URL.Query().Get("status"))
	if statuses := []string{"queued", "running", "waiting", "succeeded", "failed", "cancelled"}; status != "" && !slices.Contains(statuses, string(status)) {
		return statusf(http.StatusBadRequest, "status is %q, and must be one of %s", status, strings.Join(statuses, ", "))
	}
	found, err := s.visibleRuns(r.Context(), caller(r), history.RunFilter{
		Status: status, Rule: r.URL.Query().Get("rule"), Tag: r.URL.Query().Get("tag"), Since: p.since, Until: p.until, Before: p.before, Limit: p.limit,
	})
	if err != nil {
		return err
	}
	runs := make([]RunSummary, len(found))
	for i, summary := range found {
		runs[i] = summaryOf(summary)
	}
	return reply(w, runs)
}

func (s *server) showRun(w http.ResponseWriter, r *http.Request) error {
	run, err := s.visibleRun(r)
	if err != nil {
		return err
	}
	return reply(w, s.runOf(run))
}

// streamRun tells a run from its start: a "step" each time one begins to wait or
// finishes, a "job" as each begins, an "answer" for each of its minions, and last
// an "end" with the whole run.
func (s *server) streamRun(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.visibleRun(r); err != nil {
		return err
	}
	var out stream
	run, err := s.Driver.History().Follow(r.Context(), r.PathValue("id"), func(run *history.Run, record core.Record) (err error) {
		switch {
		case len(run.Earlier) < run.Retries && out.w == nil: // only the latest attempt is told
		case record.Opened != nil && out.w == nil:
			out, err = openStream(w)
		case record.Sent != nil && record.Sent.Count == 0:
			err = out.send("job", "", jobOf(run, run.Job(record.Sent.JID)))
		case record.Answered != nil:
			err = out.send("answer", "", answerOf(record.Answered.JID, record.Answered.Answer))
		case record.Stepped != nil:
			for _, e := range record.Stepped.Effects {
				if err == nil && (e.Kind == orchestrate.Finished || e.Kind == orchestrate.Waiting) {
					err = out.send("step", "", stepOf(run.Machine, e.Step))
				}
			}
		}
		return err
	})
	if out.w == nil {
		return err
	}
	if err == nil {
		err = out.send("end", "", s.runOf(run))
	}
	return out.end(err)
}

func summaryOf(s history.Summary) RunSummary {
	return RunSummary{s.ID, s.Status, s.Name, s.Rule, s.Event, s.Parent, s.User, s.Start, s.End, s.Retries}
}

func (s *server) runOf(run *history.Run) Run {
	r := run.Opened.Request
	out := Run{RunSummary: summaryOf(run.Summary), Request: Request{r.Kind, r.Fun, r.Args, r.Kwargs, r.Job}, Errors: run.Errors, Steps: []Step{}}
	if run.Status.Ended() {
		out.Return = Any{s.Driver.Outcome(run).Return}
	}
	if run.Machine == nil {
		return out
	}
	context := run.Machine.Context()
	out.Env, out.Test, out.Pillar, out.Opts = context.Env, context.Test, context.Pillar, context.Opts
	for _, source := range run.Machine.Plan().Sources {
		out.Sources = append(out.Sources, Source(source))
	}
	for _, job := range run.Jobs {
		out.Jobs = append(out.Jobs, jobOf(run, job))
	}
	out.Steps, out.Children = graphOf(run.Machine), run.Children
	return out
}

// graphOf returns the steps that are for showing, each with its requisites among them.
func graphOf(run *orchestrate.Run) []Step {
	steps, places := []Step{}, map[int]int{}
	for i, state := range run.Steps() {
		if state.Hidden {
			continue
		}
		step := stepOf(run, i)
		for _, requisite := range run.Plan().Steps[i].Requisites {
			for _, other := range requisite.Steps {
				if place, shown := places[other]; shown {
					step.Requisites = append(step.Requisites, Requisite{requisite.Kind, place})
				}
			}
		}
		places[i], steps = len(steps), append(steps, step)
	}
	return steps
}

func jobOf(run *history.Run, job *history.Job) Job {
	out := Job{JID: job.ID, Step: run.Machine.Plan().Steps[job.Step].ID, Fun: job.Fun, Minions: slices.Concat(job.Minions, job.Missing), Answers: []Answer{}}
	for _, id := range job.Missing {
		out.Answers = append(out.Answers, answerOf(job.ID, runners.Missing(id)))
	}
	for _, a := range job.Answers {
		out.Answers = append(out.Answers, answerOf(job.ID, a))
	}
	return out
}

func answerOf(jid string, a orchestrate.Answer) Answer {
	return Answer{jid, a.Minion, a.Status, Any{saltfmt.Answer(a)}, a.Retcode, a.Reason}
}

func stepOf(run *orchestrate.Run, i int) Step {
	step, state := run.Plan().Steps[i], run.Step(i)
	out := Step{ID: step.ID, Fun: step.Fun, Name: step.Name, Phase: state.Phase, Ran: state.Ran, Parallel: step.Parallel}
	switch {
	case state.Phase == orchestrate.PhaseWaiting:
		out.Awaits, out.Approval = saltfmt.Awaits(state), state.Await.Approval != nil
	case state.Phase == orchestrate.PhaseFinished && step.Kind == orchestrate.State:
		out.Key, out.Result = saltfmt.State(run, i)
	}
	return out
}
