package core

import (
	"container/list"
	"slices"
	"time"

	"github.com/natron/natron/internal/valuesize"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// MaxCollected is how many events of a burst are kept for its run: the latest.
	MaxCollected = 1000
	// Past this many bursts, or this many bytes in them, the oldest is acted on early.
	maxBursts    = 50_000
	maxBurstSize = maxHeld / 2
)

type ruleKey struct{ rule, key string }

// burst is the events that a debounce has collected for one key. The match of the
// last one stays open, and is the one that reacts.
type burst struct {
	timer
	ruleKey
	last   Reaction
	first  time.Time
	events []value.Value
	size   int
	inLine *list.Element
}

func (d *decision) collect(r Reaction, m *reactor.Match, at time.Time) {
	key, first := ruleKey{m.Rule, m.Key}, at
	if b := d.bursts[key]; b != nil && !b.deadline.After(at) {
		d.release(b) // in a backlog, the next event may be read before the timer has had its turn
	}
	before := d.bursts[key]
	if before != nil {
		first = before.first
	}
	until := at.Add(m.Controls.Debounce)
	if latest := first.Add(m.Controls.DebounceMax); m.Controls.DebounceMax > 0 && latest.Before(until) {
		until = latest
	}
	var superseded Reaction
	if before != nil {
		superseded = before.last
	}
	d.record(Record{Collected: &Collected{Reaction: r, First: first, Until: until}})
	if before != nil {
		d.conclude(superseded, reactor.Debounced, "collected%s, and followed by event %s", forKey(m.Key), r.Event)
	}
	for len(d.bursts) > maxBursts || d.burstSize > maxBurstSize {
		d.release(d.burstOrder.Front().Value.(*burst))
	}
}

func (p *Partition) applyCollected(c *Collected) {
	t := p.triggers[c.Reaction.Event]
	m := t.Matches[c.Reaction.Match]
	key := ruleKey{m.Rule, m.Key}
	b := p.bursts[key]
	if b == nil || c.Events.Len() > 0 {
		b = &burst{ruleKey: key}
	}
	added := c.Events.Items()
	if len(added) == 0 {
		added = append(added, t.value.Merge(m.Extra))
	}
	grown := 0
	for _, event := range added {
		grown += valuesize.Of(event)
	}
	if b.events = append(b.events, added...); len(b.events) > MaxCollected {
		grown -= valuesize.Of(b.events[0])
		b.events = slices.Delete(b.events, 0, 1)
	}
	b.last, b.first, b.size = c.Reaction, c.First, b.size+grown
	t.states[c.Reaction.Match] = matchState{burst: b, parked: !c.Released}
	if c.Released {
		return
	}
	if b.inLine == nil {
		p.bursts[key], b.inLine = b, p.burstOrder.PushBack(b)
	}
	p.burstSize, p.rendering = p.burstSize+grown, p.rendering-1
	p.timers.set(b, c.Until)
}

func (b *burst) ring(d *decision) { d.release(b) }

func (d *decision) release(b *burst) {
	at := b.deadline
	if d.now.Before(at) {
		at = d.now
	}
	d.record(Record{Released: new(b.last)})
	if m := &d.triggers[b.last.Event].Matches[b.last.Match]; !d.isPaused(b.last, m) && !d.isThrottled(b.last, m, at) {
		d.react(b.last)
	}
}

func (p *Partition) applyReleased(r *Reaction) {
	state := &p.triggers[r.Event].states[r.Match]
	b := state.burst
	state.parked = false
	p.timers.clear(b)
	p.burstOrder.Remove(b.inLine)
	delete(p.bursts, b.ruleKey)
	p.burstSize, p.rendering = p.burstSize-b.size, p.rendering+1
}

// checkpoint returns the record that rebuilds a match's burst.
func (s matchState) checkpoint() Record {
	b := s.burst
	return Record{Collected: &Collected{b.last, b.first, b.deadline, value.NewList(b.events...), !s.parked}}
}
