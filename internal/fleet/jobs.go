package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
)

const (
	// A minion that was away when its job was cancelled is told for this long.
	recallMemory = 24 * time.Hour
	// Minions may need this long to find a master that has restarted, however short their grace.
	findTime = 10 * time.Second
)

// assignment is one job on its way to one minion, or at work there.
type assignment struct {
	*parcel
	watch   *watch
	taken   bool // the minion has said that it has the job
	inDoubt int  // orders that may have reached it
	missed  omissions
}

// fate is a job's status on a minion that will not answer.
func (a *assignment) fate() orchestrate.MinionStatus {
	switch {
	case a.taken:
		return orchestrate.MinionLost
	case a.inDoubt > 0:
		return orchestrate.MinionUnknown
	}
	return orchestrate.MinionNotAttempted
}

// parcel is what a job's assignments share.
type parcel struct {
	job       wire.Job
	order     []byte
	partition int
	since     time.Time // when it was sent, or last taken: a large fleet answers for longer than the timeout
	timeout   time.Duration
	resumed   bool          // an earlier master sent it, so it may have been taken
	restart   time.Duration // how long a minion that has taken the job may be away, if longer than the grace
}

// JobOf returns a job as its minions get it.
func JobOf(jid string, job *orchestrate.Job, user string) wire.Job {
	return wire.Job{JID: jid, Fun: job.Fun, Args: job.Args, Kwargs: job.Kwargs, Target: job.Target, TargetType: job.TargetType, User: user}
}

// Dispatch sends a job, and sees it through.
func (f *Fleet) Dispatch(d core.Dispatch) {
	p := &parcel{since: time.Now(), timeout: d.Job.Timeout, restart: d.Job.Restart, resumed: d.Again, job: JobOf(d.JID, d.Job, d.User), partition: d.Partition}
	p.order = f.Server.Encode(wire.Order{Job: &p.job})
	if d.Again {
		p.timeout = max(p.timeout, f.Grace, findTime)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range d.Minions {
		m, a := f.minion(id), &assignment{parcel: p}
		if d.Again {
			a.inDoubt = 1
		}
		if m.jobs == nil {
			m.jobs = map[string]*assignment{}
		}
		m.jobs[d.JID] = a
		f.watchJob(m, a)
		f.send(m, a)
	}
}

func (f *Fleet) send(m *minion, a *assignment) {
	// An order that cannot be sent now is sent again at the next heartbeat.
	if f.Cluster.Leased(a.partition) && f.Server.Send(m.id, a.job.JID, a.order) == nil {
		a.inDoubt++
	}
}

// watchJob gives the minion up at its deadline, in place of any earlier watch.
func (f *Fleet) watchJob(m *minion, a *assignment) {
	a.watch.stop()
	a.watch = f.watch(func() time.Time { return f.deadline(m, a) }, func() { f.expire(m, a) })
}

// deadline is when a minion is given up.
func (f *Fleet) deadline(m *minion, a *assignment) time.Time {
	if a.taken || a.resumed {
		return f.allowForOutage(m, f.due(m, a))
	}
	return f.due(m, a)
}

// due is the end of a minion's grace, or, until it has taken the job, of the job's own timeout.
func (f *Fleet) due(m *minion, a *assignment) time.Time {
	silent, untaken := f.after(m.heard, f.Grace), f.after(a.since, a.timeout)
	if !a.taken && a.timeout > 0 && (a.timeout >= f.Grace || untaken.Before(silent)) {
		return untaken
	}
	if a.restart > f.Grace && a.fate() != orchestrate.MinionNotAttempted {
		return f.after(m.heard, a.restart)
	}
	return silent
}

func (f *Fleet) expire(m *minion, a *assignment) {
	silent, note := time.Since(m.heard).Round(time.Second), f.outageNote(m)
	switch status := a.fate(); status {
	case orchestrate.MinionLost:
		f.giveUp(m, a, status, fmt.Sprintf("it took the job, and has been silent for %s", silent)+note)
	case orchestrate.MinionUnknown:
		f.giveUp(m, a, status, "it was sent the job, and has not said that it has it"+note)
	default:
		f.giveUp(m, a, status, "it is not connected"+note)
	}
}

func (f *Fleet) giveUp(m *minion, a *assignment, status orchestrate.MinionStatus, reason string) {
	m.release(a.job.JID)
	f.later("record a lost minion", func(ctx context.Context) error {
		return f.Engine.Tell(ctx, core.GivenUp{JID: a.job.JID, Answer: orchestrate.Answer{Minion: m.id, Status: status, Reason: reason}})
	})
}

func (m *minion) release(jid string) {
	if a := m.jobs[jid]; a != nil {
		a.watch.stop()
		delete(m.jobs, jid)
	}
}

func (f *Fleet) acknowledged(ack wire.Ack) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if call := f.rollCalls[ack.Label]; call != nil {
		call.note(ack)
		return
	}
	m := f.minion(ack.Minion)
	switch a := m.jobs[ack.Label]; {
	case a == nil:
	case ack.Absent:
		a.inDoubt--
	default:
		m.heard = time.Now()
		f.taken(m, a)
	}
}

func (f *Fleet) taken(m *minion, a *assignment) {
	longer := !a.taken && a.timeout > f.Grace
	if !a.taken {
		a.since = time.Now()
	}
	a.taken, a.missed = true, omissions{}
	if longer { // the deadline has moved earlier, which a watch does not notice
		f.watchJob(m, a)
	}
}

// reconcile compares the jobs that a minion lists with those that it should have.
func (f *Fleet) reconcile(m *minion, beat wire.Heartbeat) {
	if len(m.jobs)+len(m.recalled) == 0 {
		return
	}
	has := make(map[string]bool, len(beat.Jobs))
	for _, jid := range beat.Jobs {
		has[jid] = true
	}
	for _, jid := range slices.Sorted(maps.Keys(m.jobs)) {
		switch a := m.jobs[jid]; {
		case has[jid]:
			f.taken(m, a)
		case !a.taken:
			f.send(m, a)
		// Sending it again could run it twice, on a minion that has lost its disk.
		case a.missed.prove(beat, f.pace()):
			f.giveUp(m, a, orchestrate.MinionLost, "it took the job, and no longer knows of it")
		}
	}
	for jid, since := range m.recalled {
		if has[jid] {
			f.kill(m, jid)
		} else if time.Since(since) > f.pace().Every {
			delete(m.recalled, jid)
		}
	}
}

// Recall stops a job on minions, at once or when they are next heard from.
func (f *Fleet) Recall(r core.Recall) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range r.Minions {
		m := f.minion(id)
		m.release(r.JID)
		if m.recalled == nil {
			m.recalled = map[string]time.Time{}
		}
		maps.DeleteFunc(m.recalled, func(_ string, since time.Time) bool { return time.Since(since) > recallMemory })
		m.recalled[r.JID] = time.Now()
		f.kill(m, r.JID)
	}
}

func (f *Fleet) kill(m *minion, jid string) {
	_ = f.Server.Send(m.id, "kill", f.Server.Encode(wire.Order{Kill: jid})) // sent again while the minion lists the job
}

func (f *Fleet) fetch(ctx context.Context, id string, asked wire.JobID) (wire.Job, error) {
	f.mu.Lock()
	a := f.minion(id).jobs[asked.JID]
	f.mu.Unlock()
	if a != nil {
		return a.job, nil
	}
	job, err := f.Cluster.Job(ctx, asked.JID, id)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the master does not await job %s from %s: %w", asked.JID, id, err)
	}
	return job, err
}
