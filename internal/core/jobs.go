package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// job is a step's job. It is kept until its run ends.
type job struct {
	*orchestrate.Job
	id       string
	wait     *wait
	place    map[string]int
	answers  []orchestrate.Answer // by place; without a status until there is one
	sent     int                  // the minions before this place have been sent it
	answered int
	failures int
	resting  []time.Time // for each free slot of a batch, when it may be used again
}

func (j *job) wasSentTo(minion string) bool {
	place, targeted := j.place[minion]
	return targeted && place < j.sent
}

func (j *job) awaits(minion string) bool {
	return j.wasSentTo(minion) && j.answers[j.place[minion]].Status == ""
}

func (j *job) underWay() (minions []string) {
	for _, minion := range j.Minions[:j.sent] {
		if j.awaits(minion) {
			minions = append(minions, minion)
		}
	}
	return minions
}

// OpenJob is a job with the minions that have been sent it and have not answered.
type OpenJob struct {
	JID     string   `pack:"jid"`
	Minions []string `pack:"minions"`
}

// OpenJobs returns the jobs that some minion has yet to answer, in no order.
func (p *Partition) OpenJobs() (open []OpenJob) {
	for _, j := range p.jobs {
		if j.answered < j.sent {
			open = append(open, OpenJob{j.id, j.underWay()})
		}
	}
	return open
}

func (j *job) wake() *orchestrate.Wake {
	return &orchestrate.Wake{Memo: j.wait.Memo, JID: j.id, Answers: j.answers}
}

func (p *Partition) applySent(record Record) {
	s := record.Sent
	r := p.runs[s.Run]
	r.records = append(r.records, record)
	w := r.waits[s.Step]
	if w.job == nil {
		w.job = &job{Job: w.Job, id: s.JID, wait: w, place: make(map[string]int, len(w.Job.Minions))}
		w.job.answers = make([]orchestrate.Answer, len(w.Job.Minions))
		for place, minion := range w.Job.Minions {
			w.job.place[minion] = place
		}
		r.jobs, p.jobs[s.JID] = append(r.jobs, w.job), w.job
	}
	w.job.sent += s.Count
	w.job.resting = slices.DeleteFunc(w.job.resting, func(until time.Time) bool { return !until.After(s.At) })
	p.rest(w.job)
}

func (p *Partition) applyAnswered(record Record) {
	a := record.Answered
	r, j := p.runs[a.Run], p.jobs[a.JID]
	r.records = append(r.records, record)
	j.answers[j.place[a.Answer.Minion]] = a.Answer
	j.answered++
	if j.isFailure(a.Answer) && !slices.Contains(j.Excused, a.Answer.Minion) {
		j.failures++
	}
	if j.BatchWait > 0 {
		j.resting = append(j.resting, a.At.Add(j.BatchWait))
		p.rest(j)
	}
}

func (j *job) isFailure(a orchestrate.Answer) bool {
	if !a.Returned() {
		return !j.MayBeAbsent
	}
	return a.Status == orchestrate.MinionFailed || j.FalseFails && a.Return == value.Bool(false)
}

// rest sets the timer for the next slot of a batch.
func (p *Partition) rest(j *job) {
	if p.timers.clear(j.wait); len(j.resting) > 0 && j.sent < len(j.Minions) && !j.stopped() {
		p.timers.set(j.wait, j.resting[0])
	}
}

func (j *job) stopped() bool { return j.Failhard && j.failures > j.Tolerated }

func (d *decision) openJob(r *run, w *wait) {
	// A job from the command line or a reaction is its run, and goes by one id.
	id := r.Run
	if r.Request.Job.Len() == 0 || len(r.jobs) > 0 || r.Request.Retry != "" {
		id = d.tick().Job()
	}
	d.record(Record{Sent: &Sent{r.Run, w.step, id, 0, d.now}})
	tag, data := saltfmt.JobStarted(id, w.Job, r.user())
	d.emit(r.cause(), Emission{tag, data})
	d.send(w.job)
}

// send starts as many minions as may start, and wakes the step once all have an answer.
func (d *decision) send(j *job) {
	r, unsent := d.runs[j.wait.run], j.Minions[j.sent:]
	resting := len(slices.DeleteFunc(slices.Clone(j.resting), func(until time.Time) bool { return !until.After(d.now) }))
	switch free := min(len(unsent), cmp.Or(j.Batch, len(j.Minions))-(j.sent-j.answered)-resting); {
	case j.stopped() && len(unsent) > 0:
		d.record(Record{Sent: &Sent{r.Run, j.wait.step, j.id, len(unsent), d.now}})
		for _, minion := range unsent {
			d.record(Record{Answered: &Answered{r.Run, j.id, d.now, orchestrate.Answer{
				Minion: minion, Status: orchestrate.MinionNotAttempted, Reason: "the batch stopped at a failure",
			}}})
		}
	case free > 0:
		d.record(Record{Sent: &Sent{r.Run, j.wait.step, j.id, free, d.now}})
		d.do(Dispatch{JID: j.id, Job: j.Job, Minions: unsent[:free], User: r.user(), Partition: d.config.Index})
	}
	if j.answered == len(j.Minions) {
		d.wake(j.wait, j.wake())
	}
}

func (d *decision) recall(j *job) {
	if minions := j.underWay(); len(minions) > 0 {
		d.do(Recall{j.id, minions})
	}
}

func (in GivenUp) decide(d *decision) {
	if j := d.jobs[in.JID]; j != nil && j.awaits(in.Answer.Minion) {
		d.answer(j, in.Answer)
	}
}

func (d *decision) answer(j *job, a orchestrate.Answer) {
	d.record(Record{Answered: &Answered{j.wait.run, j.id, d.now, a}})
	d.send(j)
}

func (in Delivered) decide(d *decision) {
	var last uint64
	if heard := d.heard[in.Minion]; heard != nil && heard.Spool == in.Spool {
		last = heard.Number
	}
	before := last
	for _, item := range in.Items {
		// A minion that was put back to a snapshot uses numbers again, and an awaited answer is no repeat.
		if j := d.jobs[item.JID]; in.Spool == "" || item.Number > last || item.Answer != nil && j != nil && j.awaits(in.Minion) {
			last = max(last, item.Number)
			d.take(in.Minion, item)
		}
	}
	if in.Spool != "" && last > before {
		d.record(Record{Heard: &Heard{in.Minion, in.Spool, last}})
	}
}

// take records an item as an event. An answer that comes late, or unasked, does nothing more.
func (d *decision) take(minion string, item Item) {
	var cause reactor.Cause
	j, about := d.jobs[item.JID], &orchestrate.Job{Fun: item.Fun}
	if j != nil && j.wasSentTo(minion) {
		cause, about = d.runs[j.wait.run].cause(), j.Job
	}
	if item.Event != nil {
		d.emitFrom("minion:"+minion, cause, *item.Event)
	}
	if item.Answer == nil {
		return
	}
	awaited := j != nil && j.awaits(minion)
	if item.Answer.Returned() {
		tag, data := saltfmt.JobReturned(item.JID, about, *item.Answer, !awaited)
		d.emitFrom("minion:"+minion, cause, Emission{tag, data})
	}
	if !awaited {
		return
	}
	answer := *item.Answer
	if j.Restart > 0 && (answer.Status == orchestrate.MinionLost || item.Stopped) {
		answer = orchestrate.Answer{Minion: minion, Status: orchestrate.MinionOK, Return: value.Str("The minion restarted, as expected")}
	}
	d.answer(j, answer)
}
