// Package replay runs stored events through today's files, and says how the outcome
// would differ from what happened.
//
// The world is taken to answer as it did: a step that ran then gives the same result
// now, and takes as long. Every event comes from the log, the master's own too, so those
// that the simulation sends start no rule.
package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Filter selects what is compared. Other events are replayed all the same, as the controls count them.
type Filter struct {
	Since time.Time
	// Tag is a glob.
	Rule, Tag string
	// Limit keeps only this many of the newest.
	Limit int
}

// Past is a stretch of a master's log.
type Past struct {
	*sim.Trace
	end        time.Time
	remembered []*core.Remembered
	pauses     []core.Paused
	switched   map[string]bool // the rules in pauses

	clock     clock
	matched   map[string]clock // as it stood when each event was matched
	deadlines map[core.Reaction]time.Time
}

// clock is how far a master is known to have come: the time of its last decision,
// and the deadline of the last debounce that it released.
type clock struct{ decided, rung time.Time }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (p *Past) keepTime(r core.Record) {
	switch {
	case r.Matched != nil:
		p.matched[r.Matched.ID] = p.clock
	case r.Reacted != nil:
		p.clock.decided = later(p.clock.decided, r.Reacted.At)
	case r.Closed != nil:
		p.clock.decided = later(p.clock.decided, r.Closed.At)
	case r.Collected != nil:
		p.deadlines[r.Collected.Reaction] = r.Collected.Until
	case r.Released != nil:
		p.clock.rung = later(p.clock.rung, p.deadlines[*r.Released])
	}
}

// NewPast returns a past without records, whose log is read at a time.
func NewPast(now time.Time) *Past {
	return &Past{Trace: sim.NewTrace(), end: now, switched: map[string]bool{}, matched: map[string]clock{}, deadlines: map[core.Reaction]time.Time{}}
}

// Rules lists the rules that have had a say.
func (p *Past) Rules() []string { return rulesOf(p.Events...) }

// Add takes in the log's next record.
func (p *Past) Add(r core.Record) {
	p.keepTime(r)
	switch p.Trace.Add(r); {
	case r.Remembered != nil:
		p.remembered = append(p.remembered, r.Remembered)
	case r.Paused != nil:
		p.pauses, p.switched[r.Paused.Rule] = append(p.pauses, *r.Paused), true
	case r.Reacted != nil && r.Reacted.Outcome == reactor.Paused && !p.switched[r.Reacted.Rule]:
		// It was paused before this stretch began.
		p.pauses, p.switched[r.Reacted.Rule] = append(p.pauses, core.Paused{Rule: r.Reacted.Rule, On: true}), true
	}
}

// Lead returns how much of the log before an event bears on what the controls make of it.
func Lead(rules *reactor.Rules) time.Duration {
	lead := time.Second // a commit may be stamped a little before its events
	for _, rule := range rules.All() {
		c := rule.Controls
		if lead = max(lead, c.Within+c.Throttle+c.Debounce+c.DebounceMax); c.Limit > 0 || c.Debounce > 0 {
			lead = max(lead, 24*time.Hour) // nothing bounds a run, or a burst without a max
		}
	}
	return lead
}

// origin returns the latest time, up to since, at which no run was open and no debounce waiting.
func (p *Past) origin(since time.Time) time.Time {
	for _, event := range slices.Backward(p.Events) {
		unsettled := slices.ContainsFunc(event.Reactions, func(r *sim.Reaction) bool {
			return r.Outcome == "" || !r.At.Before(since) || slices.ContainsFunc(r.Runs, func(run *sim.Run) bool { return !cmp.Or(run.End, p.end).Before(since) })
		})
		if unsettled && event.Time.Before(since) {
			since = event.Time
		}
	}
	return since
}

// Run replays the past.
func Run(ctx context.Context, site sim.Site, past *Past, filter Filter) (*Report, error) {
	origin := past.origin(filter.Since)
	events := slices.DeleteFunc(slices.Clone(past.Events), func(e *sim.Event) bool { return e.Time.Before(origin) })
	r := newReplayer(site, past)
	var err error
	if r.sim, err = sim.New(ctx, site, sim.World{Start: origin, Minions: r.minions, Pillar: r.pillar, Stub: r.stub, Opened: r.opened, Isolated: true}); err != nil {
		return nil, err
	}
	defer r.sim.Close()
	for _, fact := range past.remembered {
		if fact.At.Before(origin) {
			r.sim.Remember(fact)
		}
	}
	for _, pause := range past.pauses {
		r.sim.Tell(pause.At, core.Pausing{Rule: pause.Rule, By: pause.By, Pause: pause.On})
	}
	for _, event := range events {
		// A busy master reads an event late, and may then be late with a timer too.
		then := past.matched[event.ID]
		if err := r.sim.Advance(ctx, later(event.Time.Add(event.Age()), then.rung)); err != nil {
			return nil, err
		}
		if err := r.sim.Lag(ctx, then.decided); err != nil {
			return nil, err
		}
		r.sim.Send(r.retold(*event.Event))
	}
	if err := r.sim.Advance(ctx, later(past.end, past.clock.decided)); err != nil {
		return nil, err
	}
	return r.compare(r.selected(events, filter), filter.Rule), nil
}

type replayer struct {
	site    sim.Site
	past    *Past
	sim     *sim.Sim
	runs    map[string]*sim.Run // of the past, by place
	ids     map[string]string   // of the simulation's runs, by place
	minions map[string]value.Map
	base    value.Map // the master's pillar, as last stored
}

func newReplayer(site sim.Site, past *Past) *replayer {
	r := &replayer{site: site, past: past, runs: map[string]*sim.Run{}, ids: map[string]string{}, minions: map[string]value.Map{}}
	for _, run := range sim.Family(past.Runs...) {
		if r.runs[run.Place] = run; run.Base.Len() > 0 {
			r.base = run.Base
		}
		for _, step := range run.Steps() {
			for _, id := range step.Minions() {
				r.minions[id] = value.Map{}
			}
		}
	}
	return r
}

// retold has an event's cause name the simulation's runs, which hold the slots now.
func (r *replayer) retold(event reactor.Event) reactor.Event {
	var holders []string
	for _, id := range event.Cause.Holders {
		if then := r.past.Run(id); then != nil && r.ids[then.Place] != "" {
			holders = append(holders, r.ids[then.Place])
		}
	}
	event.Cause.Holders = holders
	return event
}

func (r *replayer) selected(events []*sim.Event, f Filter) []*sim.Event {
	tag := glob.Compile(cmp.Or(f.Tag, "*"))
	events = slices.DeleteFunc(events, func(e *sim.Event) bool {
		return e.Time.Before(f.Since) || !tag.Match(e.Tag) || f.Rule != "" && len(ofRule(e, f.Rule))+len(ofRule(r.sim.Event(e.ID), f.Rule)) == 0
	})
	if f.Limit > 0 {
		events = events[max(len(events)-f.Limit, 0):]
	}
	return events
}

// pillar stands in for external pillar, which is not asked, with what runs had of it.
func (r *replayer) pillar(run *sim.Run, files value.Map) value.Map {
	if len(r.site.Settings.ExtPillar) == 0 {
		return files
	}
	if then := r.runs[run.Place]; then != nil && then.Base.Len() > 0 {
		return files.Merge(then.Base)
	}
	return files.Merge(r.base)
}

func (r *replayer) stub(run *sim.Run, step *sim.Step) sim.Stub {
	var then *sim.Step
	if old := r.runs[run.Place]; old != nil {
		then = old.Step(step.Place)
	}
	if then == nil || len(then.Tries) == 0 {
		return untried(step)
	}
	try := then.Tries[min(len(step.Tries), len(then.Tries))-1]
	same := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !alike(then.Kwargs.Get(key), step.Kwargs.Get(key)) })
	}
	stub := sim.Stub{Takes: r.takes(try), Decision: try.Decision}
	switch {
	case try.Skipped() && step.HasGate():
		return sim.Stub{Skipped: true}
	case try.Result != nil && !then.State().Ran:
		return untried(step)
	case step.Fun == "natron.rollout" && same("tgt", "tgt_type", "expr_form") && try.Minions != nil:
		return sim.Stub{Targets: try.Minions}
	case then.Nests, step.Fun == "natron.approval":
		return stub
	case step.IsReal() && !isJob(step) && (try.Result == nil || !alike(then.Kwargs, step.Kwargs)):
		return sim.Stub{}
	case try.Result == nil:
		return sim.Stub{Result: new(sim.Success(false)), Takes: sim.Forever}
	}
	stub.Result = try.Result
	return stub
}

// takes has a step end when it did, unless it now begins after that.
func (r *replayer) takes(try *sim.Try) time.Duration {
	if rest := try.End.Sub(r.sim.Now()); rest >= 0 {
		return rest
	}
	return try.End.Sub(try.Start)
}

func isJob(step *sim.Step) bool {
	return step.Fun == "salt.function" || step.Fun == "salt.state" || step.Fun == "salt.execute"
}

// untried is for a step of which the log knows nothing. Nor does it know whom a target would mean.
func untried(step *sim.Step) sim.Stub {
	if isJob(step) {
		return sim.Stub{Result: new(sim.Success(false))}
	}
	return sim.Stub{}
}

// opened repeats a cancel that a person made. Others are the core's, to make again or not.
func (r *replayer) opened(run *sim.Run) {
	r.ids[run.Place] = run.ID
	if then := r.runs[run.Place]; then != nil && strings.HasPrefix(then.Cancelled, "cancelled by ") {
		r.sim.Tell(then.End, core.Cancelled{Run: run.ID, Reason: then.Cancelled})
	}
}
