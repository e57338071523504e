package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
)

// Submit starts a run, and returns its id once that is on disk.
func (d *Driver) Submit(ctx context.Context, call orchestrate.Request, user string) (string, error) {
	return d.submit(ctx, core.Submitted{Request: call, User: user})
}

func (d *Driver) submit(ctx context.Context, in core.Submitted) (string, error) {
	out, err := d.ask(ctx, request{Partition: d.placeRun(ctx, in.Caller), Submitted: &in})
	return out.Run, err
}

// Complete makes a run on behalf of another's template or step, and returns how it ended.
func (d *Driver) Complete(ctx context.Context, call orchestrate.Request, caller string) (orchestrate.Outcome, error) {
	id, err := d.submit(ctx, core.Submitted{Request: call, Caller: caller})
	if err != nil {
		return orchestrate.Outcome{}, err
	}
	run, err := d.history.Follow(ctx, id, nil)
	if err != nil {
		return orchestrate.Outcome{}, err
	}
	return d.Outcome(run), nil
}

// OpenJobs returns the jobs that some minion has yet to answer, the oldest first.
func (d *Driver) OpenJobs(ctx context.Context) (jobs []core.OpenJob, err error) {
	responses, err := d.askAll(ctx, request{Jobs: true})
	for _, out := range responses {
		jobs = append(jobs, out.Jobs...)
	}
	slices.SortFunc(jobs, func(a, b core.OpenJob) int { return cmp.Compare(a.JID, b.JID) })
	return jobs, err
}

// Conflict is the error for a request that does not fit the state of its run.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// Cancel ends a run, with its steps under way and the runs that it started.
func (d *Driver) Cancel(ctx context.Context, id, reason string) error {
	out, err := d.askAbout(ctx, id, request{Cancelled: &core.Cancelled{Run: id, Reason: reason}})
	if err != nil || out.Acted {
		return err
	}
	if _, err := d.history.Lookup(ctx, id); err != nil {
		return err
	}
	return Conflict("run " + id + " has already ended")
}

// Outcome returns a run's status with what Salt would have returned for it.
func (d *Driver) Outcome(run *history.Run) orchestrate.Outcome {
	return orchestrate.Outcome{Run: run.ID, Status: run.Status, Return: saltfmt.Return(d.config.ID, run.Opened.Request, run.Machine, run.Errors)}
}

// Retry carries on a failed run from its failed steps.
func (d *Driver) Retry(ctx context.Context, id, user string) error {
	out, err := d.ask(ctx, request{Retry: &retry{id, user}})
	if out.Conflict != "" {
		return out.Conflict
	}
	return err
}

func (d *Driver) retry(ctx context.Context, r *retry) error {
	id, user := r.Run, r.User
	d.trimming.RLock()
	defer d.trimming.RUnlock()
	run, err := d.history.Lookup(ctx, id)
	if err != nil {
		return err
	}
	if run.Status != orchestrate.StatusFailed {
		return Conflict(fmt.Sprintf("run %s has the status %s; only a failed one can be retried", id, run.Status))
	}
	in := core.Retried{First: *run.Opened, User: user}
	if run.Event != "" {
		event, err := d.history.Event(ctx, run.Event)
		if err != nil {
			return err
		}
		in.Event = event.Value()
	}
	out, err := d.ask(ctx, request{Partition: d.Layout().OfRun(run.Opened), Retried: &in})
	if err == nil && !out.Acted {
		return Conflict("run " + id + " is being retried already")
	}
	return err
}

func (d *Driver) compile(ctx context.Context, e core.Compile) core.Compiled {
	if e.Request.Retry != "" {
		out := core.Compiled{Planned: core.Planned{Run: e.Run}}
		found, err := d.remainder(ctx, e.Run, &out)
		if err != nil {
			out.Errors = []string{err.Error()}
		}
		if found || err != nil {
			return out
		}
	}
	return d.config.Compile(ctx, e)
}

// remainder gives a retry the plan and the context of the last attempt that had them, if one did.
func (d *Driver) remainder(ctx context.Context, id string, out *core.Compiled) (found bool, err error) {
	run, err := d.history.Lookup(ctx, id)
	if err != nil {
		return false, err
	}
	// History may not have this attempt yet, as compiling does not wait for the commit.
	for _, last := range slices.Backward(append(run.Earlier, run.Machine)) {
		if last != nil {
			c := last.Context()
			out.Base = core.Base{Opts: c.Opts, Grains: c.Grains}
			out.Planned = core.Planned{Run: id, Plan: last.Remainder(), Pillar: c.Pillar, Env: c.Env, Test: c.Test}
			return true, nil
		}
	}
	return false, nil
}

// Decide answers a step that waits for approval.
func (d *Driver) Decide(ctx context.Context, id string, step int, decision orchestrate.Decision) error {
	out, err := d.askAbout(ctx, id, request{Decided: &core.Decided{Run: id, Step: step, Decision: decision}})
	if err == nil && !out.Acted {
		return Conflict("run " + id + " no longer waits for that approval")
	}
	return err
}
