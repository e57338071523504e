package driver

import (
	"context"
	"sync"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/orchestrate"
)

// rendersPerFile bounds how often one reaction file or runbook is being rendered
// at once. Each has its own allowance, so a slow one holds up no other.
const rendersPerFile = 32

// workers carries out effects, and hands the loop their results.
type workers struct {
	driver  *Driver
	lease   lease
	results chan<- core.Input
	ctx     context.Context
	crew    crew

	mu         sync.Mutex
	lanes      map[string]*lane
	performing map[core.Abort]performance
	looks      []core.LookBack
	lookers    int
}

type performance struct {
	began  time.Time
	cancel context.CancelFunc
}

// lane is the renders of one file.
type lane struct {
	running int
	queue   []func() core.Input
}

func newWorkers(d *Driver, lease lease, results chan<- core.Input) *workers {
	return &workers{driver: d, lease: lease, results: results, lanes: map[string]*lane{}, performing: map[core.Abort]performance{}}
}

// start returns a function that cancels all work and waits a while for it. The
// results of cancelled work are dropped, and effects that come later are ignored.
func (w *workers) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	w.ctx = ctx
	return sync.OnceFunc(func() {
		cancel()
		ended := make(chan struct{})
		go func() { w.crew.Wait(); close(ended) }()
		select {
		case <-ended:
		case <-time.After(cancelTime):
			w.driver.config.Logger.Warn("stopping without a step that ignores its cancellation")
		}
	})
}

// allowed waits until the lease is good, and reports whether an effect may go ahead.
func (w *workers) allowed() bool { return w.lease.Await(w.ctx) == nil && w.ctx.Err() == nil }

func (w *workers) do(effect core.Effect) {
	if !w.allowed() {
		return
	}
	switch e := effect.(type) {
	case core.Render:
		w.inLane(e.Match.Files[0], func() core.Input { return w.driver.config.Render(w.ctx, e) })
	case core.Compile:
		w.inLane(saltfmt.Describe(e.Request), func() core.Input { return w.driver.compile(w.ctx, e) })
	case core.Perform:
		w.perform(e)
	case core.Abort:
		w.release(e)
	case core.LookBack:
		w.lookBack(e)
	case core.Dispatch:
		w.dispatch(e)
	case core.Recall:
		if fleet := w.driver.fleet; fleet != nil {
			fleet.Recall(e)
		}
	}
}

func (w *workers) report(in core.Input) {
	if w.ctx.Err() != nil {
		return
	}
	select {
	case w.results <- in:
	case <-w.ctx.Done():
	}
}

func (w *workers) perform(e core.Perform) {
	ctx, cancel := context.WithCancel(w.ctx)
	step := core.Abort{Run: e.Run, Step: e.Step}
	if amend := w.driver.amend; amend != nil {
		e.Task = amend(e.Task)
	}
	w.mu.Lock()
	w.performing[step] = performance{time.Now(), cancel}
	w.mu.Unlock()
	w.crew.run(func() {
		if !w.allowed() {
			return
		}
		var sent stage.Outbox
		result := w.driver.config.Host.Perform(ctx, e.Task, sent.Emit)
		w.release(step)
		w.report(core.Returned{Run: e.Run, Step: e.Step, Result: result, Emitted: sent.Events()})
	})
}

func (w *workers) dispatch(e core.Dispatch) {
	if fleet := w.driver.fleet; fleet != nil {
		fleet.Dispatch(e)
		return
	}
	w.crew.run(func() {
		for _, id := range e.Minions {
			w.report(core.GivenUp{JID: e.JID, Answer: orchestrate.Answer{Minion: id, Status: orchestrate.MinionNotAttempted, Reason: "this engine has no minions"}})
		}
	})
}

func (w *workers) release(step core.Abort) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p, ok := w.performing[step]; ok {
		p.cancel()
		delete(w.performing, step)
	}
}

// longest returns how long the oldest step has been under way.
func (w *workers) longest() (longest time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.performing {
		longest = max(longest, time.Since(p.began))
	}
	return longest
}

func (w *workers) inLane(name string, job func() core.Input) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := w.lanes[name]
	if l == nil {
		l = &lane{}
		w.lanes[name] = l
	}
	if l.running == rendersPerFile {
		l.queue = append(l.queue, job)
		return
	}
	l.running++
	w.crew.run(func() {
		for ; job != nil; job = w.nextIn(name) {
			if w.allowed() {
				w.report(job())
			}
		}
	})
}

// nextIn returns a lane's next job, or nil after giving up the caller's place in it.
func (w *workers) nextIn(name string) (job func() core.Input) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := w.lanes[name]
	if len(l.queue) > 0 && w.ctx.Err() == nil {
		job, l.queue[0], l.queue = l.queue[0], nil, l.queue[1:]
		return job
	}
	if l.running--; l.running == 0 {
		delete(w.lanes, name)
	}
	return nil
}
