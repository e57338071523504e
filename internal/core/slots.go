package core

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// Past this many runs in line for one key, or for all together, further events are skipped.
const (
	MaxQueuePerKey = 10_000
	maxInLine      = 100_000
)

// lane is the runs of one rule and key. A slot is not a thing of its own: it is held by
// being in holding, which only the end of a run undoes, so none can leak.
type lane struct{ holding, queue []*run }

func (o *Opened) lane() ruleKey { return ruleKey{o.Rule, o.Slot.Key} }

// The runs of one reaction share a slot.
func (o *Opened) reaction() Reaction { return Reaction{o.Cause.Event, o.Match} }

// setLimits holds the runs in line to today's limits, so that raising one drains its queue.
func (d *decision) setLimits(rules *reactor.Rules) {
	d.limits = map[string]int{}
	for _, rule := range rules.All() {
		d.limits[rule.Name] = cmp.Or(rule.Controls.Limit, math.MaxInt)
	}
	byName := func(a, b ruleKey) int { return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.key, b.key)) }
	for _, key := range slices.SortedFunc(maps.Keys(d.lanes), byName) {
		d.grantSlots(key)
	}
}

// limit falls back on the run's own, as its rule may be gone.
func (p *Partition) limit(o *Opened) int { return cmp.Or(p.limits[o.Rule], o.Slot.Limit) }

func (p *Partition) admits(l *lane, o *Opened) bool {
	if len(l.holding) < p.limit(o) {
		return true
	}
	slots := map[Reaction]bool{}
	for _, r := range l.holding {
		slots[r.reaction()] = true
	}
	return slots[o.reaction()] || len(slots) < p.limit(o)
}

// makeRoom applies a rule's overflow before its runs are opened. It returns why
// they are not to be, or "".
func (d *decision) makeRoom(o *Opened, overflow reactor.Overflow) string {
	l := d.lanes[o.lane()]
	switch {
	case l == nil || len(l.queue) == 0 && d.admits(l, o):
	case overflow == reactor.Skip:
		return fmt.Sprintf("the limit of %d%s is reached, with run %s", d.limit(o), forKey(o.Slot.Key), l.holding[0].Run)
	case overflow == reactor.Latest:
		// The queue goes first, so that a freed slot is not given to a run that is to go too.
		superseded := slices.Clone(l.queue)
		slices.Reverse(superseded)
		for _, r := range l.holding {
			if r.onlyAwaitsApproval() {
				superseded = append(superseded, r)
			}
		}
		for _, r := range superseded {
			Cancelled{r.Run, "superseded by event " + o.Cause.Event}.decide(d)
		}
	case len(l.queue) >= MaxQueuePerKey || d.inLine >= maxInLine:
		return fmt.Sprintf("the queue is full: %d runs wait%s, and %d in all", len(l.queue), forKey(o.Slot.Key), d.inLine)
	}
	return ""
}

func (r *run) onlyAwaitsApproval() bool {
	for _, w := range r.waits {
		if w.Approval != nil {
			return r.status == orchestrate.StatusWaiting
		}
	}
	return false
}

// enqueue puts a new run in line, by its age.
func (p *Partition) enqueue(r *run) {
	l := p.lanes[r.lane()]
	if l == nil {
		l = &lane{}
		p.lanes[r.lane()] = l
	}
	l.queue = slices.Insert(l.queue, sort.Search(len(l.queue), func(i int) bool { return l.queue[i].At.After(r.At) }), r)
	r.queued, p.inLine = true, p.inLine+1
}

// awaitSlot gives a new run its slot if it can. One that would wait for its own ancestor could wait for ever.
func (d *decision) awaitSlot(r *run) {
	if d.grantSlots(r.lane()); !r.queued || !d.Open(r.Run) {
		return
	}
	for _, holder := range d.lanes[r.lane()].holding {
		if slices.Contains(r.Cause.Holders, holder.Run) {
			d.close(r, orchestrate.StatusFailed, fmt.Sprintf(
				"not started: it needs the slot of rule %s%s, which is held by run %s, one of its own causes", r.Rule, forKey(r.Slot.Key), holder.Run))
			return
		}
	}
}

func (d *decision) grantSlots(key ruleKey) {
	for l := d.lanes[key]; l != nil && len(l.queue) > 0 && d.admits(l, l.queue[0].Opened); l = d.lanes[key] {
		id := l.queue[0].Run
		d.record(Record{Granted: &Granted{id}})
		d.takeUp(work{run: id})
	}
}

func (p *Partition) applyGranted(record Record) {
	r := p.runs[record.Granted.Run]
	l := p.lanes[r.lane()]
	l.queue, l.holding = without(l.queue, r), append(l.holding, r)
	r.queued, r.records = false, append(r.records, record)
	p.inLine, p.rendering = p.inLine-1, p.rendering+1
}

func (p *Partition) leaveLane(r *run) {
	l := p.lanes[r.lane()]
	if r.queued {
		l.queue, p.inLine = without(l.queue, r), p.inLine-1
	} else {
		l.holding = without(l.holding, r)
	}
	if len(l.queue)+len(l.holding) == 0 {
		delete(p.lanes, r.lane())
	}
}

// Line is where a run that awaits a slot stands.
type Line struct {
	Rule string `pack:"rule"`
	Key  string `pack:"key"`
	// Holders are the runs that have the slots, and Ahead counts those that get one first.
	Holders []string `pack:"holders"`
	Ahead   int      `pack:"ahead"`
}

// Line returns nil for a run that awaits no slot.
func (p *Partition) Line(id string) *Line {
	r := p.runs[id]
	if r == nil || !r.queued {
		return nil
	}
	l := p.lanes[r.lane()]
	line := &Line{Rule: r.Rule, Key: r.Slot.Key, Ahead: slices.Index(l.queue, r)}
	for _, holder := range l.holding {
		line.Holders = append(line.Holders, holder.Run)
	}
	return line
}

func (l *Line) String() string {
	const mostShown = 5
	holders := strings.Join(l.Holders[:min(len(l.Holders), mostShown)], ", ")
	if len(l.Holders) > mostShown {
		holders += fmt.Sprintf(" and %d more", len(l.Holders)-mostShown)
	}
	return fmt.Sprintf("it is number %d in line for a slot of rule %s%s, held by %s", l.Ahead+1, l.Rule, forKey(l.Key), holders)
}

func without(runs []*run, r *run) []*run {
	i := slices.Index(runs, r)
	return slices.Delete(runs, i, i+1)
}
