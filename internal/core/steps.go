package core

import (
	"slices"

	"github.com/natron/natron/orchestrate"
)

type stepRef struct {
	run  string
	step int
}

// advance gives a run an input, and acts on what follows.
func (d *decision) advance(r *run, in orchestrate.Input) {
	defer d.stow(r)
	effects := r.machine().Advance(d.now, in)
	if len(effects) == 0 {
		return
	}
	record := Record{Stepped: &Stepped{r.Run, effects, r.machine().Status()}}
	d.records = append(d.records, record)
	before := r.status
	for _, ended := range d.track(r, record) {
		d.abandon(ended)
	}
	// A second question is announced too, though the status stays.
	asks := slices.ContainsFunc(effects, func(e orchestrate.Effect) bool {
		return e.Kind == orchestrate.Waiting && e.Result.Await.Approval != nil
	})
	if asks {
		d.announce(r, orchestrate.StatusWaiting)
	} else if r.status != before && !r.status.Ended() {
		d.announce(r, r.status)
	}
	for _, e := range effects {
		switch e.Kind {
		case orchestrate.Ready:
			d.seekWorker(r, e.Step)
		case orchestrate.Started:
			task := r.machine().Task(e.Step)
			task.ByHand = r.Rule == "" && r.Parent == nil && r.Cause.Run == ""
			d.do(Perform{r.Run, e.Step, task, !d.suspects.resumed && d.config.Delegates != nil && d.config.Delegates(task)})
		case orchestrate.Waiting:
			d.begin(r, e.Step)
		case orchestrate.Ended:
			d.close(r, e.Status)
		}
	}
}

// track brings workers and waits into line with effects that the run's machine
// has applied. It returns the waits that have ended.
func (p *Partition) track(r *run, record Record) (ended []*wait) {
	r.records, r.status = append(r.records, record), record.Stepped.Status
	for _, e := range record.Stepped.Effects {
		if e.Kind == orchestrate.Ended || e.Step >= len(r.machine().Plan().Steps) {
			continue
		}
		state := r.machine().Step(e.Step)
		switch held := slices.Index(r.started, e.Step); {
		case held < 0 && state.Phase == orchestrate.PhaseStarted:
			r.started = append(r.started, e.Step)
			p.busy, p.held, r.held = p.busy+1, p.held-r.held, 0
		case held >= 0 && state.Phase != orchestrate.PhaseStarted:
			r.started = slices.Delete(r.started, held, held+1)
			p.busy--
		}
		switch w := r.waits[e.Step]; {
		case w == nil && state.Phase == orchestrate.PhaseWaiting:
			p.addWait(r, e.Step, state)
		case w != nil && state.Phase != orchestrate.PhaseWaiting:
			p.dropWait(r, e.Step)
			ended = append(ended, w)
		}
		if e.Kind == orchestrate.Finished || e.Kind == orchestrate.Waiting {
			delete(p.attempts, work{run: r.Run})
		}
	}
	return ended
}

// seekWorker has a step wait for a worker. One whose caller holds a worker starts at
// once, or callers could take them all and wait for ever.
func (d *decision) seekWorker(r *run, step int) {
	if r.borrowed {
		d.advance(r, orchestrate.Input{Kind: orchestrate.Begin, Step: step})
		return
	}
	d.queue = append(d.queue, stepRef{r.Run, step})
}

// grantWorkers starts queued steps in turn. A step is journaled as started only
// once it has a worker, so a crash interrupts no step that was merely queued.
func (d *decision) grantWorkers() {
	for len(d.queue) > 0 && d.busy < d.config.MaxSteps && !d.draining {
		next := d.queue[0]
		d.queue = d.queue[1:]
		if r := d.runs[next.run]; r != nil {
			d.advance(r, orchestrate.Input{Kind: orchestrate.Begin, Step: next.step})
		}
	}
}

func (in Returned) decide(d *decision) {
	if r := d.runs[in.Run]; r != nil && slices.Contains(r.started, in.Step) {
		d.emit(r.cause(), in.Emitted...)
		d.advance(r, orchestrate.Input{Kind: orchestrate.Returned, Step: in.Step, Result: in.Result})
	}
}

func (in Decided) decide(d *decision) {
	if r := d.runs[in.Run]; r != nil && r.waits[in.Step] != nil && r.waits[in.Step].Approval != nil {
		in.Decision.At = d.now
		d.wake(r.waits[in.Step], &orchestrate.Wake{Memo: r.waits[in.Step].Memo, Decision: &in.Decision})
	}
}

func (in Draining) decide(d *decision) { d.draining = !in.Off }
