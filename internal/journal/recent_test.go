package journal

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCommitsAreHeldForAFollowerThatIsNotFarBehind(t *testing.T) {
	const size = 1<<20 - commitBytes
	r, slow := newRecent(0), new(follower)
	add := func(n int) (oldest uint64) {
		for range n {
			r.add(Commit{Seq: r.last + 1}, size)
			r.reach(r.last + 1)
		}
		return r.order[0]
	}
	assert.EqualValues(t, 9, add(10), "without a follower")
	r.move(slow, 10)
	assert.EqualValues(t, 9, add(10))
	assert.EqualValues(t, 15, add(10), "the most that is held")
	r.move(slow, 30)
	assert.EqualValues(t, 28, add(0), "what it has passed goes at once")
	r.leave(slow)
	assert.EqualValues(t, 39, add(10))
}

func TestACommitThatWasOvertakenIsAwaitedBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecent(0)
		wait := func(seq uint64) time.Duration {
			began := time.Now()
			r.awaitOvertaken(t.Context(), seq)
			return time.Since(began)
		}
		r.add(Commit{Seq: 2}, 0)
		r.add(Commit{Seq: 5}, 0)
		r.reach(5)
		time.AfterFunc(time.Millisecond, func() { r.add(Commit{Seq: 3}, 0) })
		assert.Equal(t, []time.Duration{0, 0, time.Millisecond, overtakenTime}, []time.Duration{wait(1), wait(2), wait(3), wait(4)})
	})
}
