package core_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

type (
	books    = map[string][]orchestrate.Step
	statuses = []orchestrate.Status
)

const (
	succeeded = orchestrate.StatusSucceeded
	failed    = orchestrate.StatusFailed
	cancelled = orchestrate.StatusCancelled
)

func TestARunResumesAfterACrash(t *testing.T) {
	w := newWorld(t, books{"deploy": {step("a", "once"), step("b", "again"), step("c", "once")}}, onTag("go", "deploy"))
	w.emit("go")
	w.until(performing("b"))
	w.act(0) // b is performed, and the crash loses its result
	w.runbooks["deploy"] = nil
	w.restart()
	w.finish()
	assert.Equal(t, []string{"a", "b", "b", "c"}, w.steps())
	assert.Equal(t, statuses{succeeded}, w.statuses())
}

func TestAStepThatIsNotSafeToRepeatFailsAsInterrupted(t *testing.T) {
	w := newWorld(t, books{"deploy": {step("a", "once")}}, onTag("go", "deploy"))
	w.emit("go")
	w.until(performing("a"))
	w.act(0)
	w.restart()
	w.finish()
	assert.Equal(t, []string{"a"}, w.steps())
	assert.Equal(t, statuses{failed}, w.statuses())
	assert.Contains(t, w.comments()[0], "interrupted")
}

func TestQueuedStepsAreNotInterrupted(t *testing.T) {
	w := newWorld(t, books{"one": {step("a", "once")}}, onTag("go", "one"))
	w.maxSteps = 1
	w.restart()
	for range 3 {
		w.emit("go")
	}
	w.until(performing("a"))
	assert.EqualExportedValues(t, core.Load{Runs: 3, Queued: 2, Busy: 1}, w.partition.Load())
	w.restart()
	w.finish()
	assert.Equal(t, statuses{failed, succeeded, succeeded}, w.statuses())
}

func TestWaitingHoldsNoWorkerAndOutlastsARestart(t *testing.T) {
	w := newWorld(t, books{"outer": {step("nest", "nest", "nap", "nap")}, "nap": {step("nap", "sleep")}}, onTag("go", "outer"))
	w.maxSteps = 1
	w.restart()
	w.emit("go")
	w.until(nil)
	assert.Equal(t, core.Load{Runs: 3}, w.partition.Load())

	due := w.now.Add(time.Minute)
	w.now = w.now.Add(40 * time.Second)
	w.takeCheckpoint()
	w.restart()
	w.finish()
	assert.Equal(t, due, w.now)
	assert.Equal(t, statuses{succeeded, succeeded, succeeded}, w.statuses())
}

func TestCancelReachesChildrenAndTheirSteps(t *testing.T) {
	w := newWorld(t, books{"outer": {step("nest", "nest", "inner"), step("after", "once")}, "inner": {step("slow", "once")}}, onTag("go", "outer"))
	w.emit("go")
	w.until(performing("slow"))
	w.decide(core.Cancelled{Run: w.opened()[0].Run, Reason: "by a test"})
	w.finish()
	assert.Equal(t, []string{"nest", "slow", "abort"}, w.steps())
	assert.Equal(t, statuses{cancelled, cancelled}, w.statuses())
	assert.Zero(t, w.partition.Load())
}

func TestLoopsAreStopped(t *testing.T) {
	t.Run("a chain ends at its depth", func(t *testing.T) {
		w := newWorld(t, books{"echo": {step("again", "send")}}, onTag("again", "echo"))
		w.emit("again")
		w.finish()
		assert.Len(t, w.opened(), core.MaxDepth)
		matched := committed(w, func(r core.Record) *core.Matched { return r.Matched })
		assert.Equal(t, reactor.LoopStopped, matched[len(matched)-1].Matches[0].Outcome)
	})
	t.Run("a loop that branches ends at its count", func(t *testing.T) {
		w := newWorld(t, books{"echo": {step("again/1", "send"), step("again/2", "send")}}, onTag("again/*", "echo"))
		w.emit("again/0")
		w.finish()
		assert.Len(t, w.opened(), 1+core.MaxRepeats)
		assert.Positive(t, w.outcomes()[reactor.LoopStopped])
	})
	t.Run("so does a runbook that nests itself", func(t *testing.T) {
		w := newWorld(t, books{"self": {step("nest", "nest", "self", "self")}}, onTag("go", "self"))
		w.emit("go")
		w.finish()
		assert.Len(t, w.opened(), 1+core.MaxRepeats)
		assert.NotContains(t, w.statuses(), succeeded)
	})
}

func TestAnEventThatKeepsCrashingTheMasterIsSetAside(t *testing.T) {
	w := newWorld(t, books{"fine": {step("a", "once")}}, onTag("poison", "poison"), onTag("fine", "fine"))
	w.emit("poison")
	w.emit("fine")
	w.emit("fine")
	poison := func(e core.Effect) bool {
		render, ok := e.(core.Render)
		return ok && render.Match.Files[0] == "poison"
	}
	crashes := 0
	for w.until(poison); len(w.due) > 0; w.until(poison) {
		crashes++
		w.restart()
	}
	assert.Equal(t, core.MaxCrashes, crashes)
	assert.Equal(t, map[reactor.Outcome]int{reactor.SetAside: 1, reactor.Ran: 2}, w.outcomes())
	assert.Equal(t, statuses{succeeded, succeeded}, w.statuses())
}

func TestOrderlyStopsAreNotCountedAsCrashes(t *testing.T) {
	w := newWorld(t, books{"slow": {step("a", "again")}}, onTag("go", "slow"))
	w.emit("go")
	for range 2 * core.MaxCrashes {
		w.until(performing("a"))
		w.commit(true)
		w.restart()
	}
	w.finish()
	assert.Equal(t, statuses{succeeded}, w.statuses())
}

func TestIDsNeverRepeatThoughTheClockStepsBack(t *testing.T) {
	w := newWorld(t, books{}, onTag("go", "empty"))
	for range 3 {
		w.emit("go")
		w.finish()
		w.now = w.now.Add(-time.Hour)
		w.restart()
	}
	var ids []string
	for _, o := range w.opened() {
		ids = append(ids, o.Run)
	}
	assert.Equal(t, "20300102030405000000", ids[0])
	assert.IsIncreasing(t, ids)
}

// Whatever the order of events, commits, effects, timers, decisions, cancels, retries
// and crashes: each event reacts once, no step that must not repeat does, no event
// ends two waits of one run, and every run ends. -rapid.checks asks for more schedules.
func TestThePromisesHoldUnderAnySchedule(t *testing.T) {
	runbooks := books{
		"outer": {step("once", "once"), step("again", "again"), step("nest", "nest", "inner", "inner"), step("job", "job"), step("next", "send")},
		"inner": {step("nap", "sleep"), step("once", "once")},
		"last":  {step("once", "fail")},
		"waits": {step("up", "listen"), step("once", "once"), step("ask", "ask"), step("up", "listen")},
	}
	valuetest.CheckOften(t, 500, func(t *rapid.T) {
		w := newWorld(t, runbooks, onTag("go", "outer"), onTag("next", "last"), onTag("go", "waits"))
		w.job = orchestrate.Job{Minions: []string{"m1", "bad", "m3"}, Batch: 2, BatchWait: time.Second, Failhard: rapid.Bool().Draw(t, "failhard")}
		w.maxSteps = rapid.IntRange(1, 4).Draw(t, "workers")
		w.restart()
		w.emit("go")
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 119), 50, 300).Draw(t, "moves") {
			w.move(move)
		}
		w.finish()

		require.Zero(t, w.partition.Load())
		require.Len(t, w.statuses(), len(w.opened()))
		reactions, returns := map[string]int{}, map[string]int{}
		for _, r := range committed(w, func(r core.Record) *core.Reacted { return r.Reacted }) {
			reactions[r.Reaction.Event]++
		}
		for _, e := range committed(w, func(r core.Record) *reactor.Event { return r.Event }) {
			if returns[e.Tag]++; strings.HasPrefix(e.Tag, "salt/job/") {
				require.Equal(t, 1, returns[e.Tag], e.Tag)
			}
			require.Equal(t, map[string]int{"go": 2, "next": 1}[e.Tag], reactions[e.ID], "reactions to %s", e.ID)
		}
		times := map[string]int{}
		for i, id := range w.steps() {
			if times[w.performed[i]]++; id == "once" {
				require.LessOrEqual(t, times[w.performed[i]], 1+w.retried[w.performed[i]], "%s ran again", w.performed[i])
			}
		}
		caught := slices.Sorted(slices.Values(w.caught()))
		require.Equal(t, slices.Compact(slices.Clone(caught)), caught)
	})
}

func (w *world) move(n int) {
	switch {
	case n < 40 && len(w.due) > 0:
		w.act(n % len(w.due))
	case n < 65:
		w.commit(false)
	case n < 80:
		w.feed()
	case n < 86:
		w.now = w.now.Add(25 * time.Second)
		w.decide(core.Tick{})
	case n < 90:
		w.emit("go")
	case n < 94:
		w.takeCheckpoint()
	case n < 98:
		w.restart()
	case n < 102:
		w.emit("up")
	case n < 106:
		w.until(nil)
	default:
		w.control(n)
	}
}

// control does what an operator may, to one of the runs.
func (w *world) control(n int) {
	opened := w.opened()
	if len(opened) == 0 {
		return
	}
	switch o := opened[(n+len(w.log))%len(opened)]; {
	case n < 108:
		w.decide(core.Cancelled{Run: o.Run, Reason: "by a test"})
	case n < 113:
		w.approve(o.Run, n%2 == 0)
	default:
		w.retry(o)
	}
}
