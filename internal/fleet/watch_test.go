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
