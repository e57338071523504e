package fleet

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheGraceBeginsOnceMinionsHaveStoppedComingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, flapping := &Fleet{Config: Config{Grace: 30 * time.Second}}, &minion{}
		f.listenAnew()
		left := func() time.Duration { return time.Until(f.after(time.Time{}, f.Grace)) }
		for range 100 {
			time.Sleep(time.Second)
			f.noteReturn(&minion{})
			f.noteReturn(flapping)
		}
		assert.Equal(t, f.Grace, left())

		for range 25 {
			time.Sleep(time.Second)
			f.noteReturn(flapping)
		}
		f.noteReturn(&minion{})
		assert.Equal(t, 5*time.Second, left(), "neither a minion that keeps returning nor a straggler holds the clock")
	})
}

func TestAJobMayBeTakenForAsLongAsOthersKeepTakingIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Fleet{Config: Config{Grace: 30 * time.Second}}
		p := &parcel{since: time.Now(), timeout: 5 * time.Second}
		quick, slow, m := &assignment{parcel: p}, &assignment{parcel: p}, &minion{heard: time.Now()}
		time.Sleep(4 * time.Second)
		f.taken(m, quick)
		assert.Equal(t, p.timeout, time.Until(f.due(m, slow)))

		time.Sleep(time.Second)
		f.taken(m, quick)
		assert.Equal(t, 4*time.Second, time.Until(f.due(m, slow)), "a heartbeat that lists the job again adds nothing")
	})
}
