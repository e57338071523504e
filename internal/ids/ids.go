// Package ids spells the ids of runs, jobs and events. All sort by time.
package ids

import (
	"fmt"
	"strings"
	"time"
)

// Clock hands out microseconds that never repeat, even if the wall clock steps
// back. Its value is the last one handed out.
type Clock int64

// Next returns a tick later than every one before it.
func (c *Clock) Next(now time.Time) Clock {
	*c = max(*c+1, Clock(now.UnixMicro()))
	return *c
}

// Job spells a tick as Salt spells a job id: 20 digits of date and time in UTC.
// Runs have ids of this form too.
func (c Clock) Job() string {
	t := time.UnixMicro(int64(c)).UTC()
	return fmt.Sprintf("%s%06d", t.Format("20060102150405"), t.Nanosecond()/1000)
}

// Event spells a tick as an event id. Writers with clocks of their own are told
// apart by the low 20 bits of writer.
func (c Clock) Event(writer uint32) string {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz"
	id := [16]byte{'e'}
	for i, n := 11, c; i > 0; i, n = i-1, n>>5 {
		id[i] = digits[n&31]
	}
	for i, n := 15, writer; i > 11; i, n = i-1, n>>5 {
		id[i] = digits[n&31]
	}
	return string(id[:])
}

// IsEvent reports whether id has the form of an event's id, not of a run's.
func IsEvent(id string) bool { return strings.HasPrefix(id, "e") }
