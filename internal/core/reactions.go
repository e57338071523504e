package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// trigger is an event with matches that are still open.
type trigger struct {
	*Matched
	value  value.Map
	closed []*Reacted
	open   int
	size   int
}

func (t *trigger) isOpen(match int) bool {
	return t != nil && t.Matches[match].Outcome == reactor.Ran &&
		!slices.ContainsFunc(t.closed, func(r *Reacted) bool { return r.Reaction.Match == match })
}

// cause returns the cause of what one match starts.
func (t *trigger) cause(match int) reactor.Cause {
	m, before := t.Matches[match], t.Event.Cause
	return reactor.Cause{
		Event: t.ID, Run: before.Run, Root: cmp.Or(before.Root, t.ID),
		Path: append(slices.Clip(before.Path), cmp.Or(m.File, m.Rule)),
	}
}

func (p *Partition) applyMatched(m *Matched) {
	t := &trigger{Matched: m}
	for i := range m.Matches {
		if t.isOpen(i) {
			t.open++
		}
	}
	if t.open > 0 {
		t.value, t.size = m.Event.Value(), value.Size(m.Event.Data)
		p.held += t.size
		p.triggers[m.ID] = t
		p.rendering += t.open
	}
}

func (p *Partition) applyReacted(r *Reacted) {
	t := p.triggers[r.Reaction.Event]
	t.closed = append(t.closed, r)
	p.rendering--
	delete(p.attempts, work{reaction: r.Reaction})
	if t.open--; t.open == 0 {
		delete(p.triggers, t.ID)
		p.held -= t.size
	}
}

func (in Arrived) decide(d *decision) {
	if !d.progress.Cursor.Before(in.At) {
		return
	}
	d.progress.Cursor = in.At
	for _, w := range d.catchers.find(in.Event) {
		d.offer(w, in.Event)
	}
	if len(in.Matches) == 0 {
		return
	}
	matches := in.Matches
	if len(in.Event.Cause.Path) >= MaxDepth {
		matches = stopAll(matches)
	}
	d.applyMatched(&Matched{in.Event.ID, in.At, matches, in.Event})
	d.records = append(d.records, Record{Matched: &Matched{ID: in.Event.ID, At: in.At, Matches: withoutRequests(matches)}})
	for i, m := range matches {
		reaction := Reaction{in.Event.ID, i}
		switch {
		case m.Outcome != reactor.Ran:
		case m.File != "":
			d.takeUp(work{reaction: reaction})
		default:
			Rendered{Reaction: reaction, Requests: []orchestrate.Request{saltfmt.Orchestration(m.Orchestrate, m.Pillar)}}.decide(d)
		}
	}
}

// withoutRequests leaves out what the run that a match opens will hold anyway.
func withoutRequests(matches []reactor.Match) []reactor.Match {
	stored := slices.Clone(matches)
	for i, m := range stored {
		if m.File == "" {
			stored[i].Orchestrate, stored[i].Pillar = nil, value.Map{}
		}
	}
	return stored
}

func (d *decision) render(r Reaction, careful bool) {
	t := d.triggers[r.Event]
	m := t.Matches[r.Match]
	d.do(Render{r, m, trust(t.value, m.Trusted), careful})
}

func (in Rendered) decide(d *decision) {
	t := d.triggers[in.Reaction.Event]
	if !t.isOpen(in.Reaction.Match) {
		return
	}
	defer d.cleared(work{reaction: in.Reaction})
	m, cause := t.Matches[in.Reaction.Match], t.cause(in.Reaction.Match)
	if len(in.Requests)+len(in.Emitted) > 0 {
		if err := d.admit(cause); err != nil {
			d.record(Record{Reacted: &Reacted{in.Reaction, reactor.LoopStopped, err.Error()}})
			return
		}
	}
	d.emit(cause, in.Emitted...)
	for _, request := range in.Requests {
		d.open(Opened{Request: request, Cause: cause, Rule: m.Rule, Match: in.Reaction.Match, Trusted: m.Trusted})
	}
	outcome := reactor.Ran
	if len(in.Errors) > 0 {
		outcome = reactor.Failed
	}
	d.record(Record{Reacted: &Reacted{in.Reaction, outcome, strings.Join(in.Errors, "\n")}})
}

// emit records events of the master's own. They come back through the log like any other.
func (d *decision) emit(cause reactor.Cause, events ...Emission) {
	d.emitFrom("master", cause, events...)
}

func (d *decision) emitFrom(source string, cause reactor.Cause, events ...Emission) {
	for _, e := range events {
		d.record(Record{Event: &reactor.Event{
			ID: d.tick().Event(0), Tag: e.Tag, Data: e.Data, Time: d.now, Source: source, Cause: cause,
		}})
	}
}
