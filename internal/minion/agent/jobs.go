package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

var (
	errKilled  = errors.New("the job was killed")
	errStopped = errors.New("the minion stopped while the job was running")
)

// task is a job that has been claimed and has not returned.
type task struct {
	job    wire.Job // guarded by the agent's mu, as it may yet have to be fetched
	cancel context.CancelCauseFunc
	ended  sync.Once
	// returned is made when the job starts, and closed at its end.
	returned chan struct{}

	scheduled  *wire.Scheduled
	unreported bool // its return is not wanted, so the spool knows nothing of it
}

// take acts on an order without waiting for anything, and reports whether it has.
func (a *Agent) take(order wire.Order) bool {
	switch {
	case order.Job != nil:
		return a.start(&task{job: *order.Job}, false)
	case order.Fetch != "":
		return a.start(&task{job: wire.Job{JID: order.Fetch}}, true)
	case order.Kill != "":
		a.Kill(order.Kill)
	case order.Again:
		nudge(a.roused)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.stopping
}

// start starts a job, unless it is known. One that is not taken must not be
// acknowledged: the master would not send it again, and would call it lost.
func (a *Agent) start(t *task, fetch bool) (taken bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	job := t.job
	if a.stopping || job.JID == "" {
		return false
	}
	if isNew, err := a.claim(t); !isNew {
		if err != nil {
			a.Logger.Error("a job is not taken", "jid", job.JID, "error", err)
		}
		return err == nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	t.cancel, t.returned = cancel, make(chan struct{})
	a.running[job.JID] = t
	a.tasks.Add(1)
	go func() {
		done := make(chan struct{})
		defer cancel(nil)
		defer close(done)
		defer context.AfterFunc(ctx, func() { a.giveUp(ctx, t, done) })()
		a.finish(t, a.run(ctx, t, job, fetch))
	}()
	return true
}

func (a *Agent) claim(t *task) (isNew bool, err error) {
	if t.unreported {
		return true, nil
	}
	return a.spool.Claim(t.job.JID)
}

func (a *Agent) run(ctx context.Context, t *task, job wire.Job, fetch bool) wire.Return {
	jid := job.JID
	if fetch {
		var err error
		if job, err = wire.GetJob.Call(ctx, a.Link.Client(), wire.JobID{JID: jid}); err != nil {
			return failure(fmt.Errorf("the job did not start, as it could not be fetched: %w", err))
		}
		job.JID = jid
		a.mu.Lock()
		t.job = job
		a.mu.Unlock()
	}
	var err error
	if !t.unreported {
		err = a.spool.Begin(jid, job.Fun)
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return failure(fmt.Errorf("the job did not start: %w", err))
	}
	result, err := a.Perform(ctx, job, func(_ context.Context, tag string, data value.Map) error {
		if err := CheckTag(a.ID, tag); err != nil {
			return err
		}
		return a.spool.Event(jid, wire.Event{Tag: tag, Data: data})
	})
	r := returnOf(result, err, context.Cause(ctx))
	r.Stopped = r.Retcode != 0 && errors.Is(context.Cause(ctx), errStopped)
	return r
}

// CheckTag refuses a tag that the master would not take from this minion.
func CheckTag(id, tag string) error { return cmp.Or(eventtag.Check(tag), wire.CheckTag(id, tag)) }

// giveUp returns for a cancelled job that does not end, such as one that is stuck in the kernel.
func (a *Agent) giveUp(ctx context.Context, t *task, done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(a.grace):
		r := failure(fmt.Errorf("%w, and it had not ended %s later", context.Cause(ctx), a.grace))
		r.Lost = r.Value.(value.String).Text()
		a.finish(t, r)
	}
}

// finish queues a job's first return, and drops any later one.
func (a *Agent) finish(t *task, r wire.Return) {
	t.ended.Do(func() {
		defer a.tasks.Done()
		defer close(t.returned)
		a.mu.Lock()
		job := t.job
		delete(a.running, job.JID)
		a.mu.Unlock()
		if r.Fun, r.Scheduled = job.Fun, t.scheduled; !t.unreported {
			a.queue(job.JID, r)
		} else if r.Retcode != 0 {
			a.Logger.Warn("a scheduled job has failed", "fun", job.Fun, "return", fmt.Sprintf("%.1000s", value.JSON(r.Value)))
		}
	})
}

// Running lists the jobs that have not returned, by id.
func (a *Agent) Running() []wire.Job {
	a.mu.Lock()
	defer a.mu.Unlock()
	jobs := make([]wire.Job, 0, len(a.running))
	for _, t := range a.running {
		jobs = append(jobs, t.job)
	}
	slices.SortFunc(jobs, func(a, b wire.Job) int { return cmp.Compare(a.JID, b.JID) })
	return jobs
}

// Kill cancels a job, and reports whether it was running. It still returns.
func (a *Agent) Kill(jid string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.running[jid]
	if t != nil {
		t.cancel(errKilled)
	}
	return t != nil
}

// stopJobs returns when every job has returned or been given up.
func (a *Agent) stopJobs() {
	a.mu.Lock()
	a.stopping = true
	for _, t := range a.running {
		t.cancel(errStopped)
	}
	a.mu.Unlock()
	a.tasks.Wait()
}
