package cluster

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// world takes masters through turns, as their members would.
type world struct {
	table
	partitions int
	live       []string
	dead       map[string]bool
}

func (w *world) turn(t *rapid.T, boot string) {
	done := map[int]bool{}
	for _, p := range w.held(boot)[:w.surplus(boot)] {
		done[p] = true
	}
	before := w.table
	w.table = before.next(turn{seat: seat{Boot: boot}, partitions: w.partitions, dead: w.dead, done: done})
	for p, holder := range before.Holders {
		if holder != "" && !w.dead[holder] && (holder != boot || !done[p]) {
			require.Equal(t, holder, w.Holders[p], "partition %d is taken from a master that lives", p)
		}
	}
}

func TestPartitionsSpreadEvenlyAndAreNeverTakenFromTheLiving(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{partitions: rapid.IntRange(1, 13).Draw(t, "partitions"), live: []string{"first"}, dead: map[string]bool{}}
		for i := range rapid.IntRange(0, 40).Draw(t, "steps") {
			switch boot := rapid.SampledFrom(w.live).Draw(t, "master"); rapid.IntRange(0, 5).Draw(t, "what") {
			case 0:
				w.live = append(w.live, strconv.Itoa(i))
			case 1:
				if len(w.live) > 1 {
					w.live, w.dead[boot] = slices.DeleteFunc(w.live, func(b string) bool { return b == boot }), true
				}
			default:
				w.turn(t, boot)
			}
		}
		// One round to sit down, one to hand over, and one to take.
		for _, boot := range slices.Repeat(w.live, 3) {
			w.turn(t, boot)
		}
		require.NotContains(t, w.Holders, "")
		for _, boot := range w.live {
			require.InDelta(t, float64(w.partitions)/float64(len(w.live)), len(w.held(boot)), 0.999)
			require.Zero(t, w.surplus(boot))
		}
	})
}

func TestAnIdleMasterKeepsWhatItHasAndTakesNothing(t *testing.T) {
	stopping := seat{Boot: "a", Idle: true}
	before := table{Seats: []seat{stopping, {Boot: "b"}}, Holders: []string{"a", "a", "", "b"}}
	after := before.next(turn{seat: stopping, partitions: 4, done: map[int]bool{0: true}})
	assert.Equal(t, []string{"", "a", "", "b"}, after.Holders)
	assert.Equal(t, []string{"b", "a", "b", "b"}, after.next(turn{seat: seat{Boot: "b"}, partitions: 4}).Holders)
}
