// Package jobs brings jobs to Salt's minions, and sees them through.
//
// Salt runs a job under natron's id, but would run it again if asked again: only a
// minion remembers ids, and only in memory. So a job is published to a minion once:
//
//  1. Its minions are recorded as waiting, and asked whether they are there.
//  2. Those that answer are recorded as sent. Only then is the job published.
//  3. Its returns come as events, or else from Salt's job cache. Meanwhile each minion
//     is asked whether it is still at work.
//
// After a crash, only a minion that is on record as waiting is sent the job. A minion's
// silence counts only while Salt answers and its events arrive.
package jobs

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// maxAbandoned bounds the jobs whose late returns are still recorded.
const maxAbandoned = 1024

// Engine is where answers go. Tell returns once they are on disk.
type Engine interface {
	Tell(ctx context.Context, in core.Input) error
}

// Stream is what is known of Salt's events.
type Stream interface {
	Unbroken() (since time.Time, err error)
	Confirm(before time.Time) bool
}

// Config is what jobs are sent with.
type Config struct {
	Settings *config.SaltBridge
	// Master is this master's id, with which its jobs are marked.
	Master string
	Client *netapi.Client
	Stream Stream
	Store  Store
	Engine Engine
	Logger *slog.Logger
}

// Jobs is safe for concurrent use.
type Jobs struct {
	Config
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu        sync.Mutex
	awaited   map[string]map[string]*assignment // by job and minion
	abandoned []*parcel
	calls     map[string]*rollCall
	inherited map[string]*inheritance // by job
}

// Open reads what the store says of the jobs from before a restart.
func Open(ctx context.Context, config Config) (*Jobs, error) {
	j := &Jobs{Config: config, awaited: map[string]map[string]*assignment{}, calls: map[string]*rollCall{}, inherited: map[string]*inheritance{}}
	j.life, j.end = context.WithCancel(context.WithoutCancel(ctx))
	return j, j.inherit(ctx)
}

// Run returns once ctx has ended and all work has stopped. From then on nobody is given up.
func (j *Jobs) Run(ctx context.Context) {
	<-ctx.Done()
	j.mu.Lock()
	j.end()
	j.mu.Unlock()
	j.tasks.Wait()
}

// later starts a task, unless the master is stopping. The caller holds mu.
func (j *Jobs) later(task func(context.Context)) {
	if j.life.Err() == nil {
		j.tasks.Go(func() { task(j.life) })
	}
}

// Dispatch sends a job, and sees it through.
func (j *Jobs) Dispatch(d core.Dispatch) {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := newParcel(j, d)
	if j.awaited[d.JID] == nil {
		j.awaited[d.JID] = map[string]*assignment{}
	}
	maps.Copy(j.awaited[d.JID], p.open)
	j.later(p.see)
}

// Recall stops a job on those of the minions that are Salt's, and returns the others.
func (j *Jobs) Recall(r core.Recall) (others []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, id := range r.Minions {
		a := j.awaited[r.JID][id]
		if a == nil {
			others = append(others, id)
			continue
		}
		if a.sent {
			a.parcel.recalled = append(a.parcel.recalled, id)
		}
		j.abandon(a)
	}
	return others
}

// Hear takes in one of Salt's events. It reports whether that is the return of one of this
// master's jobs, which the engine announces itself.
func (j *Jobs) Hear(tag string, data value.Map) (own bool) {
	id, jid := netapi.Text(data, "id"), netapi.Text(data, "jid")
	own = tag == "salt/job/"+jid+"/ret/"+id && netapi.Text(netapi.Within(data, "metadata"), "natron") == j.Master
	j.mu.Lock()
	defer j.mu.Unlock()
	switch call := j.calls[jid]; {
	case own && call != nil:
		// An error, as from a minion in blackout, does not say that the job has ended.
		found, answered := data.Get("return").(value.Map)
		call.note(id, !answered || found.Has("jid"))
	case own:
		j.returned(jid, id, data)
	case call != nil && len(call.echoed) == 0:
		call.echoed <- struct{}{}
	case tag == "salt/minion/"+id+"/start":
		for _, minions := range j.awaited {
			if a := minions[id]; a != nil && a.sent {
				a.restarted = true
			}
		}
	}
	return own
}

// returned takes a return, from its event or from the job cache. The caller holds mu.
func (j *Jobs) returned(jid, id string, data value.Map) {
	a := j.awaited[jid][id]
	for i := 0; a == nil && i < len(j.abandoned); i++ {
		if p := j.abandoned[i]; p.JID == jid {
			a = p.late[id]
			delete(p.late, id)
		}
	}
	if a == nil || !a.sent {
		return
	}
	retcode, _ := data.Get("retcode").(value.Int)
	answer := orchestrate.Answer{Minion: id, Status: orchestrate.MinionOK, Return: value.MapStrings(data.Get("return"), a.parcel.secrets.Mark), Retcode: int(retcode)}
	if retcode != 0 || data.Get("success") == value.Bool(false) {
		answer.Status, answer.Retcode = orchestrate.MinionFailed, cmp.Or(answer.Retcode, 1)
	}
	j.release(a)
	j.tell(a, delivery(a, answer))
}

func delivery(a *assignment, answer orchestrate.Answer) core.Delivered {
	return core.Delivered{Minion: a.minion, Items: []core.Item{{JID: a.parcel.JID, Fun: a.parcel.Job.Fun, Answer: &answer}}}
}

// giveUp ends the wait for a minion. The caller holds mu.
func (j *Jobs) giveUp(a *assignment, status orchestrate.MinionStatus, reason string) {
	j.abandon(a)
	answer := orchestrate.Answer{Minion: a.minion, Status: status, Reason: strings.ReplaceAll(reason, "\n", ": ")}
	j.tell(a, core.GivenUp{JID: a.parcel.JID, Answer: answer})
}

// abandon releases a minion that may yet return. The caller holds mu.
func (j *Jobs) abandon(a *assignment) {
	j.release(a)
	if p := a.parcel; a.sent {
		if p.late == nil {
			p.late = map[string]*assignment{}
			j.abandoned = append(slices.Delete(j.abandoned, 0, len(j.abandoned)/maxAbandoned), p)
		}
		p.late[a.minion] = a
	}
}

func (j *Jobs) release(a *assignment) {
	p := a.parcel
	if p.open[a.minion] == nil {
		return
	}
	if delete(j.awaited[p.JID], a.minion); len(j.awaited[p.JID]) == 0 {
		delete(j.awaited, p.JID)
	}
	if delete(p.open, a.minion); len(p.open) == 0 {
		close(p.answered)
	}
}

// tell hands the engine an answer. The parcel's record outlasts that. The caller holds mu.
func (j *Jobs) tell(a *assignment, in core.Input) {
	if j.life.Err() != nil {
		return
	}
	told := make(chan struct{})
	a.parcel.telling = append(a.parcel.telling, told)
	j.later(func(ctx context.Context) {
		if err := j.Engine.Tell(ctx, in); err == nil {
			close(told)
		} else if ctx.Err() == nil {
			j.Logger.Error("cannot record a Salt minion's answer", "jid", a.parcel.JID, "minion", a.minion, "error", err)
		}
	})
}
