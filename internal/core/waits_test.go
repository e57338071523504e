package core_test

import (
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func (w *world) lookBack(e core.LookBack) core.Found {
	events := committed(w, func(r core.Record) *reactor.Event { return r.Event })
	return core.Found{Run: e.Run, Step: e.Step, Events: slices.DeleteFunc(events, func(event *reactor.Event) bool {
		return event.Tag != e.Tag || event.Time.Before(e.Since)
	})}
}

// machine rebuilds from the log the last attempt at a run that had a plan, or returns nil.
func (w *world) machine(run string) (m *orchestrate.Run) {
	for _, r := range committed(w, func(r core.Record) *core.Record { return &r }) {
		switch {
		case r.Run() != run:
		case r.Planned != nil:
			m = orchestrate.NewRun(orchestrate.Context{}, r.Planned.Plan)
		case r.Stepped != nil:
			for _, e := range r.Stepped.Effects {
				m.Apply(e)
			}
		}
	}
	return m
}

// retry carries on a run, if the log says that it has failed.
func (w *world) retry(o *core.Opened) {
	w.commit(false)
	if m := w.machine(o.Run); m != nil && m.Status() == failed {
		w.decide(core.Retried{First: *o})
	}
}

// approve answers whichever of a run's steps asks.
func (w *world) approve(run string, approved bool) {
	for step := range 8 {
		w.decide(core.Decided{Run: run, Step: step, Decision: orchestrate.Decision{Approved: approved}})
	}
}

// caught returns, as "run event", each event that a wait has taken.
func (w *world) caught() (taken []string) {
	for _, c := range committed(w, func(r core.Record) *core.Caught { return r.Caught }) {
		taken = append(taken, fmt.Sprint(c.Run, " ", c.Event.Get("id")))
	}
	return taken
}

func TestAnEventSatisfiesOneWaitAcrossARestart(t *testing.T) {
	w := newWorld(t, books{"twice": {step("up", "listen"), step("up", "listen")}}, onTag("go", "twice"))
	w.emit("go")
	w.emit("up")
	w.until(nil)
	w.takeCheckpoint()
	w.restart()
	w.until(nil)
	require.Empty(t, w.statuses())

	w.emit("up")
	w.until(nil)
	assert.Equal(t, statuses{succeeded}, w.statuses())
	assert.Len(t, w.caught(), 2)
}

func TestAnEventThatCameInTimeCountsThoughTheMasterWasAwayAtTheDeadline(t *testing.T) {
	w := newWorld(t, books{"one": {step("up", "listen")}}, onTag("go", "one"))
	w.emit("go")
	w.until(nil)
	w.emit("up")
	w.now = w.now.Add(time.Hour)
	w.restart()
	w.decide(core.Tick{})
	w.finish()
	assert.Equal(t, statuses{succeeded}, w.statuses())
}

func TestOnlyTheFirstDecisionCounts(t *testing.T) {
	w := newWorld(t, books{"one": {step("ask", "ask")}}, onTag("go", "one"))
	w.emit("go")
	w.until(nil)
	w.approve(w.opened()[0].Run, false)
	w.approve(w.opened()[0].Run, true)
	w.finish()
	assert.Equal(t, statuses{failed}, w.statuses())
}

func TestAChildsOwnRetryOutlivesItsParent(t *testing.T) {
	w := newWorld(t, books{"outer": {step("nest", "nest", "ask", "ask")}, "ask": {step("ask", "ask")}}, onTag("go", "outer"))
	w.emit("go")
	w.until(nil)
	first, second := w.opened()[1], w.opened()[2]
	w.approve(first.Run, false)
	w.until(nil)
	w.retry(first)
	w.approve(second.Run, true)
	w.until(nil)
	assert.Equal(t, statuses{failed, succeeded, failed}, w.statuses())
	assert.True(t, w.partition.Open(first.Run))
}

func TestARunThatAStepAwaitsOnItsWorkerNeedsNoOther(t *testing.T) {
	w := newWorld(t, books{"caller": {step("calls", "once")}, "called": {step("called", "once")}}, onTag("go", "caller"))
	w.maxSteps = 1
	w.restart()
	w.emit("go")
	w.until(performing("calls"))
	w.due = nil // it goes on working
	w.decide(core.Submitted{Request: orchestration("called"), Caller: w.opened()[0].Run})
	w.finish()
	assert.Equal(t, []string{"called"}, w.steps())
	assert.Equal(t, statuses{succeeded}, w.statuses())
}

func TestACheckpointSealsTheSecretsOfAWaitingRun(t *testing.T) {
	nap := step("nap", "sleep")
	nap.Name = value.MarkedStr("hunter2", value.Secret)
	w := newWorld(t, books{"nap": {nap}}, onTag("go", "nap"))
	block, err := aes.NewCipher(make([]byte, 32))
	require.NoError(t, err)
	w.codec.Seal, err = cipher.NewGCMWithRandomNonce(block)
	require.NoError(t, err)
	w.emit("go")
	w.until(nil)
	w.takeCheckpoint()
	assert.NotContains(t, string(w.checkpoint), "hunter2")

	w.restart()
	w.finish()
	assert.Equal(t, statuses{succeeded}, w.statuses())
}

// woken is what a step makes of its wake: an approval or an event must have come.
func woken(step orchestrate.Step, wake *orchestrate.Wake) orchestrate.Result {
	unsuccessful := func(o orchestrate.Outcome) bool { return o.Status != succeeded }
	switch {
	case slices.ContainsFunc(wake.Runs, unsuccessful):
		return orchestrate.Failf("a child did not succeed")
	case wake.Expired && step.Fun != "t.sleep", wake.Decision != nil && !wake.Decision.Approved:
		return orchestrate.Failf("it did not come")
	}
	return orchestrate.Result{Comment: value.Str("it came")}
}
