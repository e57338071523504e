package core

import (
	"maps"
	"slices"
	"time"
)

// Checkpoint returns records that rebuild the partition as it is now, without
// any that came before. Take it where a commit ends.
func (p *Partition) Checkpoint(now time.Time, stopped bool) []Record {
	p.forgetQuietChains(now)
	records := p.checkpointControls(nil)
	for _, t := range p.sortedTriggers() {
		records = append(records, Record{Matched: t.Matched})
		for _, state := range t.states {
			if state.closed != nil {
				records = append(records, Record{Reacted: state.closed})
			} else if state.burst != nil {
				records = append(records, state.checkpoint())
			}
		}
	}
	var base *Base
	for _, r := range p.sortedRuns() {
		opened := *r.Opened
		if opened.Parent == nil {
			opened.Event = r.event
		}
		records = append(records, Record{Opened: &opened})
		if r.base != nil && r.base != base {
			base = r.base
			records = append(records, Record{Base: base})
		}
		records = r.appendRecords(records)
	}
	for _, repeated := range p.repeats {
		records = append(records, Record{Repeated: repeated})
	}
	for _, c := range p.clocks {
		records = append(records, Record{Ticked: c.last})
	}
	for _, heard := range p.heard {
		records = append(records, Record{Heard: heard})
	}
	for w, count := range p.attempts {
		records = append(records, Record{Attempted: &Attempted{w.reaction, w.run, count}})
	}
	return append(records, Record{Base: p.base}, p.Progress(stopped))
}

func (p *Partition) sortedTriggers() []*trigger {
	return slices.SortedFunc(maps.Values(p.triggers), func(a, b *trigger) int { return a.At.Compare(b.At) })
}
