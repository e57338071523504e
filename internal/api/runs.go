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
		Asking: r.URL.Query().Get("approval") != "",
	})
	if err != nil {
		return err
	}
	return reply(w, summariesOf(found))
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
	return RunSummary{s.ID, s.Status, s.Name, s.Rule, s.Event, s.Tag, s.Parent, s.User, s.Start, s.End, s.Retries, len(s.Asking) > 0}
}

func summariesOf(found []history.Summary) []RunSummary {
	runs := make([]RunSummary, len(found))
	for i, summary := range found {
		runs[i] = summaryOf(summary)
	}
	return runs
}

func (s *server) runOf(run *history.Run) Run {
	given := contextOf(run)
	out := Run{
		RunSummary: summaryOf(run.Summary), Errors: run.Errors, Steps: []Step{},
		Request: given.Request, Env: given.Env, Pillar: given.Pillar, Opts: given.Opts, Sources: given.Sources,
	}
	if run.Status.Ended() {
		out.Return = Any{s.Driver.Outcome(run).Return}
	}
	if run.Machine == nil {
		return out
	}
	out.Test, out.Children = run.Machine.Context().Test, run.Children
	for _, job := range run.Jobs {
		out.Jobs = append(out.Jobs, jobOf(run, job))
	}
	shown := shownSteps(run.Machine)
	for _, i := range shown {
		step := stepOf(run.Machine, i)
		step.Requisites = requisitesOf(run.Machine, i, shown)
		out.Steps = append(out.Steps, step)
	}
	return out
}

// shownSteps returns, in order, the places in a plan of the steps that are for showing.
func shownSteps(run *orchestrate.Run) (shown []int) {
	if run == nil {
		return nil
	}
	for i, state := range run.Steps() {
		if !state.Hidden {
			shown = append(shown, i)
		}
	}
	return shown
}

// requisitesOf returns a step's requisites among the steps that are shown before it.
func requisitesOf(run *orchestrate.Run, step int, shown []int) (requisites []Requisite) {
	for _, requisite := range run.Plan().Steps[step].Requisites {
		for _, other := range requisite.Steps {
			if place, found := slices.BinarySearch(shown, other); found && other < step {
				requisites = append(requisites, Requisite{requisite.Kind, place})
			}
		}
	}
	return requisites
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
