package core

import (
	"container/list"
	"fmt"
	"time"

	"github.com/natron/natron/reactor"
)

// MaxRemembered is how many counted events one rule's threshold keeps, and how many
// keys its throttle. Past that, the key that has been quiet the longest is forgotten.
const MaxRemembered = 100_000

// control takes a match through its rule's controls, in their order. They go by
// the event's time, so that a backlog is treated as it would have been when fresh.
func (d *decision) control(r Reaction, m *reactor.Match, at time.Time) {
	switch {
	case d.isPaused(r, m), d.isBelowThreshold(r, m, at):
	case m.Controls.Debounce > 0:
		d.collect(r, m, at)
	case !d.isThrottled(r, m, at):
		d.react(r)
	}
}

func forKey(key string) string {
	if key == "" {
		return ""
	}
	return fmt.Sprintf(" for the key %q", key)
}

func (d *decision) isPaused(r Reaction, m *reactor.Match) bool {
	paused := d.paused[m.Rule]
	if paused != nil {
		d.conclude(r, reactor.Paused, "%s paused the rule at %s", paused.By, paused.At.Format(time.RFC3339))
	}
	return paused != nil
}

func (in Pausing) decide(d *decision) {
	if (d.paused[in.Rule] != nil) != in.Pause {
		d.record(Record{Paused: &Paused{in.Rule, in.Pause, in.By, d.now}})
	}
}

func (p *Partition) applyPaused(paused *Paused) {
	if delete(p.paused, paused.Rule); paused.On {
		p.paused[paused.Rule] = paused
	}
}

func (d *decision) isBelowThreshold(r Reaction, m *reactor.Match, at time.Time) bool {
	if m.Controls.Threshold == 0 {
		return false
	}
	of := memoryOf{Rule: m.Rule}
	count := 1 + len(d.memories[of].live(m.Key, at))
	reached := count >= m.Controls.Threshold
	d.record(Record{Remembered: &Remembered{Rule: m.Rule, Key: m.Key, At: at, Until: at.Add(m.Controls.Within), Forget: reached}})
	if !reached {
		d.conclude(r, reactor.BelowThreshold, "event %d of %d within %s%s", count, m.Controls.Threshold, m.Controls.Within, forKey(m.Key))
	}
	return !reached
}

func (d *decision) isThrottled(r Reaction, m *reactor.Match, at time.Time) bool {
	if m.Controls.Throttle == 0 {
		return false
	}
	if muted := d.memories[memoryOf{m.Rule, true}].live(m.Key, at); len(muted) > 0 {
		d.conclude(r, reactor.Throttled, "muted%s until %s", forKey(m.Key), muted[0].Format(time.RFC3339))
		return true
	}
	d.record(Record{Remembered: &Remembered{Rule: m.Rule, Throttle: true, Key: m.Key, At: at, Until: at.Add(m.Controls.Throttle)}})
	return false
}

type memoryOf struct {
	Rule     string
	Throttle bool
}

// memory holds, for each key, when the events that still count will stop counting.
type memory struct {
	byKey map[string]*list.Element
	order list.List // of *remembered, the longest quiet first
	size  int
}

type remembered struct {
	key   string
	until []time.Time
}

func (m *memory) live(key string, now time.Time) []time.Time {
	if m == nil || m.byKey[key] == nil {
		return nil
	}
	until := m.byKey[key].Value.(*remembered).until
	for len(until) > 0 && !until[0].After(now) {
		until = until[1:]
	}
	return until
}

func (m *memory) forget(key string) {
	if e := m.byKey[key]; e != nil {
		m.size -= len(m.order.Remove(e).(*remembered).until)
		delete(m.byKey, key)
	}
}

// trim forgets the keys that have run out, and those for which there is no room.
func (m *memory) trim(now time.Time) {
	for m.order.Len() > 0 {
		oldest := m.order.Front().Value.(*remembered).key
		if m.size <= MaxRemembered && len(m.live(oldest, now)) > 0 {
			return
		}
		m.forget(oldest)
	}
}

func (p *Partition) applyRemembered(r *Remembered) {
	of := memoryOf{r.Rule, r.Throttle}
	m := p.memories[of]
	if m == nil {
		m = &memory{byKey: map[string]*list.Element{}}
		p.memories[of] = m
	}
	until := m.live(r.Key, r.At)
	if m.forget(r.Key); !r.Forget {
		m.byKey[r.Key], m.size = m.order.PushBack(&remembered{r.Key, append(until, r.Until)}), m.size+len(until)+1
	}
	m.trim(r.At)
}

// checkpointControls appends the records that rebuild pauses, thresholds and throttles.
func (p *Partition) checkpointControls(records []Record) []Record {
	for _, paused := range p.paused {
		records = append(records, Record{Paused: paused})
	}
	for of, m := range p.memories {
		// The cursor's time counts and not the clock's, as older events may still be to come.
		if m.trim(p.latest); m.size == 0 {
			delete(p.memories, of)
		}
		for e := m.order.Front(); e != nil; e = e.Next() {
			entry := e.Value.(*remembered)
			for _, until := range entry.until {
				records = append(records, Record{Remembered: &Remembered{Rule: of.Rule, Throttle: of.Throttle, Key: entry.key, Until: until}})
			}
		}
	}
	return records
}
