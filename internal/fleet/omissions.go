package fleet

import (
	"slices"
	"time"

	"github.com/natron/natron/internal/wire"
)

// staleBeats is how many calls a minion may have under way whose heartbeat is older than a job: a beat and a hello.
const staleBeats = 2

// omissions are the heartbeats in a row that have left out a job that the minion had taken.
type omissions struct {
	since   time.Time
	numbers []uint64
}

// prove adds one, and reports whether they show that the minion has lost the job. A heartbeat
// that comes again counts once, and many at once may have waited in a queue since before the job.
func (o *omissions) prove(beat wire.Heartbeat, pace wire.Pace) bool {
	if len(o.numbers) == 0 {
		o.since = time.Now()
	}
	if slices.Contains(o.numbers, beat.Number) {
		return false
	}
	if len(o.numbers) >= staleBeats && time.Since(o.since) >= pace.Every {
		return true
	}
	// A minion that floods the master must not fill its memory.
	o.numbers = append(o.numbers[max(len(o.numbers)-staleBeats, 0):], beat.Number)
	return false
}
