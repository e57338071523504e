package jobs

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltbridge/defuse"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/orchestrate"
)

// parcel is one job for the minions that start it together. One goroutine sees it through.
type parcel struct {
	core.Dispatch
	jobs     *Jobs
	key      string   // of its record
	replaces []string // the keys of records from before a restart
	secrets  guard.Secrets
	answered chan struct{} // closed once open is empty

	// The rest, and the assignments, are guarded by mu.
	open, late map[string]*assignment
	recalled   []string
	telling    []chan struct{}
}

// assignment is one minion's part in a parcel.
type assignment struct {
	parcel *parcel
	minion string
	// sent is set from just before the job is published. doubt is why that may have come to nothing.
	sent  bool
	doubt string
	// taken and restarted are what it has been seen to do since.
	taken, restarted bool
	// quiet is how long it has shown no sign of the job, while Salt answered.
	quiet time.Duration
	idle  int // answers in a row that it is not at work on the job
}

// newParcel takes over the job's records from before a restart. The caller holds mu.
func newParcel(j *Jobs, d core.Dispatch) *parcel {
	p := &parcel{Dispatch: d, jobs: j, key: rand.Text(), answered: make(chan struct{}), open: map[string]*assignment{}}
	p.secrets.Add(d.Job.Args, d.Job.Kwargs)
	var before inheritance
	if past := j.inherited[d.JID]; past != nil && d.Again {
		before, p.replaces = *past, past.keys
		delete(j.inherited, d.JID)
	}
	for _, id := range d.Minions {
		a := &assignment{parcel: p, minion: id}
		if sent, onRecord := before.sent[id]; d.Again && (sent || !onRecord) {
			a.sent, a.doubt = true, "natron's master restarted, and cannot know whether Salt took the job"
		}
		p.open[id] = a
	}
	return p
}

func (p *parcel) see(ctx context.Context) {
	// Should this fail, the old records stay, and the one before a publish is what counts.
	if p.record(ctx) == nil {
		p.drop(ctx, p.replaces...)
	}
	p.send(ctx)
	p.follow(ctx)
	p.kill(ctx)
	p.jobs.mu.Lock()
	telling := p.telling
	p.jobs.mu.Unlock()
	for _, told := range telling {
		select {
		case <-told:
		case <-ctx.Done():
		}
	}
	if ctx.Err() == nil {
		p.drop(ctx, p.key)
	}
}

func (p *parcel) record(ctx context.Context) error {
	return p.jobs.Store.Put(ctx, p.key, Record{JID: p.JID, At: time.Now(), Waiting: p.minions(false), Sent: p.minions(true)})
}

func (p *parcel) drop(ctx context.Context, keys ...string) {
	for _, key := range keys {
		if err := p.jobs.Store.Delete(ctx, key); err != nil && ctx.Err() == nil {
			p.jobs.Logger.Warn("cannot drop the record of a job sent through Salt", "jid", p.JID, "error", err)
		}
	}
}

// minions lists those without an answer that have been sent the job, or else those that have not.
func (p *parcel) minions(sent bool) (ids []string) {
	p.each(p.Minions, func(a *assignment) {
		if a.sent == sent {
			ids = append(ids, a.minion)
		}
	})
	return ids
}

// each visits those of the minions that have no answer yet, with mu held.
func (p *parcel) each(ids []string, visit func(*assignment)) {
	p.jobs.mu.Lock()
	defer p.jobs.mu.Unlock()
	for _, id := range ids {
		if a := p.open[id]; a != nil && p.jobs.life.Err() == nil {
			visit(a)
		}
	}
}

func (p *parcel) withhold(ids []string, reason string) {
	p.each(ids, func(a *assignment) { p.jobs.giveUp(a, orchestrate.MinionNotAttempted, reason) })
}

// rest waits, and reports whether there is still something to do.
func (p *parcel) rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-p.answered:
	case <-ctx.Done():
	}
	return false
}

const (
	// firstWait is how long the minions that have answered wait for the rest, to be sent the job together.
	firstWait = 3 * time.Second
	noKey     = "Salt has no accepted key for it"
)

// send publishes the job to each minion once that answers. What Salt publishes to a minion
// that is away is lost, and nobody could then say that it had not run.
func (p *parcel) send(ctx context.Context) {
	settings := p.jobs.Settings
	call, err := defuse.Module(defuse.Call{Fun: p.Job.Fun, Args: p.Job.Args, Kwargs: p.Job.Kwargs})
	if err != nil {
		p.withhold(p.minions(false), err.Error())
		return
	}
	allowed := p.Job.Timeout
	if allowed == 0 || p.Again {
		allowed = max(allowed, settings.MinionGrace)
	}
	var pause netapi.Backoff
	var silent time.Duration
	for worked := time.Now(); ctx.Err() == nil; {
		waiting := p.minions(false)
		if len(waiting) == 0 {
			return
		}
		// Each wait is longer than all before it, so a slow minion's answer is not for ever too late.
		roll, err := p.jobs.ask(ctx, p.JID, waiting, min(firstWait+silent, allowed-silent), p.answered)
		if err == nil {
			p.withhold(roll.keyless, noKey)
			err = p.start(ctx, call, slices.DeleteFunc(waiting, func(id string) bool { _, up := roll.working[id]; return !up }))
		}
		switch {
		case err == nil:
			if worked, silent = time.Now(), silent+roll.listened; silent >= allowed {
				p.withhold(p.minions(false), "it does not answer Salt")
			}
		case netapi.FateOf(err) == netapi.Refused || time.Since(worked) > settings.OutageTimeout:
			p.withhold(p.minions(false), err.Error())
		default:
			silent, allowed = 0, max(allowed, settings.MinionGrace) // they have to find Salt again too
			p.rest(ctx, pause.Next())
		}
	}
}

// start publishes the job. After an error the minions are waiting again.
func (p *parcel) start(ctx context.Context, call defuse.Call, present []string) error {
	var ids []string
	p.each(present, func(a *assignment) { a.sent, ids = true, append(ids, a.minion) })
	if len(ids) == 0 {
		return nil
	}
	err := p.record(ctx)
	if err == nil {
		var keyless []string
		keyless, err = p.jobs.publish(ctx, p.JID, ids, call)
		p.withhold(keyless, noKey)
		if err != nil && netapi.FateOf(err) == netapi.InDoubt {
			p.each(ids, func(a *assignment) { a.doubt = "natron cannot know whether Salt took the job: " + err.Error() })
			return nil
		}
	}
	if err != nil {
		p.each(ids, func(a *assignment) { a.sent = false })
		_ = p.record(ctx) // the record that stays errs on the safe side
	}
	return err
}
