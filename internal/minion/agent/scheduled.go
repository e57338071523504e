package agent

import (
	"context"
	"strings"
	"time"

	"github.com/natron/natron/internal/wire"
)

// JobID spells a time as the id of a job.
func JobID(t time.Time) string {
	return strings.Replace(t.UTC().Format("20060102150405.000000"), ".", "", 1)
}

// Do runs a job that no master has sent, gives it an id, and waits for its end. It is
// listed, killed and stopped as any other. With a nil about, the master is not told of it.
// The context bounds only the wait for [Agent.Run] to begin.
func (a *Agent) Do(ctx context.Context, job wire.Job, about *wire.Scheduled) {
	select {
	case <-a.begun:
	case <-ctx.Done():
		return
	}
	t := &task{job: job, scheduled: about, unreported: about == nil}
	a.mu.Lock()
	a.lastOwn = max(a.lastOwn+1, time.Now().UnixMicro())
	t.job.JID = JobID(time.UnixMicro(a.lastOwn))
	a.mu.Unlock()
	if a.start(t, false); t.returned != nil {
		<-t.returned
	}
}
