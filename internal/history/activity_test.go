package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/reactor"
)

func TestActivityCountsEventsByTheirMinute(t *testing.T) {
	f := newFiller(t)
	events := func(until time.Time) (counts []int) {
		minutes, err := f.Activity(t.Context(), until, 3)
		require.NoError(t, err)
		for _, m := range minutes {
			counts = append(counts, m.Events)
		}
		return counts
	}
	later := f.now.Add(2 * time.Minute)
	f.commit(f.event("a", f.now), f.event("b", f.now.Add(59*time.Second)), f.event("salt/job/1/new", f.now), f.event("c", later))
	assert.Equal(t, []int{2, 0, 1}, events(later))

	const day = 24 * time.Hour
	assert.Equal(t, []int{0, 0, 0}, events(later.Add(day)), "yesterday's minutes are not today's")
	f.commit(f.event("d", f.now.Add(day)), f.event("late", f.now))
	assert.Equal(t, []int{1, 0, 0}, events(later.Add(day)))
}

func TestActivityNamesTheRulesThatFailed(t *testing.T) {
	f := newFiller(t)
	e := f.event("a", f.now)
	f.commit(e, core.Record{Matched: &core.Matched{ID: e.Event.ID, Matches: []reactor.Match{
		{Rule: "bad-when", Outcome: reactor.Failed}, {Rule: "bad-when", Outcome: reactor.Failed}, {Rule: "bad-file", Outcome: reactor.Ran},
	}}})
	f.commit(core.Record{Reacted: &core.Reacted{Reaction: core.Reaction{Event: e.Event.ID}, Rule: "bad-file", Outcome: reactor.Failed}})
	minutes, err := f.Activity(t.Context(), f.now, 1)
	require.NoError(t, err)
	assert.Equal(t, 3, minutes[0].Faults)
	assert.Equal(t, []string{"bad-when", "bad-file"}, minutes[0].Faulty)
}
