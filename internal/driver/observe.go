package driver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/reactor"
)

// At a stop, the observer gets this long to reach the end of the log.
const observeTime = 2 * time.Second

// observer follows the log beside the loop, and makes facts of its records. The loop
// never waits for it, so neither a slow log file nor tracing holds up a run.
type observer struct {
	driver *Driver
	next   uint64
	// The runs and matches that are open. Those from before a restart are looked up when first met.
	runs    map[string]*observedRun
	matches map[string]*observedEvent
	events  journal.Commit // in which an event was last looked up
}

type observedEvent struct {
	event *reactor.Event
	open  int
}

// newObserver starts after what the log holds now.
func newObserver(d *Driver) *observer {
	return &observer{driver: d, next: d.log.Head() + 1, runs: map[string]*observedRun{}, matches: map[string]*observedEvent{}}
}

// run follows the log until looping ends, and then reads the commits of the stop.
func (o *observer) run(looping context.Context) error {
	ctx, giveUp := context.WithCancel(context.WithoutCancel(looping))
	defer giveUp()
	defer context.AfterFunc(looping, func() { time.AfterFunc(observeTime, giveUp) })()
	err := o.driver.follow(looping, o.next, func(commit journal.Commit) { o.see(ctx, commit) })
	for log := o.driver.log; err == nil && o.next <= log.Head() && ctx.Err() == nil; {
		commit, err := log.Read(ctx, o.next)
		if err != nil {
			break // the loop has said what is wrong with the log
		}
		o.see(ctx, commit)
	}
	return err
}

// follow gives see each commit from a sequence number on, until ctx ends.
func (d *Driver) follow(ctx context.Context, from uint64, see func(journal.Commit)) error {
	err := d.log.Follow(ctx, from, func(commit journal.Commit) error { see(commit); return nil })
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("follow the log: %w", err)
}

func (d *Driver) tell(fact Fact) {
	if report(d.config.Logger, fact); d.config.Observe != nil {
		d.config.Observe(fact)
	}
}

func (o *observer) see(ctx context.Context, commit journal.Commit) {
	for _, r := range commit.Records {
		switch {
		case commit.Foreign:
			o.pass(r)
		case r.Event != nil:
			o.driver.tell(EventStored{r.Event})
		case r.Matched != nil:
			o.matched(ctx, r.Matched)
		case r.Reacted != nil:
			o.reacted(ctx, r.Reacted)
		case r.Opened != nil:
			run := o.open(ctx, r.Opened)
			o.driver.tell(RunOpened{&run.Run})
		case r.Run() != "":
			o.advance(ctx, r)
		}
	}
	o.next, o.events = commit.Seq+1, journal.Commit{}
}

// pass forgets what another master has taken over, and now tells of.
func (o *observer) pass(r core.Record) {
	if delete(o.runs, r.Run()); r.Reacted != nil {
		delete(o.matches, r.Reacted.Reaction.Event)
	}
}

func (o *observer) matched(ctx context.Context, m *core.Matched) {
	if o.events.Seq != m.At.Seq {
		o.events, _ = o.driver.log.Read(ctx, m.At.Seq) // retention may have been quicker
	}
	now := time.Now()
	e := &observedEvent{event: &reactor.Event{ID: m.ID, Time: now}}
	if records := o.events.Records; m.At.Index < len(records) && records[m.At.Index].Event != nil {
		e.event = withoutData(records[m.At.Index].Event)
	}
	if len(m.Matches) > 0 && m.Matches[0].Outcome != "" { // or else another partition tells
		o.driver.tell(EventMatched{e.event, now})
	}
	e = cmp.Or(o.matches[m.ID], e)
	for i, match := range m.Own {
		if match.Outcome == reactor.Ran {
			o.matches[m.ID], e.open = e, e.open+1
		} else {
			o.driver.tell(RuleDecided{e.event, i, match.Rule, match.Outcome, match.Detail, now})
		}
	}
}

func (o *observer) reacted(ctx context.Context, r *core.Reacted) {
	id := r.Reaction.Event
	e := o.matches[id]
	if e == nil {
		e = &observedEvent{event: &reactor.Event{ID: id, Time: r.At}}
		if past, err := o.driver.history.Event(ctx, id); err == nil {
			e.event = withoutData(past.Event)
		}
	}
	if e.open--; e.open == 0 {
		delete(o.matches, id)
	}
	o.driver.tell(RuleDecided{e.event, r.Reaction.Match, r.Rule, r.Outcome, r.Detail, r.At})
}

func withoutData(e *reactor.Event) *reactor.Event {
	return &reactor.Event{ID: e.ID, Tag: e.Tag, Time: e.Time, Source: e.Source, Cause: e.Cause}
}
