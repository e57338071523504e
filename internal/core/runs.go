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
	held    int  // its share of the partition's, until a step starts
	queued  bool // it awaits a slot
	base    *Base
	live    *orchestrate.Run // see [run.machine]
	stowed  *stowage         // the earlier records, while there is no live machine
	records []Record         // those after Opened, for checkpoints
	started []int            // the steps that hold a worker
	waits   map[int]*wait
	jobs    []*job
	caught  map[string]bool // the ids of the events that its waits have taken
	status  orchestrate.Status

	// A template or a step may wait for a run in a call, which no restart outlasts.
	calls    []string
	borrowed bool // the caller holds a worker, so its steps need none of their own
}

// cause returns the cause of what the run does.
func (r *run) cause() reactor.Cause {
	cause := r.Cause
	if cause.Run, cause.Root = r.Run, cmp.Or(cause.Root, r.Run); r.Slot != nil {
		cause.Holders = append(slices.Clip(cause.Holders), r.Run)
	}
	return cause
}

func (p *Partition) applyOpened(o *Opened) {
	r := &run{Opened: o, event: o.Event, status: orchestrate.StatusQueued}
	if o.Parent != nil {
		parent := p.runs[o.Parent.Run]
		r.event = parent.event
		parent.waits[o.Parent.Step].children[o.Parent.Slot].Run = o.Run
	} else if t := p.triggers[o.Cause.Event]; t != nil && o.Request.Retry == "" {
		// A run that waits for a slot must not keep out the event that would free one.
		if r.event = trust(t.value.Merge(o.Extra), o.Trusted); o.Slot == nil {
			r.held = t.size
		}
	}
	if p.runs[o.Run], p.held = r, p.held+r.held; o.Slot != nil {
		p.enqueue(r)
	} else {
		p.rendering++
	}
}

func (p *Partition) applyPlanned(planned *Planned) {
	r := p.runs[planned.Run]
	r.base, r.records = p.base, append(slices.Grow(r.records, 4), Record{Planned: planned})
	r.live = orchestrate.NewRun(planned.Context(p.base, r.event), planned.Plan)
	for _, id := range planned.Plan.Taken {
		r.take(id)
	}
	p.rendering--
	delete(p.attempts, work{run: r.Run})
}

func (p *Partition) applyClosed(c *Closed) {
	r := p.runs[c.Run]
	if !r.planned() && !r.queued {
		p.rendering--
	}
	if r.Slot != nil {
		p.leaveLane(r)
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
	caller := d.runs[in.Caller]
	if caller == nil {
		d.open(opened)
		return
	}
	opened.User, opened.Cause = caller.User, caller.cause()
	// Only a match's own runs have the event as their nearest cause.
	opened.Cause.Event = ""
	called := d.open(opened)
	caller.calls, called.borrowed = append(caller.calls, called.Run), len(caller.started) > 0
}

func (in Retried) decide(d *decision) {
	if o := in.First; !d.Open(o.Run) {
		o.Request.Retry, o.Parent, o.Event, o.User = o.Run, nil, trust(in.Event.Merge(o.Extra), o.Trusted), in.User
		d.open(o)
	}
}

func (d *decision) open(o Opened) *run {
	if o.Run, o.At = o.Request.Retry, d.now; o.Run == "" {
		o.Run = d.tick().Job()
	}
	d.record(Record{Opened: &o})
	r := d.runs[o.Run]
	if tag, data, ok := saltfmt.RunStarted(o.Run, o.Request, o.user()); ok {
		d.emit(r.cause(), Emission{tag, data})
	}
	if o.Slot != nil {
		d.awaitSlot(d.runs[o.Run])
	} else {
		d.takeUp(work{run: o.Run})
	}
	return r
}

// user returns who Salt's events say started the run.
func (o *Opened) user() string { return cmp.Or(o.User, "Reactor") }

func (in Compiled) decide(d *decision) {
	r := d.runs[in.Planned.Run]
	if r == nil || r.planned() || r.queued {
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
	for _, called := range r.calls {
		d.disown(r.Run, called)
	}
	if !r.planned() {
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
	outcome := orchestrate.Outcome{Run: r.Run, Status: status, Return: saltfmt.Return(d.config.Master, r.Request, r.machine(), errs)}
	if tag, data, ok := saltfmt.RunEnded(r.Request, r.user(), outcome); ok {
		d.emit(r.cause(), Emission{tag, data})
	}
	d.announce(r, status, value.F("errors", value.Strings(errs...)))
	if r.Parent != nil {
		d.settle(*r.Parent, outcome)
	}
	if r.Slot != nil {
		d.grantSlots(r.lane())
	}
}

// announce sends natron/run/ID/STATUS. A run that has failed names its failed
// steps, and one that waits says for what.
func (d *decision) announce(r *run, status orchestrate.Status, more ...value.Field) {
	fields := append(make([]value.Field, 0, 9),
		value.F("id", value.Str(r.Run)), value.F("status", value.Str(string(status))), value.F("name", value.Str(saltfmt.Describe(r.Request))),
		value.F("rule", value.Str(r.Rule)), value.F("event", value.Str(r.Cause.Event)), value.F("user", value.Str(r.User)),
	)
	if r.Parent != nil {
		fields = append(fields, value.F("parent", value.Str(r.Parent.Run)))
	}
	if status == orchestrate.StatusFailed || status == orchestrate.StatusWaiting {
		fields = append(append(fields, more...), value.F("steps", saltfmt.Standouts(r.machine())))
	}
	d.emit(r.cause(), Emission{"natron/run/" + r.Run + "/" + string(status), value.NewMap(fields...)})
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
