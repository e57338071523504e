package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/saltbridge/defuse"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// pace is the time between two roll calls about one job.
func (j *Jobs) pace() time.Duration { return min(j.Settings.MinionGrace/6, 10*time.Second) }

// follow awaits the minions that have been sent the job, for as long as they are at work or Salt is away.
func (p *parcel) follow(ctx context.Context) {
	pace := p.jobs.pace()
	var pause netapi.Backoff
	rest := pace
	if p.Again {
		rest = 0
	}
	for p.rest(ctx, rest) {
		if err := p.check(ctx, min(rest, pace)); err != nil {
			p.jobs.Logger.Debug("cannot ask Salt about a job", "jid", p.JID, "error", err)
			p.each(p.Minions, func(a *assignment) { a.quiet, a.idle = 0, 0 })
			rest = pause.Next()
		} else {
			rest, pause = pace, netapi.Backoff{}
		}
	}
}

// check asks the minions, and then the job cache about those that are not at work. In that
// order a job that has just ended is found in one of the two.
func (p *parcel) check(ctx context.Context, rested time.Duration) error {
	j, ids := p.jobs, p.minions(true)
	if len(ids) == 0 {
		return nil
	}
	roll, err := j.ask(ctx, p.JID, ids, 2*j.pace(), p.answered)
	if err != nil {
		return err
	}
	spent, unseen := rested+roll.listened, false
	p.each(ids, func(a *assignment) {
		working, answered := roll.working[a.minion]
		switch {
		case working:
			a.taken, a.quiet, a.idle = true, 0, 0
			return
		case answered:
			a.idle++
		default:
			a.idle = 0
		}
		a.quiet, unseen = a.quiet+spent, true
	})
	if !unseen {
		return nil
	}
	cached, err := j.Client.Call(ctx, netapi.CachedJob(p.JID))
	// A cache that fails while the minions can be asked must not keep a dead one awaited for ever.
	if err != nil && netapi.FateOf(err) == netapi.Away {
		return err
	}
	returns := netapi.Within(cached, "Result")
	p.each(ids, func(a *assignment) {
		if returns.Has(a.minion) {
			j.returned(p.JID, a.minion, netapi.Within(returns, a.minion))
		} else {
			p.judge(a, err)
		}
	})
	return nil
}

// judge gives up a minion whose time is up. The caller holds mu.
func (p *parcel) judge(a *assignment, cacheFault error) {
	j, allowed := p.jobs, p.jobs.Settings.MinionGrace
	if p.Job.Restart > 0 && a.idle > 0 && (a.restarted || a.taken) {
		// The engine counts this as the success that the step expects.
		j.release(a)
		j.tell(a, delivery(a, orchestrate.Answer{Minion: a.minion, Status: orchestrate.MinionLost, Reason: "it restarted"}))
		return
	}
	if a.idle == 0 {
		allowed = max(allowed, p.Job.Restart)
	}
	// One answer may be older than the job.
	if a.quiet < allowed || a.idle == 1 && a.quiet < 2*allowed {
		return
	}
	state, cache := "it is not at work on it", "Salt's job cache has no return"
	if a.idle == 0 {
		state = fmt.Sprintf("it has been silent for %s", a.quiet.Round(time.Second))
	}
	if cacheFault != nil {
		cache = "Salt's job cache cannot be read: " + cacheFault.Error()
	}
	if a.taken {
		j.giveUp(a, orchestrate.MinionLost, fmt.Sprintf("it took the job; %s, and %s", state, cache))
	} else {
		j.giveUp(a, orchestrate.MinionUnknown, fmt.Sprintf("%s; %s, and %s", cmp.Or(a.doubt, "Salt published the job"), state, cache))
	}
}

// kill stops the job on the minions from which it was recalled. A job that is only
// starting is not found yet, so a minion is done when it says so a moment later.
func (p *parcel) kill(ctx context.Context) {
	j := p.jobs
	j.mu.Lock()
	ids := p.recalled
	j.mu.Unlock()
	var pause netapi.Backoff
	var err error
	for began := time.Now(); len(ids) > 0 && time.Since(began) < j.Settings.OutageTimeout; {
		_, err = j.publish(ctx, "", ids, defuse.Call{Fun: "saltutil.kill_job", Args: value.Strings(p.JID)})
		if err != nil && netapi.FateOf(err) == netapi.Refused {
			break
		}
		if !sleep.For(ctx, time.Second+pause.Next()) {
			return
		}
		var roll *rollCall
		roll, err = j.ask(ctx, p.JID, ids, 2*j.pace(), nil)
		ids = slices.DeleteFunc(ids, func(id string) bool { working, answered := roll.working[id]; return answered && !working })
	}
	if len(ids) > 0 && ctx.Err() == nil {
		j.Logger.Warn("a cancelled job may still be running on Salt's minions", "jid", p.JID, "minions", ids, "cause", err)
	}
}
