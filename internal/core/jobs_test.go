package core_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// spool is all that a minion has ever had to send. It never takes an
// acknowledgement, so every delivery repeats the earlier ones.
type spool struct{ items []core.Item }

func (w *world) dispatch(e core.Dispatch) {
	for _, id := range e.Minions {
		if w.minions[id] == nil {
			w.minions[id] = &spool{}
		}
		s := w.minions[id]
		if !slices.ContainsFunc(s.items, func(item core.Item) bool { return item.JID == e.JID }) {
			answer := orchestrate.Answer{Minion: id, Status: orchestrate.MinionOK}
			if strings.HasPrefix(id, "bad") {
				answer.Status = orchestrate.MinionFailed
			}
			s.items = append(s.items, core.Item{Number: uint64(len(s.items) + 1), JID: e.JID, Answer: &answer})
			w.performed = append(w.performed, e.JID+" "+id)
		}
		w.decide(core.Delivered{Minion: id, Spool: "only", Items: s.items})
	}
}

func jobWorld(t *testing.T, job orchestrate.Job) *world {
	w := newWorld(t, books{"fleet": {step("job", "job")}}, onTag("go", "fleet"))
	w.job = job
	w.emit("go")
	return w
}

func dispatching(e core.Effect) bool {
	_, ok := e.(core.Dispatch)
	return ok
}

func (w *world) answered() (statuses []orchestrate.MinionStatus) {
	for _, a := range w.woken {
		statuses = append(statuses, a.Status)
	}
	return statuses
}

func TestAJobIsSentAgainUnderItsIDAfterACrash(t *testing.T) {
	w := jobWorld(t, orchestrate.Job{Minions: []string{"m1", "m2"}})
	w.until(dispatching)
	w.act(0) // the minions answer, and the crash loses that
	w.restart()
	w.until(performing("job"))
	w.restart() // the step's wake must come back with its answers
	w.finish()
	assert.Equal(t, []string{"job", "m1", "m2"}, w.steps())
	assert.Equal(t, []orchestrate.MinionStatus{orchestrate.MinionOK, orchestrate.MinionOK}, w.answered())
}

func TestABatchPausesAndStopsAtAFailure(t *testing.T) {
	w := jobWorld(t, orchestrate.Job{
		Minions: []string{"bad-excused", "m1", "bad", "m2"}, Batch: 1, BatchWait: time.Minute, Failhard: true, Excused: []string{"bad-excused"},
	})
	start := w.now
	w.finish()
	assert.Equal(t, []string{"job", "bad-excused", "m1", "bad"}, w.steps())
	assert.Equal(t, 2*time.Minute, w.now.Sub(start))
	assert.Equal(t, []orchestrate.MinionStatus{
		orchestrate.MinionFailed, orchestrate.MinionOK, orchestrate.MinionFailed, orchestrate.MinionNotAttempted,
	}, w.answered())
}

func TestALateReturnIsRecordedAndChangesNothing(t *testing.T) {
	w := jobWorld(t, orchestrate.Job{Minions: []string{"m1"}})
	w.until(dispatching)
	w.decide(core.GivenUp{JID: w.due[0].(core.Dispatch).JID, Answer: orchestrate.Answer{Minion: "m1", Status: orchestrate.MinionLost}})
	w.finish()
	assert.Equal(t, []orchestrate.MinionStatus{orchestrate.MinionLost}, w.answered())
	events := committed(w, func(r core.Record) *reactor.Event { return r.Event })
	late := slices.IndexFunc(events, func(e *reactor.Event) bool { return strings.HasSuffix(e.Tag, "/ret/m1") })
	require.Positive(t, late)
	assert.Equal(t, value.Bool(true), events[late].Data.Get("late"))
}

func TestAMinionCannotAnswerAJobThatItWasNotSent(t *testing.T) {
	w := jobWorld(t, orchestrate.Job{Minions: []string{"m1", "m2"}, Batch: 1})
	w.until(dispatching)
	for _, id := range []string{"m2", "stranger"} {
		item := core.Item{JID: w.due[0].(core.Dispatch).JID, Answer: &orchestrate.Answer{Minion: id, Status: orchestrate.MinionFailed}}
		w.decide(core.Delivered{Minion: id, Items: []core.Item{item}})
	}
	w.finish()
	assert.Equal(t, []orchestrate.MinionStatus{orchestrate.MinionOK, orchestrate.MinionOK}, w.answered())
}

func TestCancelRecallsAJobFromTheMinionsAtWork(t *testing.T) {
	w := jobWorld(t, orchestrate.Job{Minions: []string{"m1", "m2", "m3"}, Batch: 2})
	w.until(dispatching)
	w.due = nil
	w.decide(core.Cancelled{Run: w.opened()[0].Run, Reason: "by a test"})
	w.finish()
	assert.Equal(t, []string{"job", "recall:m1,m2"}, w.steps())
	assert.Equal(t, statuses{cancelled}, w.statuses())
}
