package history

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/natron/natron/orchestrate"
)

// Job is a job as the log has it.
type Job struct {
	*orchestrate.Job
	ID, Run string
	Step    int
	User    string
	Start   time.Time
	// Answers are in the order in which they came.
	Answers []orchestrate.Answer
}

// Job returns one of the run's jobs, or nil.
func (r *Run) Job(jid string) *Job {
	if i := slices.IndexFunc(r.Jobs, func(j *Job) bool { return j.ID == jid }); i >= 0 {
		return r.Jobs[i]
	}
	return nil
}

// Job returns a job as it stands.
func (h *History) Job(ctx context.Context, jid string) (*Job, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	entry, err := h.jobs.get(h, jid)
	if err != nil {
		return nil, fmt.Errorf("job %w", err)
	}
	run, err := h.Lookup(ctx, entry.Run)
	if err != nil {
		return nil, err
	}
	if job := run.Job(jid); job != nil {
		return job, nil
	}
	return nil, fmt.Errorf("job %w", h.gone(jid))
}

// LastJobs returns the ids of the latest n jobs, the oldest first.
func (h *History) LastJobs(ctx context.Context, n int) ([]string, error) {
	if err := h.settle(ctx); err != nil {
		return nil, err
	}
	var jids []string
	err := h.jobs.scan(ctx, h, span{}, below(math.MaxUint64), func(jid string, _ *jobEntry) bool {
		jids = append(jids, jid)
		return len(jids) < n
	})
	slices.Reverse(jids)
	return jids, err
}
