package history

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// MaxMinutes is how far back [History.Activity] reaches. Each minute takes the
// place of the one this long before it, so retention has nothing to remove.
const MaxMinutes = 24 * 60

// maxFaulty is how many rules one minute names.
const maxFaulty = 5

// Minute counts what happened in one minute: the events that are not routine, the runs that ended, and the
// faults of rules. Faulty names the first few rules that had one.
type Minute struct {
	Start     time.Time `pack:"t"`
	Events    int       `pack:"e"`
	Succeeded int       `pack:"s"`
	Failed    int       `pack:"f"`
	Cancelled int       `pack:"c"`
	Faults    int       `pack:"x"`
	Faulty    []string  `pack:"r"`
}

// IsRoutine reports whether a tag is one that every run or job has.
func IsRoutine(tag string) bool {
	return slices.ContainsFunc([]string{"salt/run/", "salt/wheel/", "salt/job/", "natron/run/"}, func(p string) bool { return strings.HasPrefix(tag, p) })
}

func minuteKey(t time.Time) string { return strconv.FormatInt(t.Unix()/60%MaxMinutes, 10) }

// noteActivity counts a record in its minute. The caller holds mu.
func (h *History) noteActivity(r core.Record) {
	switch {
	case r.Event != nil && !IsRoutine(r.Event.Tag):
		h.minute(r.Event.Time).Events++
	case r.Matched != nil:
		for _, m := range r.Matched.Matches {
			h.noteFault(m.Rule, r.Matched.ID, m.Outcome)
		}
	case r.Reacted != nil:
		h.noteFault(r.Reacted.Rule, r.Reacted.Reaction.Event, r.Reacted.Outcome)
	case r.Closed == nil:
	case r.Closed.Status == orchestrate.StatusSucceeded:
		h.minute(r.Closed.At).Succeeded++
	case r.Closed.Status == orchestrate.StatusFailed:
		h.minute(r.Closed.At).Failed++
	default:
		h.minute(r.Closed.At).Cancelled++
	}
}

// noteFault counts a rule's fault in the minute of its event.
func (h *History) noteFault(rule, event string, outcome reactor.Outcome) {
	if !outcome.Faulty() || rule == "" {
		return
	}
	e, _ := h.events.find(h, event) // one that is gone has no time, and counts nowhere
	m := h.minute(e.Time)
	if m.Faults++; len(m.Faulty) < maxFaulty && !slices.Contains(m.Faulty, rule) {
		m.Faulty = append(m.Faulty, rule)
	}
}

func (h *History) minute(t time.Time) *Minute {
	start, key := t.Truncate(time.Minute), minuteKey(t)
	m, _ := h.minutes.find(h, key) // one that is not there yet is empty
	switch {
	case m.Start.After(start):
		return &Minute{} // more than a day late
	case m.Start.Before(start):
		*m = Minute{Start: start}
	}
	h.minutes.changed[key] = m
	return m
}

// Activity returns the n minutes up to and including that of now, the oldest first.
func (h *History) Activity(ctx context.Context, now time.Time, n int) ([]Minute, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	minutes := make([]Minute, n)
	for i := range minutes {
		start := now.Truncate(time.Minute).Add(time.Duration(i+1-n) * time.Minute)
		m, err := h.minutes.get(h, minuteKey(start))
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if !m.Start.Equal(start) {
			m = Minute{Start: start}
		}
		minutes[i] = m
	}
	return minutes, nil
}

// Changed returns the number of the last commit once that is not the given one. With
// the id of a run, only the commits that concern it count.
func (h *History) Changed(ctx context.Context, run string, seen uint64) (last uint64, err error) {
	if err := h.CatchUp(ctx); err != nil {
		return seen, err
	}
	err = h.await(ctx, run, func() (bool, error) {
		if last = h.snapshot().Seq; run != anyCommit {
			summary, err := h.runs.get(h, run)
			if err != nil {
				return false, err
			}
			last = summary.Commits[len(summary.Commits)-1]
		}
		return last != seen, nil
	})
	return last, err
}
