package core

import "slices"

// Split returns a checkpoint for each partition of a layout, which together stand for this one.
func (p *Partition) Split(partitions int) (Layout, [][]Record) {
	layout := Layout{partitions, p.progress.Clock.Job()}
	shares := make([][]Record, partitions)
	runs, current := map[string]int{}, 0
	for _, r := range p.Checkpoint(p.latest, p.progress.Stopped) {
		switch {
		case r.Matched != nil:
			for to := range shares {
				m := *r.Matched
				if m.Matches = layout.share(to, m.Event, m.Matches); len(m.Matches) > 0 {
					shares[to] = append(shares[to], Record{Matched: &m})
				}
			}
			continue
		case r.Paused != nil, r.Repeated != nil, r.Heard != nil, r.Base != nil, r.Progress != nil:
			for to := range shares {
				shares[to] = append(shares[to], r)
			}
			continue
		case r.Attempted != nil:
			continue
		case r.Reacted != nil:
			current = p.placeOf(layout, r.Reacted.Reaction)
		case r.Collected != nil:
			current = p.placeOf(layout, r.Collected.Reaction)
		case r.Remembered != nil:
			current = layout.ofKey(r.Remembered.Rule, r.Remembered.Key)
		case r.Ticked != nil:
			current = layout.ofKey(r.Ticked.Rule, "")
		case r.Opened != nil:
			if current = layout.OfRun(r.Opened); r.Opened.Parent != nil {
				current = runs[r.Opened.Parent.Run]
			}
			runs[r.Opened.Run] = current
		}
		shares[current] = append(shares[current], r)
	}
	// Readers of the log look for a run's base among its own partition's commits.
	for to, records := range shares {
		shares[to] = slices.Insert(records, len(records)-1, Record{Base: &Base{}})
	}
	return layout, shares
}

func (p *Partition) placeOf(layout Layout, r Reaction) int {
	t := p.triggers[r.Event]
	return layout.ofMatch(t.Event, &t.Matches[r.Match])
}
