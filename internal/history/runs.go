package history

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Run is a run as the log has it.
type Run struct {
	Summary
	Opened *core.Opened
	// Machine has the context, the plan and the steps. It is nil until the run is
	// planned. Its context lacks the event, which [History.Event] has.
	Machine *orchestrate.Run
	// Errors say why the run ended without its steps deciding so.
	Errors []string
	Jobs   []*Job

	// Earlier has the machines of the attempts before this one; nil for one that had no plan.
	Earlier []*orchestrate.Run

	read int // how many of Commits have been applied
}

type placedBase struct {
	at   core.Position
	base *core.Base
}

// Lookup returns a run as it stands.
func (h *History) Lookup(ctx context.Context, id string) (*Run, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	run := &Run{}
	return run, h.refresh(ctx, id, run, nil)
}

// Follow returns a run once it has ended. If see is not nil, it is given each of
// the run's records, from the first, just after the run has taken it in.
func (h *History) Follow(ctx context.Context, id string, see func(*Run, core.Record) error) (*Run, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	run := &Run{}
	return run, h.await(ctx, id, func() (bool, error) {
		err := h.refresh(ctx, id, run, see)
		return run.Status.Ended(), err
	})
}

func (h *History) refresh(ctx context.Context, id string, run *Run, see func(*Run, core.Record) error) (err error) {
	if run.Summary, err = h.runs.get(h, id); err != nil {
		return fmt.Errorf("run %w", err)
	}
	for run.ID = id; run.read < len(run.Commits); run.read++ {
		commit, err := h.read(ctx, run.Commits[run.read])
		if err != nil {
			return err
		}
		for _, record := range commit.Records {
			if record.Run() != id {
				continue
			}
			if err = h.apply(ctx, run, record); err == nil && see != nil {
				err = see(run, record)
			}
			if err != nil {
				return err
			}
		}
	}
	if run.Opened == nil {
		return fmt.Errorf("run %w", h.gone(id))
	}
	return nil
}

func (h *History) apply(ctx context.Context, run *Run, r core.Record) error {
	switch {
	case r.Opened != nil:
		if run.Opened != nil {
			run.Earlier = append(run.Earlier, run.Machine)
		}
		run.Opened, run.Machine, run.Errors = r.Opened, nil, nil
	case r.Planned != nil:
		base, err := h.baseAt(ctx, run.Base)
		if err != nil {
			return err
		}
		run.Machine = orchestrate.NewRun(r.Planned.Context(base, value.Map{}), r.Planned.Plan)
	case r.Stepped != nil:
		for _, e := range r.Stepped.Effects {
			run.Machine.Apply(e)
		}
	case r.Sent != nil && run.Job(r.Sent.JID) == nil:
		job := run.Machine.Step(r.Sent.Step).Await.Job
		run.Jobs = append(run.Jobs, &Job{Job: job, ID: r.Sent.JID, Run: run.ID, Step: r.Sent.Step, User: run.User, Start: r.Sent.At})
	case r.Answered != nil:
		job := run.Job(r.Answered.JID)
		job.Answers = append(job.Answers, r.Answered.Answer)
	case r.Closed != nil:
		run.Errors = r.Closed.Errors
	}
	return nil
}

func (h *History) baseAt(ctx context.Context, at core.Position) (*core.Base, error) {
	h.mu.Lock()
	last := h.base
	h.mu.Unlock()
	switch {
	case at.Seq == 0:
		return &core.Base{}, nil
	case at == last.at:
		return last.base, nil
	}
	commit, err := h.read(ctx, at.Seq)
	base := recordAt(commit, at).Base
	if base == nil {
		return &core.Base{}, err // the run is being removed too
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.base = placedBase{at, base}
	return h.base.base, nil
}

// RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Status orchestrate.Status
	// Asking keeps only the runs that wait for approval.
	Asking bool
	Rule   string
	// Tag is a glob for the tag of the run's event.
	Tag string
	// The run started at or after Since, and before Until.
	Since, Until time.Time
	// Before is the id of the last run on the page before.
	Before string
	Limit  int
}

// Runs lists runs, the newest first.
func (h *History) Runs(ctx context.Context, f RunFilter) ([]Summary, error) {
	if err := h.settle(ctx); err != nil {
		return nil, err
	}
	var low string
	if !f.Since.IsZero() {
		low = ids.Clock(f.Since.UnixMicro()).Job()
	}
	q := newQuery(f.Status, f.Rule, f.Tag, f.Since, f.Until)
	if f.Asking {
		q.needles = append(q.needles, []byte(asks))
	}
	var runs []Summary
	err := h.runs.scan(ctx, h, span{low, f.Before}, q, func(id string, s *Summary) bool {
		s.ID = id
		runs = append(runs, *s)
		return len(runs) != f.Limit
	})
	return runs, err
}

// Summaries returns those of the runs that are still kept. It does not wait for the index to catch up.
func (h *History) Summaries(ids []string) (runs []Summary) {
	for _, id := range ids {
		if s, err := h.runs.get(h, id); err == nil {
			s.ID = id
			runs = append(runs, s)
		}
	}
	return runs
}

// settle brings the file up to date, for a scan.
func (h *History) settle(ctx context.Context) error {
	if err := h.CatchUp(ctx); err != nil {
		return err
	}
	return h.flushNow()
}
