package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/valuesize"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// trigger is an event with matches that are still open.
type trigger struct {
	*Matched
	value  value.Map
	states []matchState
	open   int
	size   int
}

type matchState struct {
	closed *Reacted
	// burst is set once a debounce has the match, which is parked until its release.
	burst  *burst
	parked bool
}

func (t *trigger) isOpen(match int) bool {
	return t != nil && t.Matches[match].Outcome == reactor.Ran && t.states[match].closed == nil
}

// cause returns the cause of what one match starts.
func (t *trigger) cause(match int) reactor.Cause {
	m, before := t.Matches[match], t.Event.Cause
	return reactor.Cause{
		Event: t.ID, Run: before.Run, Root: cmp.Or(before.Root, t.ID), Holders: before.Holders, Trace: before.Trace,
		Path: append(slices.Clip(before.Path), cmp.Or(strings.Join(m.Files, ","), m.Rule)),
	}
}

// extra returns what a match adds to the event's value.
func (t *trigger) extra(match int) value.Map {
	if b := t.states[match].burst; b != nil {
		return t.Matches[match].Extra.With("events", value.NewList(b.events...))
	}
	return t.Matches[match].Extra
}

// complete returns a match with all of its pillar, and the event as the match sees it.
func (t *trigger) complete(match int) (m reactor.Match, event value.Map, err error) {
	m, event = t.Matches[match], t.value.Merge(t.extra(match))
	if m.Late.Len() > 0 {
		m, err = m.Complete(event)
	}
	return m, event, err
}

func (p *Partition) applyMatched(m *Matched) {
	t := &trigger{Matched: m, states: make([]matchState, len(m.Matches))}
	for i := range m.Matches {
		if t.isOpen(i) {
			t.open++
		}
	}
	if t.open > 0 {
		t.value, t.size = m.Event.Value(), valuesize.Of(m.Event.Data)
		p.held += t.size
		p.triggers[m.ID] = t
		p.rendering += t.open
	}
}

func (p *Partition) applyReacted(r *Reacted) {
	t := p.triggers[r.Reaction.Event]
	if !t.states[r.Reaction.Match].parked {
		p.rendering--
	}
	t.states[r.Reaction.Match] = matchState{closed: r}
	delete(p.attempts, work{reaction: r.Reaction})
	if t.open--; t.open == 0 {
		delete(p.triggers, t.ID)
		p.held -= t.size
	}
}

// conclude closes a match.
func (d *decision) conclude(r Reaction, outcome reactor.Outcome, format string, args ...any) {
	rule := d.triggers[r.Event].Matches[r.Match].Rule
	d.record(Record{Reacted: &Reacted{Reaction: r, Rule: rule, At: d.now, Outcome: outcome, Detail: fmt.Sprintf(format, args...)}})
}

func (in Arrived) decide(d *decision) {
	if !d.progress.Cursor.Before(in.At) {
		return
	}
	d.progress.Cursor, d.latest = in.At, in.Event.Time
	for _, w := range d.catchers.find(in.Event) {
		d.offer(w, in.Event)
	}
	matches := d.config.Layout.share(d.config.Index, in.Event, in.Matches)
	if len(matches) == 0 {
		return
	}
	if len(in.Event.Cause.Path) >= MaxDepth {
		matches = stopAll(matches)
	}
	d.applyMatched(&Matched{in.Event.ID, in.At, matches, in.Event})
	d.records = append(d.records, Record{Matched: &Matched{ID: in.Event.ID, At: in.At, Matches: withoutRequests(matches)}})
	for i, m := range matches {
		if m.Outcome == reactor.Ran {
			d.control(Reaction{in.Event.ID, i}, &m, in.Event.Time)
		}
	}
}

// withoutRequests leaves out what the run that a match opens at once will hold anyway.
func withoutRequests(matches []reactor.Match) []reactor.Match {
	stored := slices.Clone(matches)
	for i, m := range stored {
		if len(m.Files) == 0 && m.Controls.Debounce == 0 {
			stored[i].Orchestrate, stored[i].Pillar, stored[i].Extra = nil, value.Map{}, value.Map{}
		}
	}
	return stored
}

// react acts on a match that its controls have let through.
func (d *decision) react(r Reaction) {
	switch m, _, err := d.triggers[r.Event].complete(r.Match); {
	case err != nil:
		d.conclude(r, reactor.Failed, "%v", err)
	case len(m.Files) > 0:
		d.takeUp(work{reaction: r})
	case m.Runner != nil:
		request := orchestrate.Request{Kind: orchestrate.Runner, Fun: m.Runner.Fun, Args: m.Runner.Args, Kwargs: m.Runner.Kwargs}
		Rendered{Reaction: r, Requests: []orchestrate.Request{request}}.decide(d)
	default:
		Rendered{Reaction: r, Requests: []orchestrate.Request{saltfmt.Orchestration(m.Orchestrate, m.Pillar)}}.decide(d)
	}
}

func (d *decision) render(r Reaction, careful bool) {
	m, event, _ := d.triggers[r.Event].complete(r.Match) // react has seen that it does not fail
	d.do(Render{r, m, trust(event, m.Trusted), careful})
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
			d.conclude(in.Reaction, reactor.LoopStopped, "%v", err)
			return
		}
	}
	opened := Opened{Cause: cause, Rule: m.Rule, Match: in.Reaction.Match, Trusted: m.Trusted, Extra: t.extra(in.Reaction.Match)}
	if t.Event.Source == eventtag.FromHand {
		opened.User = fmt.Sprint(t.Event.Data.Get("user"))
	}
	if m.Controls.Limit > 0 && len(in.Requests) > 0 {
		opened.Slot = &Slot{m.Key, m.Controls.Limit}
		if refusal := d.makeRoom(&opened, m.Controls.Overflow); refusal != "" {
			d.conclude(in.Reaction, reactor.Skipped, "%s", refusal)
			return
		}
	}
	d.emit(cause, in.Emitted...)
	for _, opened.Request = range in.Requests {
		d.open(opened)
	}
	outcome := reactor.Ran
	if len(in.Errors) > 0 {
		outcome = reactor.Failed
	}
	d.conclude(in.Reaction, outcome, "%s", strings.Join(in.Errors, "\n"))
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
