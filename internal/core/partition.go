// Package core decides. A partition holds a cursor into the log, the reactions
// and runs that are open, and their timers. It reads no clock and does no I/O, so
// live running, recovery and tests share one logic.
//
// The driver must keep to this order:
//
//  1. Give [Partition.Decide] an input, and keep the records and effects.
//  2. Commit the records of any number of decisions, followed by
//     [Partition.Progress], as one atomic write.
//  3. Carry out the effects. Those that are [Effect.Early] may go before step 2.
//
// A crash before step 2 leaves the cursor where it was, so the events arrive
// again and nothing has started. After a crash past step 2, [Partition.Apply]
// rebuilds the state and [Recovered] takes up what was under way.
package core

import (
	"container/list"
	"time"

	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Past these, further events wait in the log and not in memory.
const (
	maxRendering = 20_000
	maxQueued    = 100_000
	maxHeld      = 256 << 20
)

// Config is fixed for a partition's life.
type Config struct {
	// Master is the master's id, under which a runbook's results are returned.
	Master string
	// MaxSteps is how many steps may be performed at once.
	MaxSteps int
	// Repeatable says whether a step that a crash cut off may be performed again.
	Repeatable func(orchestrate.Task) bool
	// Delegates, if set, says whether a step may be performed before its start is durable.
	// All runs wait for its answer, so it must not ask a registry, which may start a plugin.
	Delegates func(orchestrate.Task) bool
	// Index says which of the Layout's partitions this is.
	Layout Layout
	Index  int
}

// Partition is not safe for concurrent use.
type Partition struct {
	config Config
	codec  pack.Codec
	last   decision

	// What follows from the records.
	progress   Progress
	base       *Base
	triggers   map[string]*trigger
	runs       map[string]*run
	jobs       map[string]*job
	heard      map[string]*Heard
	paused     map[string]*Paused
	memories   map[memoryOf]*memory
	bursts     map[ruleKey]*burst
	burstOrder list.List // the oldest first
	burstSize  int
	lanes      map[ruleKey]*lane
	inLine     int // runs that await a slot
	clocks     map[string]*clock
	catchers   catchers
	timers     timers
	repeats    map[repeatKey]*Repeated
	attempts   map[work]int
	rendering  int // open matches, and runs without a plan
	busy       int // started steps
	held       int // bytes of the events of open matches, and of runs that have not begun

	// What [Recovered] works out anew.
	latest   time.Time // of the last event that arrived
	queue    []stepRef
	suspects suspects
	draining bool
	limits   map[string]int // of the rules that serve, by name
}

// New returns an empty partition. Apply what the log holds, then give it [Recovered].
func New(config Config) *Partition {
	return &Partition{
		config:   config,
		progress: Progress{Stopped: true},
		base:     &Base{},
		triggers: map[string]*trigger{},
		runs:     map[string]*run{},
		jobs:     map[string]*job{},
		heard:    map[string]*Heard{},
		paused:   map[string]*Paused{},
		memories: map[memoryOf]*memory{},
		bursts:   map[ruleKey]*burst{},
		lanes:    map[ruleKey]*lane{},
		clocks:   map[string]*clock{},
		repeats:  map[repeatKey]*Repeated{},
		attempts: map[work]int{},
	}
}

// Decide returns the records and the effects that follow from an input. The
// records have been applied. Both slices are good only until the next call.
func (p *Partition) Decide(now time.Time, in Input) ([]Record, []Effect) {
	// The log keeps microseconds, and a recovered partition must equal a live one.
	d := &p.last
	*d = decision{p, now.Truncate(time.Microsecond).UTC(), emptied(d.records), emptied(d.effects)}
	in.decide(d)
	d.grantWorkers()
	return d.records, d.effects
}

// emptied returns a slice to use again, unless it has grown large.
func emptied[T any](s []T) []T {
	if clear(s); cap(s) > 64 {
		return nil
	}
	return s[:0]
}

// Apply makes the change that a record states.
func (p *Partition) Apply(r Record) {
	switch {
	case r.Matched != nil:
		p.applyMatched(r.Matched)
	case r.Reacted != nil:
		p.applyReacted(r.Reacted)
	case r.Opened != nil:
		p.applyOpened(r.Opened)
	case r.Base != nil:
		p.base = r.Base
	case r.Planned != nil:
		p.applyPlanned(r.Planned)
	case r.Stepped != nil:
		run := p.runs[r.Stepped.Run]
		for _, e := range r.Stepped.Effects {
			if e.Wake != nil && e.Wake.JID != "" {
				e.Wake = p.jobs[e.Wake.JID].wake()
			}
			run.machine().Apply(e)
		}
		p.track(run, r)
		p.stow(run)
	case r.Stowed != nil:
		p.applyStowed(r.Stowed)
	case r.Settled != nil:
		p.applySettled(r)
	case r.Sent != nil:
		p.applySent(r)
	case r.Answered != nil:
		p.applyAnswered(r)
	case r.Caught != nil:
		p.applyCaught(r)
	case r.Heard != nil:
		p.heard[r.Heard.Minion] = r.Heard
	case r.Closed != nil:
		p.applyClosed(r.Closed)
	case r.Repeated != nil:
		p.repeats[repeatKey{r.Repeated.Root, r.Repeated.Link}] = r.Repeated
	case r.Attempted != nil:
		p.attempts[work{r.Attempted.Reaction, r.Attempted.Run}] = r.Attempted.Count
	case r.Progress != nil:
		p.progress = *r.Progress
	default:
		p.applyControl(r)
	}
}

func (p *Partition) applyControl(r Record) {
	switch {
	case r.Paused != nil:
		p.applyPaused(r.Paused)
	case r.Remembered != nil:
		p.applyRemembered(r.Remembered)
	case r.Collected != nil:
		p.applyCollected(r.Collected)
	case r.Released != nil:
		p.applyReleased(r.Released)
	case r.Granted != nil:
		p.applyGranted(r)
	case r.Ticked != nil:
		p.applyTicked(r.Ticked)
	}
}

// Progress returns the record that ends a commit. Pass stopped for the last one
// of an orderly stop.
func (p *Partition) Progress(stopped bool) Record {
	return Record{Progress: &Progress{p.progress.Cursor, p.progress.Clock, stopped}}
}

// Cursor returns the position of the last event that arrived.
func (p *Partition) Cursor() Position { return p.progress.Cursor }

// Load says how much work a partition holds.
type Load struct {
	Runs      int `pack:"runs"`      // open
	Rendering int `pack:"rendering"` // reactions and runs that await their templates
	Queued    int `pack:"queued"`    // steps that await a worker
	Busy      int `pack:"busy"`      // steps being performed
	held      int `pack:"-"`
}

// Load returns how much work the partition holds.
func (p *Partition) Load() Load { return Load{len(p.runs), p.rendering, len(p.queue), p.busy, p.held} }

// Plus returns the load of two partitions together.
func (l Load) Plus(other Load) Load {
	return Load{l.Runs + other.Runs, l.Rendering + other.Rendering, l.Queued + other.Queued, l.Busy + other.Busy, l.held + other.held}
}

// Full reports that further events should wait in the log.
func (l Load) Full() bool {
	return l.Rendering >= maxRendering || l.Queued >= maxQueued || l.held >= maxHeld
}

// Open reports whether a run has begun and not ended.
func (p *Partition) Open(run string) bool { return p.runs[run] != nil }

// decision collects what follows from one input.
type decision struct {
	*Partition
	now     time.Time
	records []Record
	effects []Effect
}

func (d *decision) record(r Record) {
	d.Apply(r)
	d.records = append(d.records, r)
}

func (d *decision) do(e Effect) { d.effects = append(d.effects, e) }

// tick hands out only the microseconds that are this partition's, so no other makes the same id.
func (d *decision) tick() ids.Clock {
	for {
		if c := d.progress.Clock.Next(d.now); int(c%1e6)%d.config.Layout.Count() == d.config.Index {
			return c
		}
	}
}

func trust(event value.Map, trusted bool) value.Map {
	if trusted {
		return value.Unmarked(event, value.Outside).(value.Map)
	}
	return event
}
