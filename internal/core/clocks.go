package core

import (
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// After a long outage, no more than this many missed ticks are counted.
const maxMissed = 100_000

// clock is a rule's cron. A tick and its event are committed together, so each fires once.
type clock struct {
	timer
	last     *Ticked
	schedule *reactor.Schedule // nil until [Scheduled]
}

func (in Scheduled) decide(d *decision) {
	d.setLimits(in.Rules)
	current := map[string]bool{}
	for _, s := range in.Rules.Schedules() {
		if d.config.Layout.ofKey(s.Rule, "") != d.config.Index {
			continue
		}
		current[s.Rule] = true
		if c := d.clocks[s.Rule]; c == nil || c.last.Spec != s.Spec {
			d.record(Record{Ticked: &Ticked{s.Rule, s.Spec, d.now}})
		}
		d.clocks[s.Rule].schedule = s
		d.wind(d.clocks[s.Rule])
	}
	for _, rule := range slices.Sorted(maps.Keys(d.clocks)) {
		if !current[rule] {
			d.record(Record{Ticked: &Ticked{Rule: rule}})
		}
	}
}

func (d *decision) wind(c *clock) {
	if next := c.schedule.Next(c.last.At); !next.IsZero() {
		d.timers.set(c, next.UTC())
	}
}

// ring sends one event for all the ticks that are due. It has the time of the last,
// so that max_age can pass over one that an outage has made stale.
func (c *clock) ring(d *decision) {
	at, missed := c.deadline, 0
	for next := c.schedule.Next(at); !next.IsZero() && !next.After(d.now); next = c.schedule.Next(at) {
		if at, missed = next.UTC(), missed+1; missed == maxMissed {
			at = d.now
		}
	}
	d.record(Record{Ticked: &Ticked{c.last.Rule, c.last.Spec, at}})
	d.record(Record{Event: &reactor.Event{
		ID: d.tick().Event(0), Tag: eventtag.Start(eventtag.FromClock, c.last.Rule), Time: at, Source: eventtag.FromClock,
		Data: value.NewMap(value.F("time", value.Str(at.Format(time.RFC3339))), value.F("missed", value.Int(missed))),
	}})
	d.wind(c)
}

func (p *Partition) applyTicked(t *Ticked) {
	c := p.clocks[t.Rule]
	if c == nil {
		c = &clock{}
	}
	p.timers.clear(c)
	if c.last, p.clocks[t.Rule] = t, c; t.Spec == "" {
		delete(p.clocks, t.Rule)
	}
}
