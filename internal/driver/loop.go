package driver

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
)

const (
	// At a stop, steps under way get this long to finish.
	drainTime = 5 * time.Second
	// The rest are cancelled, and get this long to end.
	cancelTime = 3 * time.Second
	// After that, the last commit and checkpoint get this long.
	flushTime = 5 * time.Second
	// While this many records wait for the disk, no further event is taken.
	maxPending = 20_000
	// A commit has room made for at most this many records ahead of need.
	maxForeseen = 2048
	// A partition that another master wants waits this long for its steps, and otherwise stays.
	yieldTime = 2 * time.Second
	// What only a template or the cursor has to show waits this long for a commit that it can share.
	commitDelay = 5 * time.Millisecond
	// With several partitions most events are another's, and each would have all of them commit.
	sharedCommitDelay = 50 * time.Millisecond
)

// loop is the one goroutine that touches the partition.
type loop struct {
	driver    *Driver
	index     int
	lease     lease
	load      atomic.Pointer[core.Load] // at the last commit
	partition *core.Partition
	committer *committer
	workers   *workers

	arrivals  chan []core.Arrived
	inputs    chan core.Input
	questions chan question
	looks     chan func(*core.Partition)
	stopped   chan struct{}

	wanted  bool
	next    batch  // what has been decided since the last commit began
	writing *batch // nil unless a commit is under way
}

// batch is one commit, and what must wait for it.
type batch struct {
	due        bool
	overdue    <-chan time.Time // set while something waits that need not be committed at once
	checkpoint bool             // one is asked for, due or not
	records    []core.Record
	effects    []core.Effect
	answers    []func()
}

// question is an input whose sender waits until what follows from it is durable.
type question struct {
	input  core.Input
	answer chan []core.Record
}

func newLoop(d *Driver, index int, partition *core.Partition, writer *journal.Writer, lease lease) *loop {
	l := &loop{
		driver: d, index: index, lease: lease, partition: partition, committer: newCommitter(writer, lease, d.config.Logger, d.tell),
		arrivals: make(chan []core.Arrived, 4), inputs: make(chan core.Input, 1024),
		questions: make(chan question), looks: make(chan func(*core.Partition)), stopped: make(chan struct{}),
	}
	l.workers = newWorkers(d, lease, l.inputs)
	l.load.Store(new(partition.Load()))
	return l
}

func (l *loop) ask(ctx context.Context, in core.Input) ([]core.Record, error) {
	q := question{in, make(chan []core.Record, 1)}
	for questions := l.questions; ; questions = nil {
		select {
		case questions <- q:
		case records := <-q.answer:
			return records, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.stopped:
			if len(q.answer) > 0 {
				return <-q.answer, nil
			}
			if questions != nil {
				return nil, errNotTaken
			}
			return nil, journal.ErrStopped
		}
	}
}

// look lets read see the partition, which it must not change.
func (l *loop) look(ctx context.Context, read func(*core.Partition)) error {
	done := make(chan struct{})
	select {
	case l.looks <- func(p *core.Partition) { read(p); close(done) }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.stopped:
		return errNotTaken
	}
}

func (l *loop) run(ctx context.Context) error {
	defer close(l.stopped)
	writes, abandon := context.WithCancel(l.lease.Life())
	defer l.committer.start(writes)()
	defer abandon()
	stopWorkers := l.workers.start(l.lease.Life())
	defer stopWorkers()

	l.decide(core.Recovered{Head: l.driver.log.Head()})
	l.decide(core.Scheduled{Rules: l.driver.Rules()})
	if err := l.work(ctx); err != nil {
		return err
	}

	l.decide(core.Draining{})
	draining, cancel := context.WithTimeout(writes, drainTime)
	defer cancel()
	if err := l.serve(draining, false, l.idle); err != nil || writes.Err() != nil {
		return cmp.Or(err, context.Cause(writes))
	}
	// Steps that are cut off stay started in the log, for the next start to deal with.
	stopWorkers()
	defer time.AfterFunc(flushTime, abandon).Stop()
	return l.finish()
}

// work serves until ctx ends, or until the partition is wanted elsewhere and can go without a step being cut off.
func (l *loop) work(ctx context.Context) error {
	for {
		if err := l.serve(ctx, true, func() bool { return l.wanted }); err != nil || !l.wanted {
			return err
		}
		// A step that has taken long already is not likely to end now.
		if l.wanted = false; l.workers.longest() > yieldTime/2 {
			continue
		}
		l.decide(core.Draining{})
		draining, cancel := context.WithTimeout(ctx, yieldTime)
		err := l.serve(draining, true, l.idle)
		if cancel(); err != nil || l.idle() {
			return err
		}
		l.decide(core.Draining{Off: true})
	}
}

func (l *loop) idle() bool { return l.partition.Load().Busy == 0 }

// serve decides and commits until ctx ends or done is true. Unless open, it takes
// no new events or requests.
func (l *loop) serve(ctx context.Context, open bool, done func() bool) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var armed time.Time
	for !done() {
		if l.writing == nil && l.next.due {
			l.commit(false)
		}
		if deadline, ok := l.partition.Deadline(); ok && !deadline.Equal(armed) {
			armed = deadline
			timer.Reset(time.Until(deadline))
		}
		arrivals, questions := l.arrivals, l.questions
		if !open {
			questions = nil
		}
		if !open || len(l.next.records) >= maxPending || l.partition.Load().Full() {
			arrivals = nil
		}
		select {
		case events := <-arrivals:
			l.arrive(events)
		case in := <-l.inputs:
			l.take(in)
		case q := <-questions:
			records := slices.Clone(l.decide(q.input))
			l.next.answers = append(l.next.answers, func() { q.answer <- records })
			l.next.due = l.next.due || len(records) == 0
		case look := <-l.looks:
			look(l.partition)
		case <-l.next.overdue:
			l.next.due = true
		case <-l.lease.Wanted():
			l.wanted = true
		case <-timer.C:
			armed = time.Time{}
			l.decide(core.Tick{})
		case err := <-l.committer.done:
			if err != nil {
				return err
			}
			l.committed()
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func (l *loop) arrive(events []core.Arrived) {
	for _, arrived := range events {
		l.decide(arrived)
	}
	if len(l.driver.held) == 1 {
		l.commitWithin(commitDelay)
	} else {
		l.commitWithin(sharedCommitDelay)
	}
}

func (l *loop) commitWithin(d time.Duration) {
	if l.next.overdue == nil && !l.next.due {
		l.next.overdue = time.After(d)
	}
}

// take decides an input and those already queued behind it, so that they share a commit.
func (l *loop) take(in core.Input) {
	l.decide(in)
	for range len(l.inputs) {
		l.decide(<-l.inputs)
	}
}

// decide holds back the commit of a decision whose effects are all early. Their results
// follow in a moment, and so a lone event takes one commit to its first step, not three.
func (l *loop) decide(in core.Input) []core.Record {
	records, effects := l.partition.Decide(time.Now(), in)
	l.next.records = append(l.next.records, records...)
	for _, effect := range effects {
		if effect.Early() {
			l.workers.do(effect)
		} else {
			l.next.effects = append(l.next.effects, effect)
		}
	}
	switch {
	case len(l.next.effects) > 0, len(records) > 0 && len(effects) == 0:
		l.next.due = true
	case len(records) > 0:
		l.commitWithin(commitDelay)
	}
	return records
}

func (l *loop) commit(last bool) {
	// The next is likely to be as large, and growing it would cost more than deciding does.
	l.writing, l.next = new(l.next), batch{records: make([]core.Record, 0, min(len(l.next.records), maxForeseen)+1)}
	w := write{records: append(l.writing.records, l.partition.Progress(last))}
	if last || l.writing.checkpoint || l.committer.checkpointDue() {
		w.checkpoint = l.partition.Checkpoint(time.Now(), last)
	}
	l.committer.writes <- w
	l.load.Store(new(l.partition.Load()))
}

func (l *loop) committed() {
	b := l.writing
	l.writing = nil
	for _, effect := range b.effects {
		l.workers.do(effect)
	}
	for _, answer := range b.answers {
		answer()
	}
}

// finish commits what is left, with the mark of an orderly stop.
func (l *loop) finish() error {
	if l.writing != nil {
		if err := <-l.committer.done; err != nil {
			return err
		}
		l.committed()
	}
	for range len(l.inputs) {
		l.decide(<-l.inputs)
	}
	l.commit(true)
	if err := <-l.committer.done; err != nil {
		return err
	}
	l.committed()
	l.committer.awaitCheckpoint()
	return nil
}
