package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/reactor"
)

// Event is an event with what became of it.
type Event struct {
	*reactor.Event
	// Decided is false until every rule has had its say.
	Decided   bool
	Reactions []Reaction

	origins []origin // of the Reactions, by number
}

// Reaction is what one rule, or one of its files, made of an event.
type Reaction struct {
	Rule, File string
	Key        string
	// Outcome is empty while the file is being rendered, or a debounce waits.
	Outcome reactor.Outcome
	Detail  string
	Runs    []string
}

// origin is a reaction's number among the matches, and the partition that has it.
type origin struct{ number, partition int }

// Event returns an event as it stands.
func (h *History) Event(ctx context.Context, id string) (*Event, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	cursor := h.snapshot().Cursor
	entry, err := h.events.get(h, id)
	if err != nil {
		return nil, fmt.Errorf("event %w", err)
	}
	commit, err := h.read(ctx, entry.At.Seq)
	if err != nil {
		return nil, err
	}
	event := &Event{Event: recordAt(commit, entry.At).Event, Decided: !cursor.Before(entry.At) && entry.Open == 0}
	if event.Event == nil {
		return nil, fmt.Errorf("event %w", h.gone(id))
	}
	for _, seq := range entry.Commits {
		if commit, err = h.read(ctx, seq); err != nil {
			return nil, err
		}
		for _, record := range commit.Records {
			event.apply(record, commit.Partition)
		}
	}
	return event, nil
}

func (e *Event) apply(r core.Record, partition int) {
	switch {
	case r.Matched != nil && r.Matched.ID == e.ID:
		for number, m := range r.Matched.Own {
			reaction := Reaction{Rule: m.Rule, File: strings.Join(m.Files, ", "), Key: m.Key, Detail: m.Detail}
			if m.Outcome != reactor.Ran {
				reaction.Outcome = m.Outcome
			}
			at, _ := e.find(number + 1)
			e.Reactions, e.origins = slices.Insert(e.Reactions, at, reaction), slices.Insert(e.origins, at, origin{number, partition})
		}
	case r.Opened != nil && r.Opened.Cause.Event == e.ID && r.Opened.Parent == nil && r.Opened.Request.Retry == "":
		reaction := e.reaction(r.Opened.Match, partition)
		reaction.Runs = append(reaction.Runs, r.Opened.Run)
	case r.Reacted != nil && r.Reacted.Reaction.Event == e.ID:
		reaction := e.reaction(r.Reacted.Reaction.Match, partition)
		reaction.Outcome, reaction.Detail = r.Reacted.Outcome, r.Reacted.Detail
	case r.Collected != nil && r.Collected.Reaction.Event == e.ID:
		e.reaction(r.Collected.Reaction.Match, partition).Detail = "debouncing until " + r.Collected.Until.Format(time.RFC3339)
	}
}

func (e *Event) find(number int) (first int, found bool) {
	return slices.BinarySearchFunc(e.origins, number, func(o origin, number int) int { return o.number - number })
}

// reaction finds a match by its number. Masters whose rules differ may each have given that to
// another, and a split may have moved the match to another partition.
func (e *Event) reaction(number, partition int) *Reaction {
	first, found := e.find(number)
	if !found {
		return &Reaction{} // retention has removed it
	}
	for i := first; i < len(e.origins) && e.origins[i].number == number; i++ {
		if e.origins[i].partition == partition {
			return &e.Reactions[i]
		}
	}
	return &e.Reactions[first]
}

// Decided returns an event once every rule has had its say, and the runs have been opened.
func (h *History) Decided(ctx context.Context, id string) (*Event, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	entry, err := h.events.get(h, id)
	if err != nil {
		return nil, fmt.Errorf("event %w", err)
	}
	err = h.await(ctx, anyCommit, func() (bool, error) { return !h.snapshot().Cursor.Before(entry.At), nil })
	if err != nil {
		return nil, err
	}
	err = h.await(ctx, id, func() (bool, error) {
		entry, err := h.events.get(h, id)
		return entry.Open == 0, err
	})
	if err != nil {
		return nil, err
	}
	return h.Event(ctx, id)
}

// EventFilter selects events. A zero field selects all.
type EventFilter struct {
	// Tag is a glob.
	Tag string
	// Keep narrows the tags further.
	Keep func(tag string) bool
	// Rule is one whose tag matched the event, whatever came of that.
	Rule string
	// The event's time is at or after Since, and before Until.
	Since, Until time.Time
	// Before is the id of the last event on the page before.
	Before string
	Limit  int
}

// Events lists events, the newest first.
func (h *History) Events(ctx context.Context, f EventFilter) ([]*reactor.Event, error) {
	places, err := h.findEvents(ctx, f)
	if err != nil {
		return nil, err
	}
	return h.readEvents(ctx, places)
}

func (h *History) findEvents(ctx context.Context, f EventFilter) (places []core.Position, err error) {
	if err := h.settle(ctx); err != nil {
		return nil, err
	}
	// An event's time may be older than its id, but is never newer.
	var low string
	if !f.Since.IsZero() {
		low = ids.Clock(max(f.Since.UnixMicro(), 0)).Event(0)
	}
	err = h.events.scan(ctx, h, span{low, f.Before}, newQuery("", f.Rule, f.Tag, f.Since, f.Until), func(_ string, e *eventEntry) bool {
		if f.Keep == nil || f.Keep(e.Tag) {
			places = append(places, e.At)
		}
		return f.Limit == 0 || len(places) < f.Limit
	})
	return places, err
}

func (h *History) readEvents(ctx context.Context, places []core.Position) (events []*reactor.Event, err error) {
	var commit journal.Commit
	for _, at := range places {
		if commit.Seq != at.Seq {
			if commit, err = h.read(ctx, at.Seq); err != nil {
				return nil, err
			}
		}
		if event := recordAt(commit, at).Event; event != nil {
			events = append(events, event)
		}
	}
	return events, nil
}

// After returns the position from which to follow events: that of the event with
// this id, or the end of the log if the id is empty.
func (h *History) After(ctx context.Context, id string) (core.Position, error) {
	if id == "" {
		err := h.log.Sync(ctx)
		return core.Position{Seq: h.log.Head() + 1, Index: -1}, err
	}
	if err := h.CatchUp(ctx); err != nil {
		return core.Position{}, err
	}
	entry, err := h.events.get(h, id)
	if err != nil {
		return core.Position{}, fmt.Errorf("event %w", err)
	}
	return entry.At, nil
}

// FollowEvents gives see each event after a position whose tag matches a glob,
// in the order of the log, until ctx ends or see fails.
func (h *History) FollowEvents(ctx context.Context, after core.Position, tag string, see func(*reactor.Event) error) error {
	pattern := glob.Compile(cmp.Or(tag, "*"))
	return h.log.Follow(ctx, after.Seq, func(commit journal.Commit) error {
		for i, r := range commit.Records {
			if r.Event != nil && after.Before(core.Position{Seq: commit.Seq, Index: i}) && pattern.Match(r.Event.Tag) {
				if err := see(r.Event); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// FollowMatches is [History.FollowEvents] for the events that a rule's tag matched.
func (h *History) FollowMatches(ctx context.Context, after core.Position, tag, rule string, see func(*reactor.Event) error) error {
	pattern, from := glob.Compile(cmp.Or(tag, "*")), after.Seq
	if after.Index < 0 {
		after = core.Position{} // from the end of the log, where earlier events may be still to match
	}
	return h.log.Follow(ctx, from, func(commit journal.Commit) error {
		var places []core.Position
		for _, r := range commit.Records {
			if m := r.Matched; m != nil && after.Before(m.At) && leads(m, rule) {
				places = append(places, m.At)
			}
		}
		events, err := h.readEvents(ctx, places)
		for _, event := range events {
			if err == nil && pattern.Match(event.Tag) {
				err = see(event)
			}
		}
		return err
	})
}

// leads reports whether a partition has a rule's first match of an event. Others may have further ones.
func leads(m *core.Matched, rule string) bool {
	first := slices.IndexFunc(m.Matches, func(m reactor.Match) bool { return m.Rule == rule })
	return first >= 0 && m.Matches[first].Outcome != ""
}
