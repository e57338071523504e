package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// catcher is the part of a wait that is for events.
type catcher struct {
	*orchestrate.EventWait
	missing []string // the ids that have not been seen
	caught  []value.Value
	match   *expression.Expr // compiled when first needed
	pillar  value.Map        // for match
	// Until the look back is answered, new events queue in early, so that the
	// oldest event is always the one that is taken.
	looking bool
	early   []*reactor.Event
}

// catchers finds the waits that an event may concern, by tag and then by id, so
// that an event costs nothing for the runs that await other minions.
type catchers struct {
	exact, globs map[string]*tagged
}

type tagged struct {
	pattern glob.Pattern
	// byID goes by the field that holds the id, and then by the id. A wait that
	// names no ids is under two empty strings.
	byID map[string]map[string]map[*wait]bool
}

func (c *catchers) table(tag string) map[string]*tagged {
	if c.exact == nil {
		c.exact, c.globs = map[string]*tagged{}, map[string]*tagged{}
	}
	if glob.HasMeta(tag) {
		return c.globs
	}
	return c.exact
}

func (w *wait) keys() (field string, ids []string) {
	if len(w.Events.IDs) == 0 {
		return "", []string{""}
	}
	return w.Events.Field, w.Events.IDs
}

func (c *catchers) add(w *wait) {
	table := c.table(w.Events.Tag)
	t := table[w.Events.Tag]
	if t == nil {
		t = &tagged{glob.Compile(w.Events.Tag), map[string]map[string]map[*wait]bool{}}
		table[w.Events.Tag] = t
	}
	field, ids := w.keys()
	if t.byID[field] == nil {
		t.byID[field] = map[string]map[*wait]bool{}
	}
	for _, id := range ids {
		if t.byID[field][id] == nil {
			t.byID[field][id] = map[*wait]bool{}
		}
		t.byID[field][id][w] = true
	}
}

func (c *catchers) remove(w *wait) {
	table := c.table(w.Events.Tag)
	t := table[w.Events.Tag]
	field, ids := w.keys()
	for _, id := range ids {
		if delete(t.byID[field][id], w); len(t.byID[field][id]) == 0 {
			delete(t.byID[field], id)
		}
	}
	if len(t.byID[field]) == 0 {
		delete(t.byID, field)
	}
	if len(t.byID) == 0 {
		delete(table, w.Events.Tag)
	}
}

// find returns the waits in a fixed order, the oldest run's first.
func (c *catchers) find(e *reactor.Event) (waits []*wait) {
	collect := func(t *tagged) {
		for field, byID := range t.byID {
			waits = slices.AppendSeq(waits, maps.Keys(byID[idOf(e, field)]))
		}
	}
	if t := c.exact[e.Tag]; t != nil {
		collect(t)
	}
	for _, t := range c.globs {
		if t.pattern.Match(e.Tag) {
			collect(t)
		}
	}
	slices.SortFunc(waits, func(a, b *wait) int { return cmp.Or(cmp.Compare(a.run, b.run), a.step-b.step) })
	return waits
}

// idOf reads a field as Salt does: of the event's data, or else of what a minion sent within it.
func idOf(e *reactor.Event, field string) string {
	id := e.Data.Get(field)
	if inner, ok := e.Data.Get("data").(value.Map); ok && id == nil {
		id = inner.Get(field)
	}
	if text, ok := id.(value.String); ok && field != "" {
		return text.Text()
	}
	if id == nil || field == "" {
		return ""
	}
	return fmt.Sprint(id)
}

func (d *decision) lookBack(w *wait) {
	w.catcher.looking = true
	d.do(LookBack{w.run, w.step, w.Events.Tag, cmp.Or(w.Events.Since, d.runs[w.run].At)})
}

func (in Found) decide(d *decision) {
	r := d.runs[in.Run]
	if r == nil || r.waits[in.Step] == nil || r.waits[in.Step].catcher == nil {
		return
	}
	w := r.waits[in.Step]
	events := slices.Concat(in.Events, w.catcher.early)
	w.catcher.looking, w.catcher.early = false, nil
	for _, e := range events {
		d.offer(w, e)
	}
	// A timer that came due during the look back was left for now.
	if d.awaiting(w) && w.For > 0 && !w.armed() {
		d.wake(w, w.wake(true))
	}
}

func (d *decision) awaiting(w *wait) bool { return d.Open(w.run) && d.runs[w.run].waits[w.step] == w }

// offer has a wait take an event if it wants it, and no other wait of its run has taken it.
func (d *decision) offer(w *wait, e *reactor.Event) {
	r, c := d.runs[w.run], w.catcher
	if !d.awaiting(w) || r.caught[e.ID] || e.Time.Before(cmp.Or(c.Since, r.At)) {
		return
	}
	if c.looking {
		c.early = append(c.early, e)
		return
	}
	id := idOf(e, c.Field)
	if len(c.IDs) > 0 && !slices.Contains(c.missing, id) {
		return
	}
	event := e.Value()
	if !c.matches(r, event) {
		return
	}
	if d.record(Record{Caught: &Caught{w.run, w.step, id, event}}); len(c.missing) == 0 {
		d.wake(w, w.wake(false))
	}
}

// matches counts an event for which the expression fails as one that does not match.
func (c *catcher) matches(r *run, event value.Map) bool {
	if c.Match == "" {
		return true
	}
	var err error
	if c.match == nil {
		if c.match, err = expression.Compile(c.Match, highstate.MatchVariables()...); err != nil {
			return false
		}
	}
	holds, _ := c.match.Holds(expression.EventVars(event).With("event", r.event).With("pillar", c.pillar).With("steps", c.Steps))
	return holds
}

func (p *Partition) applyCaught(record Record) {
	caught := record.Caught
	r := p.runs[caught.Run]
	r.records = append(r.records, record)
	r.take(fmt.Sprint(caught.Event.Get("id")))
	c := r.waits[caught.Step].catcher
	c.caught = append(c.caught, caught.Event)
	c.missing = slices.DeleteFunc(c.missing, func(id string) bool { return id == caught.ID })
}

func (r *run) take(event string) {
	if r.caught == nil {
		r.caught = map[string]bool{}
	}
	r.caught[event] = true
}
