package core

import (
	"fmt"
	"slices"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// MaxCrashes is how many crashes in a row one piece of work may be under way
// for. Then it is taken for their cause, and set aside.
const MaxCrashes = 3

// work is a reaction to render, or a run.
type work struct {
	reaction Reaction
	run      string
}

// suspects finds the work that brings the master down. After a crash, each
// attempt is journaled before it is made. Work that was under way for two crashes
// is tried alone, so that a third blames no bystander.
type suspects struct {
	// Events up to this sequence number were in the log at the crash.
	through uint64
	resumed bool // set while Recovered is being decided after a crash
	queue   []work
}

func (in Recovered) decide(d *decision) {
	if crashed := !d.progress.Stopped; crashed {
		d.suspects = suspects{through: in.Head, resumed: true}
	}
	// A queued run is taken up when it gets its slot, even if that is in this decision.
	runs := slices.DeleteFunc(d.sortedRuns(), func(r *run) bool { return r.queued })
	for _, t := range d.sortedTriggers() {
		for match := range t.Matches {
			if t.isOpen(match) && !t.states[match].parked {
				d.takeUp(work{reaction: Reaction{t.ID, match}})
			}
		}
	}
	for _, r := range runs {
		if !d.Open(r.Run) {
			continue
		}
		if !r.planned() {
			d.takeUp(work{run: r.Run})
		} else {
			d.resume(r)
		}
	}
	d.suspects.resumed = false
	// The driver commits this whatever else follows, so the next crash is known for one.
	d.record(d.Progress(false))
}

// takeUp has a reaction rendered, or a run compiled.
func (d *decision) takeUp(w work) {
	careful := d.suspects.resumed || d.suspects.through > 0 && d.progress.Cursor.Seq <= d.suspects.through
	switch attempts := d.attempts[w]; {
	case !careful:
		d.attempt(w, false)
	case attempts == 0:
		d.attempt(w, true)
	case attempts < MaxCrashes-1:
		if d.suspects.queue = append(d.suspects.queue, w); len(d.suspects.queue) == 1 {
			d.attempt(w, true)
		}
	case w.run != "":
		d.close(d.runs[w.run], orchestrate.StatusFailed, setAside("rendering this run"))
	default:
		d.conclude(w.reaction, reactor.SetAside, "%s", setAside("rendering this reaction"))
	}
}

func (d *decision) attempt(w work, careful bool) {
	if careful {
		d.record(Record{Attempted: &Attempted{w.reaction, w.run, d.attempts[w] + 1}})
	}
	if r := d.runs[w.run]; r != nil {
		d.do(Compile{r.Run, r.Request, r.event, careful})
	} else {
		d.render(w.reaction, careful)
	}
}

// cleared gives the next suspect its turn once w is done.
func (d *decision) cleared(w work) {
	i := slices.Index(d.suspects.queue, w)
	if i < 0 {
		return
	}
	if d.suspects.queue = slices.Delete(d.suspects.queue, i, i+1); i == 0 && len(d.suspects.queue) > 0 {
		d.attempt(d.suspects.queue[0], true)
	}
}

func setAside(doing string) string {
	return fmt.Sprintf("set aside: the master went down %d times in a row while %s", MaxCrashes, doing)
}

// resume takes up a run's steps. One that was being performed is repeated if
// that is safe, and otherwise fails.
func (d *decision) resume(r *run) {
	for step, state := range r.machine().Steps() {
		if state.Phase == orchestrate.PhaseReady {
			d.queue = append(d.queue, stepRef{r.Run, step})
		} else if w := r.waits[step]; w != nil && w.Events != nil {
			d.lookBack(w)
		}
	}
	for _, j := range r.jobs {
		if minions := j.underWay(); len(minions) > 0 {
			d.do(Dispatch{j.id, j.Job, minions, r.user(), true, d.config.Index})
		}
	}
	crashes := d.attempts[work{run: r.Run}]
	if len(r.started) > 0 && d.suspects.resumed {
		crashes++
		d.record(Record{Attempted: &Attempted{Run: r.Run, Count: crashes}})
	}
	for _, step := range slices.Clone(r.started) {
		in := orchestrate.Input{Kind: orchestrate.Returned, Step: step}
		switch {
		case !d.config.Repeatable(r.machine().Task(step)):
			in.Result = orchestrate.Failf("interrupted: the master stopped while this step ran, so it may be partly done. " +
				"Give it `idempotent: True` if it is safe to repeat.")
		case crashes >= MaxCrashes:
			in.Result = orchestrate.Failf("%s", setAside("performing this step"))
		default:
			in.Kind = orchestrate.Repeat
		}
		d.advance(r, in)
	}
	if d.Open(r.Run) {
		d.advance(r, orchestrate.Input{Kind: orchestrate.Proceed})
	}
}
