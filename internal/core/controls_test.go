package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

type outcomes = map[reactor.Outcome]int

// controlled returns a world in which the tag go/KEY starts the runbook "book" under controls.
func controlled(t *testing.T, controls string, steps ...string) *world {
	rule, err := reactor.ParseRule(valuetest.YAML(t, "{name: r, tag: go/*, key: tag, orchestrate: book, "+controls+"}"))
	require.NoError(t, err)
	runbook := books{}
	for _, fun := range steps {
		runbook["book"] = append(runbook["book"], step("go/a", fun))
	}
	return newWorld(t, runbook, rule)
}

// after lets time pass, and sends events. A restart from a checkpoint, and one from
// the tail after it, come with each call: neither may change anything.
func (w *world) after(d time.Duration, tags ...string) (ids []string) {
	w.takeCheckpoint()
	w.restart()
	w.now = w.now.Add(d)
	w.decide(core.Tick{})
	for _, tag := range tags {
		ids = append(ids, w.emit(tag))
	}
	w.until(nil)
	w.restart()
	w.until(nil)
	return ids
}

// causes lists the event of each run that was opened.
func (w *world) causes() (events []string) {
	for _, o := range w.opened() {
		events = append(events, o.Cause.Event)
	}
	return events
}

func TestThresholdActsOnEveryNthEventInItsWindow(t *testing.T) {
	w := controlled(t, "threshold: {count: 3, within: 1m}")
	w.after(0, "go/a", "go/b")
	w.after(50*time.Second, "go/a")
	w.after(20*time.Second, "go/a", "go/b") // the first of each has left the window
	assert.Empty(t, w.causes())
	ids := w.after(time.Second, "go/a", "go/a", "go/a", "go/a")
	assert.Equal(t, []string{ids[0], ids[3]}, w.causes())
}

func TestThrottleActsOnTheFirstAndMutesItsKey(t *testing.T) {
	w := controlled(t, "throttle: 5m")
	first := w.after(0, "go/a", "go/a", "go/b")
	w.after(4*time.Minute, "go/a")
	assert.Equal(t, 2, w.partition.Rules(w.now)["r"].ThrottledKeys)
	again := w.after(time.Minute, "go/a")
	assert.Equal(t, []string{first[0], first[2], again[0]}, w.causes())
	assert.Equal(t, outcomes{reactor.Ran: 3, reactor.Throttled: 2}, w.outcomes())
}

func TestDebounceActsOnTheLastWithAllThatItCollected(t *testing.T) {
	w := controlled(t, `debounce: {quiet: 30s, max: 70s}, pillar: {ids: "$[[ map(events, .id) ]]", last: "$[[ event.id ]]"}`)
	ids := w.after(0, "go/a", "go/a")
	ids = append(ids, w.after(25*time.Second, "go/a")...)
	ids = append(ids, w.after(25*time.Second, "go/a")...)
	w.after(19 * time.Second)
	assert.Empty(t, w.causes())
	w.after(time.Second)
	require.Equal(t, ids[3:], w.causes())
	pillar := w.opened()[0].Request.Kwargs.Get("pillar")
	assert.True(t, value.Equal(value.NewMap(value.F("last", value.Str(ids[3])), value.F("ids", value.Strings(ids...))), pillar), pillar)
	assert.Equal(t, outcomes{reactor.Ran: 1, reactor.Debounced: 3}, w.outcomes())
	assert.Zero(t, w.partition.Load())
}

func TestABacklogIsDebouncedByItsOwnTimes(t *testing.T) {
	w := controlled(t, "debounce: 30s")
	w.emit("go/a")
	w.now = w.now.Add(time.Hour)
	w.emit("go/a")
	w.finish()
	assert.Equal(t, outcomes{reactor.Ran: 2}, w.outcomes())
}

func TestConcurrency(t *testing.T) {
	t.Run("queue keeps the order", func(t *testing.T) {
		w := controlled(t, "concurrency: 1", "sleep")
		w.after(0, "go/a", "go/a", "go/a", "go/b")
		assert.Equal(t, &core.RuleState{Rule: "r", Holding: 2, Queued: 2}, w.partition.Rules(w.now)["r"])
		start := w.now
		w.finish()
		assert.Equal(t, 3*time.Minute, w.now.Sub(start))
		runs := w.opened()
		assert.Equal(t, []string{runs[0].Run + " go/a", runs[3].Run + " go/a", runs[1].Run + " go/a", runs[2].Run + " go/a"}, w.performed)
	})
	t.Run("the queue follows an edited limit", func(t *testing.T) {
		w := controlled(t, "concurrency: 1", "sleep")
		w.after(0, "go/a", "go/a", "go/a", "go/a", "go/a")
		edit := func(controls string) *core.RuleState {
			w.rules = controlled(t, controls).rules
			w.decide(core.Scheduled{Rules: w.rules})
			w.until(nil)
			return w.partition.Rules(w.now)["r"]
		}
		assert.Equal(t, &core.RuleState{Rule: "r", Holding: 2, Queued: 3}, edit("concurrency: 2"))
		assert.Equal(t, &core.RuleState{Rule: "r", Holding: 2, Queued: 3}, edit("concurrency: 1"))
		w.after(time.Minute)
		assert.Equal(t, &core.RuleState{Rule: "r", Holding: 1, Queued: 2}, w.partition.Rules(w.now)["r"])
		assert.Equal(t, &core.RuleState{Rule: "r", Holding: 3}, edit(""))
	})
	t.Run("skip", func(t *testing.T) {
		w := controlled(t, "concurrency: {limit: 2, overflow: skip}", "sleep")
		w.after(0, "go/a", "go/a", "go/a")
		w.after(time.Minute)
		w.after(0, "go/a")
		assert.Equal(t, outcomes{reactor.Ran: 3, reactor.Skipped: 1}, w.outcomes())
	})
	t.Run("latest spares a run at work", func(t *testing.T) {
		w := controlled(t, "concurrency: {overflow: latest}", "sleep")
		w.after(0, "go/a", "go/a", "go/a")
		w.finish()
		assert.Equal(t, statuses{cancelled, succeeded, succeeded}, w.statuses())
		assert.NotContains(t, w.performed, w.opened()[1].Run+" go/a")
	})
	t.Run("latest supersedes a question", func(t *testing.T) {
		w := controlled(t, "concurrency: {overflow: latest}", "ask")
		w.after(0, "go/a")
		w.after(time.Second, "go/a")
		assert.Equal(t, statuses{cancelled}, w.statuses())
		assert.Equal(t, &core.RuleState{Rule: "r", Holding: 1}, w.partition.Rules(w.now)["r"])
	})
	t.Run("a run does not wait for its own ancestor", func(t *testing.T) {
		w := controlled(t, "concurrency: 1", "send", "sleep")
		w.after(0, "go/a")
		closed := committed(w, func(r core.Record) *core.Closed { return r.Closed })
		require.Len(t, closed, 1)
		assert.Contains(t, closed[0].Errors[0], "held by run "+w.opened()[0].Run)
	})
}

func TestAPausedRulePassesOverItsEvents(t *testing.T) {
	w := controlled(t, "")
	w.decide(core.Pausing{Rule: "r", By: "ada", Pause: true})
	w.after(0, "go/a")
	w.decide(core.Pausing{Rule: "r"})
	w.after(0, "go/a")
	assert.Equal(t, outcomes{reactor.Paused: 1, reactor.Ran: 1}, w.outcomes())
}

func TestATickFiresOnceAndMissedOnesCollapse(t *testing.T) {
	w := controlled(t, "cron: '0 * * * *', timezone: UTC, max_age: 45m")
	ticks := func() (times []string) {
		for _, e := range committed(w, func(r core.Record) *reactor.Event { return r.Event }) {
			if e.Source == eventtag.FromClock {
				times = append(times, fmt.Sprint(e.Time.Format("15:04"), " missed ", e.Data.Get("missed")))
			}
		}
		return times
	}
	w.after(time.Hour) // 04:04
	w.after(time.Minute)
	w.after(3*time.Hour + 50*time.Minute)
	assert.Equal(t, []string{"04:00 missed 0", "07:00 missed 2"}, ticks())
	assert.Len(t, w.opened(), 1, "the second tick is past max_age")
}

func TestManyKeysTakeBoundedMemory(t *testing.T) {
	p := core.New(core.Config{})
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range core.MaxRemembered + 1000 {
		p.Apply(core.Record{Remembered: &core.Remembered{Rule: "r", Throttle: true, Key: fmt.Sprint(i), At: now, Until: now.Add(time.Hour)}})
	}
	state := p.Rules(now)["r"]
	assert.Equal(t, core.MaxRemembered, state.ThrottledKeys)
	assert.Equal(t, fmt.Sprint(core.MaxRemembered+999), state.Throttled[0])
}

// Whatever the order of bursts, crashes, cancels and retries: no limit is passed, no
// slot leaks, every event gets one outcome, and a throttle lets nothing through early.
func TestControlsHoldUnderAnySchedule(t *testing.T) {
	valuetest.CheckOften(t, 1000, func(t *rapid.T) {
		controls := reactor.Controls{
			Limit:    rapid.IntRange(1, 2).Draw(t, "limit"),
			Overflow: rapid.SampledFrom([]reactor.Overflow{reactor.Queue, reactor.Skip, reactor.Latest}).Draw(t, "overflow"),
			Debounce: time.Duration(rapid.IntRange(0, 1).Draw(t, "debounce")) * 30 * time.Second,
			Throttle: time.Duration(rapid.IntRange(0, 1).Draw(t, "throttle")) * 40 * time.Second,
		}
		rule := reactor.Rule{Name: "r", Tags: []string{"go", "up"}, React: []string{"book"}, Controls: controls}
		w := newWorld(t, books{"book": {step("once", "once"), step("ask", "ask")}}, rule)
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 119), 50, 200).Draw(t, "moves") {
			w.move(move)
		}
		w.finish()
		require.Zero(t, w.partition.Load())
		if state := w.partition.Rules(w.now)["r"]; state != nil {
			require.Zero(t, state.Holding+state.Queued+state.Debouncing)
		}

		holding, reacted := map[string]bool{}, map[string]int{}
		var muted time.Time
		for _, r := range committed(w, func(r core.Record) *core.Record { return &r }) {
			switch {
			case r.Granted != nil:
				require.False(t, holding[r.Granted.Run], "granted twice")
				holding[r.Granted.Run] = true
				require.LessOrEqual(t, len(holding), controls.Limit)
			case r.Planned != nil:
				require.True(t, holding[r.Planned.Run], "planned without a slot")
			case r.Closed != nil:
				delete(holding, r.Closed.Run)
			case r.Reacted != nil:
				reacted[r.Reacted.Reaction.Event]++
			case r.Remembered != nil:
				require.False(t, r.Remembered.At.Before(muted))
				muted = r.Remembered.Until
			}
		}
		for _, e := range committed(w, func(r core.Record) *reactor.Event { return r.Event }) {
			if slices.Contains(rule.Tags, e.Tag) {
				require.Equal(t, 1, reacted[e.ID])
			}
		}
	})
}
