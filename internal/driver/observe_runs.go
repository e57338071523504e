package driver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
)

// observedRun keeps no plan, so that a run that waits stays small.
type observedRun struct {
	Run
	steps   []observedStep
	failure string
}

type observedStep struct {
	id, fun string
	start   time.Time
	job     *observedJob
}

type observedJob struct {
	id, fun string
	unsent  []string
	sent    map[string]time.Time
}

func (o *observer) open(ctx context.Context, opened *core.Opened) *observedRun {
	r := &observedRun{Run: Run{
		ID: opened.Run, Name: saltfmt.Describe(opened.Request), Start: opened.At, Retried: opened.Request.Retry != "",
		Cause: opened.Cause, Rule: opened.Rule, User: opened.User, Match: opened.Match,
	}}
	if opened.Parent != nil {
		r.Parent, r.Step = &o.find(ctx, opened.Parent.Run).Run, opened.Parent.Step
	}
	o.runs[r.ID] = r
	return r
}

// find returns an open run. One that retention has removed already has just its id.
func (o *observer) find(ctx context.Context, id string) *observedRun {
	if r := o.runs[id]; r != nil {
		return r
	}
	past, err := o.driver.history.Lookup(ctx, id)
	if err != nil {
		return o.open(ctx, &core.Opened{Run: id, At: time.Now()})
	}
	r := o.open(ctx, past.Opened)
	if past.Machine == nil {
		return r
	}
	r.plan(past.Machine.Plan())
	for i, state := range past.Machine.Steps() {
		if state.Ran {
			r.steps[i].start = state.Start
		}
		if !state.Hidden && state.Result.Verdict == orchestrate.Failed {
			r.fail(i)
		}
	}
	for _, job := range past.Jobs {
		if job.Step < len(r.steps) {
			r.steps[job.Step].job = &observedJob{id: job.ID, fun: job.Fun}
		}
	}
	return r
}

func (r *observedRun) plan(plan *orchestrate.Plan) {
	r.steps = make([]observedStep, len(plan.Steps))
	for i := range plan.Steps {
		// Without the copies, they would keep the whole rendered file in memory.
		r.steps[i].id, r.steps[i].fun = strings.Clone(plan.Steps[i].ID), strings.Clone(plan.Steps[i].Fun)
	}
}

func (r *observedRun) fail(step int) {
	if r.failure == "" {
		r.failure = fmt.Sprintf("the step %s failed", cmp.Or(r.steps[step].id, r.steps[step].fun))
	}
}

func (o *observer) advance(ctx context.Context, record core.Record) {
	switch r := o.find(ctx, record.Run()); {
	case record.Planned != nil:
		r.plan(record.Planned.Plan)
	case record.Stepped != nil:
		for _, e := range record.Stepped.Effects {
			if e.Step < len(r.steps) {
				o.step(r, e)
			}
		}
	case record.Sent != nil && record.Sent.Step < len(r.steps):
		r.steps[record.Sent.Step].job.send(record.Sent)
	case record.Answered != nil:
		o.answered(r, record.Answered)
	case record.Closed != nil:
		c := record.Closed
		ended := RunEnded{Run: &r.Run, End: c.At, Status: c.Status}
		if len(c.Errors) > 0 {
			ended.Why = c.Errors[0]
		} else if c.Status == orchestrate.StatusFailed {
			ended.Why = r.failure
		}
		delete(o.runs, c.Run)
		o.driver.tell(ended)
	}
}

func (o *observer) step(r *observedRun, e orchestrate.Effect) {
	switch s := &r.steps[e.Step]; {
	case e.Kind == orchestrate.Started && s.start.IsZero():
		s.start = e.At
	case e.Kind == orchestrate.Waiting && e.Result.Await.Job != nil:
		job := e.Result.Await.Job
		s.job = &observedJob{fun: job.Fun, unsent: job.Minions, sent: map[string]time.Time{}}
	case e.Kind == orchestrate.Finished:
		if s.job = nil; e.Result.Verdict == orchestrate.Failed {
			r.fail(e.Step)
		}
		if !s.start.IsZero() {
			o.driver.tell(StepEnded{&r.Run, e.Step, s.id, s.fun, s.start, e.At, e.Result})
		}
	}
}

func (j *observedJob) send(s *core.Sent) {
	if j == nil {
		return
	}
	n := min(s.Count, len(j.unsent))
	for _, minion := range j.unsent[:n] {
		j.sent[minion] = s.At
	}
	j.id, j.unsent = s.JID, j.unsent[n:]
}

func (o *observer) answered(r *observedRun, a *core.Answered) {
	fact := MinionAnswered{Run: &r.Run, JID: a.JID, Sent: a.At, End: a.At, Answer: &a.Answer}
	for i := range r.steps {
		if s := &r.steps[i]; s.job != nil && s.job.id == a.JID {
			// After a restart, the step's start stands in for when the job was sent.
			fact.Step, fact.Fun, fact.Sent = i, s.job.fun, cmp.Or(s.job.sent[a.Answer.Minion], s.start, a.At)
			break
		}
	}
	o.driver.tell(fact)
}
