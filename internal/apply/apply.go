// Package apply runs a plan to its end in this process, without a journal, as a
// minion runs its states.
package apply

import (
	"context"
	"sync"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Run runs a plan with the call's context, host and bus, and returns the run once
// it has ended and nothing of it is still at work. If ctx ends first, the run is
// cancelled.
func Run(ctx context.Context, call *orchestrate.Call, plan *orchestrate.Plan) *orchestrate.Run {
	d := driver{call: call, run: orchestrate.NewRun(call.Context, plan), inputs: make(chan orchestrate.Input)}
	defer d.work.Wait()
	in := orchestrate.Input{Kind: orchestrate.Proceed}
	for {
		// Checked first, as a step that ctx cut short must not set off its onfail.
		if ctx.Err() != nil {
			in = orchestrate.Input{Kind: orchestrate.Cancel, Result: orchestrate.Result{Comment: value.Str("Cancelled: " + context.Cause(ctx).Error())}}
		}
		if d.advance(ctx, in); d.run.Status().Ended() {
			return d.run
		}
		select {
		case in = <-d.inputs:
		case <-ctx.Done():
		}
	}
}

type driver struct {
	call   *orchestrate.Call
	run    *orchestrate.Run
	inputs chan orchestrate.Input
	work   sync.WaitGroup
}

func (d *driver) advance(ctx context.Context, in orchestrate.Input) {
	for _, e := range d.run.Advance(time.Now(), in) {
		switch e.Kind {
		case orchestrate.Ready:
			d.advance(ctx, orchestrate.Input{Kind: orchestrate.Begin, Step: e.Step})
		case orchestrate.Started:
			task := d.run.Task(e.Step)
			d.work.Go(func() { d.perform(ctx, e.Step, task) })
		case orchestrate.Waiting:
			d.work.Go(func() { d.wait(ctx, e.Step, e.Result.Await) })
		}
	}
}

func (d *driver) perform(ctx context.Context, step int, task orchestrate.Task) {
	result := d.call.Host.Perform(ctx, task, d.call.Emit)
	if await := result.Await; await != nil && (await.For <= 0 || len(await.Runs) > 0 || await.Events != nil || await.Approval != nil) {
		result = orchestrate.Failf("%s waits for more than time, which only a step of a runbook on the master can", task.Step.Fun)
	}
	d.send(ctx, orchestrate.Input{Kind: orchestrate.Returned, Step: step, Result: result})
}

func (d *driver) wait(ctx context.Context, step int, await *orchestrate.Await) {
	select {
	case <-time.After(await.For):
		d.send(ctx, orchestrate.Input{Kind: orchestrate.Woken, Step: step, Wake: &orchestrate.Wake{Memo: await.Memo, Expired: true}})
	case <-ctx.Done():
	}
}

func (d *driver) send(ctx context.Context, in orchestrate.Input) {
	select {
	case d.inputs <- in:
	case <-ctx.Done():
	}
}
