package core_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/reactor"
)

// Stored runs and keys are found by these answers, so no release may change them.
func TestTheLayoutIsPartOfTheFormat(t *testing.T) {
	layout := core.Layout{Partitions: 6, Split: "20300102030405000000"}
	assert.Equal(t, []int{1, 2, 2}, []int{layout.Of("web1"), layout.Of("db1"), layout.OfRun(&core.Opened{Rule: "deploy", Slot: &core.Slot{Key: "shop"}})})
	assert.Equal(t, 4, layout.OfID("20300102030406000010"))
	assert.True(t, layout.Older("20300102030405000000"))
	assert.False(t, layout.Older("20300102030405000001"))
}

func TestPartitionsShareOutMatchesAndNeverRepeatAnID(t *testing.T) {
	now, layout := time.Date(2030, 1, 2, 3, 4, 5, 999_990_000, time.UTC), core.Layout{Partitions: 7}
	var matches []reactor.Match
	for i := range 50 {
		m := reactor.Match{Rule: "rule", Outcome: reactor.Ran, Orchestrate: []string{"book"}, Key: strconv.Itoa(i)}
		m.Controls.Limit = i % 2
		matches = append(matches, m)
	}
	opened, made, busy := map[int]int{}, map[string]bool{}, map[int]bool{}
	for index := range layout.Count() {
		records, _ := core.New(core.Config{Layout: layout, Index: index}).Decide(now, core.Arrived{
			At: core.Position{Seq: 1}, Event: &reactor.Event{ID: "e1", Tag: "go", Time: now}, Matches: matches,
		})
		for _, r := range records {
			id := r.Run()
			if r.Event != nil {
				id = r.Event.ID
			}
			require.False(t, made[id] && id != "", "the id %s is made twice", id)
			if made[id] = true; r.Opened != nil {
				opened[r.Opened.Match]++
				busy[index] = true
				assert.Equal(t, index, layout.OfID(id))
				assert.Equal(t, index, layout.OfRun(r.Opened))
			}
		}
	}
	for number := range matches {
		assert.Equal(t, 1, opened[number], "the runs of match %d", number)
	}
	assert.Greater(t, len(busy), 4)
}
