package core

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// wait is a step that awaits something. It is data, and holds no goroutine.
type wait struct {
	*orchestrate.Await
	stepRef
	timer
	children []orchestrate.Outcome // one for each of Runs; without a status until it ends
	job      *job                  // nil until Job is first sent
	catcher  *catcher              // nil without Events
}

func (p *Partition) addWait(r *run, step int, state orchestrate.StepState) {
	w := &wait{Await: state.Await, stepRef: stepRef{r.Run, step}}
	w.children = make([]orchestrate.Outcome, len(w.Runs))
	// A wait for nothing at all is over at once, rather than never.
	if w.Job == nil && (w.For > 0 || len(w.Runs) == 0 && w.Events == nil && w.Approval == nil) {
		p.timers.set(w, state.Since.Add(w.For))
	}
	if w.Events != nil {
		w.catcher = &catcher{EventWait: w.Events, missing: slices.Clone(w.Events.IDs)}
		if w.Events.Match != "" {
			w.catcher.pillar = r.machine().Context().Pillar
		}
		p.catchers.add(w)
	}
	if r.waits == nil {
		r.waits = map[int]*wait{}
	}
	r.waits[step] = w
}

func (p *Partition) dropWait(r *run, step int) {
	w := r.waits[step]
	if p.timers.clear(w); w.Events != nil {
		p.catchers.remove(w)
	}
	delete(r.waits, step)
}

// begin starts what a step has begun to wait for.
func (d *decision) begin(r *run, step int) {
	w := r.waits[step]
	if w.Job != nil {
		d.openJob(r, w)
		return
	}
	if w.Events != nil {
		d.lookBack(w)
	}
	for slot, request := range w.Runs {
		parent, cause := Parent{r.Run, step, slot}, r.cause()
		cause.Path = append(slices.Clip(cause.Path), saltfmt.Describe(request))
		err := d.admit(cause)
		if d.Open(request.Retry) {
			err = fmt.Errorf("run %s is being retried already", request.Retry)
		}
		if err != nil {
			d.settle(parent, orchestrate.Outcome{Run: request.Retry, Status: orchestrate.StatusFailed, Return: value.Str("not started: " + err.Error())})
			continue
		}
		d.open(Opened{Request: request, Cause: cause, Rule: r.Rule, Parent: &parent, User: r.User, Trusted: r.Trusted})
	}
}

// settle gives a step the outcome of one of its children.
func (d *decision) settle(parent Parent, outcome orchestrate.Outcome) {
	r := d.runs[parent.Run]
	if r == nil || r.waits[parent.Step] == nil {
		return
	}
	w := r.waits[parent.Step]
	w.children[parent.Slot] = outcome
	if slices.ContainsFunc(w.children, func(o orchestrate.Outcome) bool { return !o.Status.Ended() }) {
		d.record(Record{Settled: &Settled{parent, outcome}})
		return
	}
	d.wake(w, w.wake(false))
}

func (p *Partition) applySettled(record Record) {
	parent := record.Settled.Parent
	r := p.runs[parent.Run]
	r.waits[parent.Step].children[parent.Slot] = record.Settled.Outcome
	r.records = append(r.records, record)
}

func (w *wait) wake(expired bool) *orchestrate.Wake {
	wake := &orchestrate.Wake{Memo: w.Memo, Runs: w.children, Expired: expired}
	if w.catcher != nil {
		wake.Events, wake.Missing = value.NewList(w.catcher.caught...), w.catcher.missing
	}
	return wake
}

func (d *decision) wake(w *wait, wake *orchestrate.Wake) {
	d.advance(d.runs[w.run], orchestrate.Input{Kind: orchestrate.Woken, Step: w.step, Wake: wake})
}

// abandon stops whatever a wait that has ended still had under way.
func (d *decision) abandon(w *wait) {
	if w.job != nil {
		d.recall(w.job)
	}
	for _, child := range w.children {
		// One that has ended may be open again, as a retry of its own.
		if !child.Status.Ended() {
			d.disown(w.run, child.Run)
		}
	}
}

func (d *decision) disown(parent, child string) {
	Cancelled{child, "cancelled, as run " + parent + " no longer waits for it"}.decide(d)
}

func (w *wait) ring(d *decision) {
	if w.job != nil {
		d.send(w.job)
	} else if w.catcher == nil || !w.catcher.looking {
		d.wake(w, w.wake(true))
	}
}
