package core

import (
	"cmp"
	"slices"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

type run struct {
	*Opened
	event   value.Map
	held    int // its share of the partition's, until a step starts
	base    *Base
	machine *orchestrate.Run // nil until the run is planned
	records []Record         // from Planned on, for checkpoints
	started []int            // the steps that hold a worker
	waits   map[int]*wait
	jobs    []*job
}

// cause returns the cause of what the run does.
func (r *run) cause() reactor.Cause {
	return reactor.Cause{Event: r.Cause.Event, Run: r.Run, Root: cmp.Or(r.Cause.Root, r.Run), Path: r.Cause.Path}
}

func (p *Partition) applyOpened(o *Opened) {
	r := &run{Opened: o, event: o.Event}
	if o.Parent != nil {
		parent := p.runs[o.Parent.Run]
		r.event = parent.event
		parent.waits[o.Parent.Step].children[o.Parent.Slot].Run = o.Run
	} else if t := p.triggers[o.Cause.Event]; t != nil {
		r.event, r.held = trust(t.value, o.Trusted), t.size
		p.held += r.held
	}
	p.runs[o.Run] = r
	p.rendering++
}

func (p *Partition) applyPlanned(planned *Planned) {
	r := p.runs[planned.Run]
	r.base, r.records = p.base, append(make([]Record, 0, 4), Record{Planned: planned})
	r.machine = orchestrate.NewRun(planned.Context(p.base, r.event), planned.Plan)
	p.rendering--
	delete(p.attempts, work{run: r.Run})
}

func (p *Partition) applyClosed(c *Closed) {
	r := p.runs[c.Run]
	if r.machine == nil {
		p.rendering--
	}
	p.busy, p.held = p.busy-len(r.started), p.held-r.held
	for step := range r.waits {
		p.dropWait(r, step)
	}
	for _, j := range r.jobs {
		delete(p.jobs, j.id)
	}
	delete(p.runs, c.Run)
	delete(p.attempts, work{run: c.Run})
}

func (in Submitted) decide(d *decision) {
	opened := Opened{Request: in.Request, User: in.User}
	if caller := d.runs[in.Caller]; caller != nil {
		opened.User, opened.Cause = caller.User, caller.cause()
		// Only a match's own runs have the event as their nearest cause.
		opened.Cause.Event = ""
	}
	d.open(opened)
}

func (d *decision) open(o Opened) {
	o.Run, o.At = d.tick().Job(), d.now
	d.record(Record{Opened: &o})
	if tag, data, ok := saltfmt.RunStarted(o.Run, o.Request, o.user()); ok {
		d.emit(d.runs[o.Run].cause(), Emission{tag, data})
	}
	d.takeUp(work{run: o.Run})
}

// user returns who Salt's events say started the run.
func (o *Opened) user() string { return cmp.Or(o.User, "Reactor") }

func (in Compiled) decide(d *decision) {
	r := d.runs[in.Planned.Run]
	if r == nil || r.machine != nil {
		return
	}
	defer d.cleared(work{run: r.Run})
	d.emit(r.cause(), in.Emitted...)
	if len(in.Errors) > 0 {
		d.close(r, orchestrate.StatusFailed, in.Errors...)
		return
	}
	if !in.Base.same(d.base) {
		d.record(Record{Base: &in.Base})
	}
	d.record(Record{Planned: &in.Planned})
	d.advance(r, orchestrate.Input{Kind: orchestrate.Proceed})
}

func (b *Base) same(other *Base) bool {
	return value.Identical(b.Opts, other.Opts) && value.Identical(b.Grains, other.Grains) && value.Identical(b.Pillar, other.Pillar)
}

func (in Cancelled) decide(d *decision) {
	r := d.runs[in.Run]
	if r == nil {
		return
	}
	if r.machine == nil {
		d.close(r, orchestrate.StatusCancelled, in.Reason)
		d.cleared(work{run: r.Run})
		return
	}
	for _, step := range r.started {
		d.do(Abort{r.Run, step})
	}
	d.advance(r, orchestrate.Input{Kind: orchestrate.Cancel, Result: orchestrate.Failf("%s", in.Reason)})
}

func (d *decision) close(r *run, status orchestrate.Status, errs ...string) {
	d.record(Record{Closed: &Closed{r.Run, d.now, status, errs}})
	outcome := orchestrate.Outcome{Run: r.Run, Status: status, Return: saltfmt.Return(d.config.Master, r.Request, r.machine, errs)}
	if tag, data, ok := saltfmt.RunEnded(r.Request, r.user(), outcome); ok {
		d.emit(r.cause(), Emission{tag, data})
	}
	if r.Parent != nil {
		d.settle(*r.Parent, outcome)
	}
}

// sortedRuns lists the open runs by age, which puts parents before children.
func (p *Partition) sortedRuns() []*run {
	runs := make([]*run, 0, len(p.runs))
	for _, r := range p.runs {
		runs = append(runs, r)
	}
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(a.Run, b.Run) })
	return runs
}
