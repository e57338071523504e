package driver

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/sleep"
)

const (
	// A log past its size is trimmed to this share of it, so that trims are rare.
	trimmedShare = 0.8
	// Age is looked at this many times within the age limit, and at least hourly.
	agePasses = 24
	// Between passes is at least minRest, and restFactor times what the last one took.
	minRest, restFactor = 250 * time.Millisecond, 10
	// A log that is too large is tried again after this long, even if it has not changed.
	retryFull = 10 * time.Second
)

// A master catches up with these before the log is trimmed, and after it has been cut off.
const logTopic, historyTopic = "log", "history"

// Retention bounds the store. A zero field sets no bound.
type Retention struct {
	// MaxAge is how long events and runs are kept once they have ended.
	MaxAge time.Duration
	// MaxBytes bounds the log and its object store.
	MaxBytes int64
	// MinFree is the bytes of free disk below which events are refused.
	MinFree int64
}

// trimmer trims the log while this master holds the first partition, and otherwise follows the one that does.
type trimmer struct {
	*Driver
	nextAge   time.Time
	forgotten uint64 // the floor below which the index has been trimmed
	holder    string // the run that last held a trim back
}

// retain looks at the log's size when it has grown, and at its age now and then, until ctx ends.
func (d *Driver) retain(ctx context.Context) {
	k := trimmer{Driver: d, forgotten: 1}
	for ctx.Err() == nil {
		began, head := time.Now(), d.log.Head()
		if err := k.pass(ctx, began); err != nil && ctx.Err() == nil {
			d.config.Logger.Error("cannot trim the log", "error", err)
		}
		next := k.nextAge
		if d.space.oversize.Load() {
			// What the pass itself wrote frees no more, but a run may have ended during it.
			head, next = d.log.Head(), time.Now().Add(retryFull)
		}
		sleep.For(ctx, max(minRest, restFactor*time.Since(began)))
		idle, cancel := context.WithDeadline(ctx, next)
		_ = d.log.Await(idle, head+1) // the deadline calls for a pass too
		cancel()
	}
}

func (k *trimmer) pass(ctx context.Context, now time.Time) error {
	if k.config.Member != nil {
		if err := k.followTrims(ctx); err != nil || k.held[0].Load() == nil {
			k.nextAge = now.Add(retryFull)
			return err
		}
	}
	if !now.Before(k.nextAge) {
		if err := k.trimByAge(ctx, now); err != nil {
			return err
		}
	}
	if k.config.Retention.MaxBytes == 0 {
		return nil
	}
	return k.trimBySize(ctx)
}

// followTrims does to this master's index what another has done to the log, and learns whether that made room.
func (k *trimmer) followTrims(ctx context.Context) error {
	if err := k.log.Refresh(ctx); err != nil {
		return err
	}
	if floor := k.log.Floor(); floor > k.forgotten {
		if _, err := k.history.Forget(ctx, floor, k.log.Horizon()); err != nil {
			return fmt.Errorf("trim the history index: %w", err)
		}
		k.forgotten = floor
	}
	limit := k.config.Retention.MaxBytes
	if limit == 0 || k.held[0].Load() != nil {
		return nil
	}
	size, err := k.log.Size(ctx)
	var out response
	if err == nil && size > limit {
		out, err = k.ask(ctx, request{Oversize: true})
	}
	if err == nil {
		k.space.oversize.Store(out.Oversize)
	}
	return err
}

func (k *trimmer) trimByAge(ctx context.Context, now time.Time) error {
	age := k.config.Retention.MaxAge
	if k.nextAge = now.Add(time.Hour); age == 0 {
		return nil
	}
	k.nextAge = now.Add(min(age/agePasses, time.Hour))
	floor, err := k.log.FirstSince(ctx, now.Add(-age))
	if err != nil {
		return err
	}
	return k.trim(ctx, floor)
}

// trimBySize takes commits to be of one size, and goes on until it has passed
// those that the log had, or can get no further.
func (k *trimmer) trimBySize(ctx context.Context) error {
	limit, end := k.config.Retention.MaxBytes, k.log.Head()+1
	for stuck := false; ; {
		size, err := k.log.Size(ctx)
		if err != nil {
			return err
		}
		floor := k.log.Floor()
		if size <= limit || stuck || floor >= end {
			k.space.oversize.Store(size > limit)
			_ = k.space.check() // for the log, which tells of each change
			return nil
		}
		excess := 1 - trimmedShare*float64(limit)/float64(size)
		if err := k.trim(ctx, floor+1+uint64(excess*float64(end-floor-1))); err != nil {
			return err
		}
		stuck = k.log.Floor() == floor
	}
}

// trim raises the floor as near to the given one as is safe. The index goes first,
// so that nobody is sent to a commit that is gone.
func (k *trimmer) trim(ctx context.Context, floor uint64) (err error) {
	if floor <= k.log.Floor() {
		return nil
	}
	k.trimming.Lock()
	defer k.trimming.Unlock()
	// The first look only saves a checkpoint. The second sees the runs that it covers.
	if floor, err = k.spareLookBacks(ctx, floor); err != nil || floor <= k.log.Floor() {
		return err
	}
	checkpoints, err := k.askAll(ctx, request{Checkpoint: true})
	if err != nil {
		return err
	}
	for _, out := range checkpoints {
		floor = min(floor, out.Needed)
	}
	if floor, err = k.spareLookBacks(ctx, floor); err != nil || floor <= k.log.Floor() {
		return err
	}
	horizon, err := k.log.Written(ctx, floor-1)
	if err != nil {
		return err
	}
	cut, err := k.history.Forget(ctx, floor, horizon)
	if err != nil {
		return fmt.Errorf("trim the history index: %w", err)
	}
	k.config.Logger.Debug("trimming the log", "before", horizon, "commits", floor-k.log.Floor(), "kept", len(cut.Kept))
	k.forgotten = floor
	k.config.Store.Changed(ctx, logTopic)
	k.config.Store.Changed(ctx, historyTopic)
	return k.log.Trim(ctx, cut)
}

// spareLookBacks lowers a floor to the start of any run that may look back for events.
func (k *trimmer) spareLookBacks(ctx context.Context, floor uint64) (uint64, error) {
	run, err := k.history.OldestLooker(ctx)
	if run == nil {
		return floor, err
	}
	start, err := k.log.FirstSince(ctx, run.Start)
	if start = min(start, run.Commits[0]); start < floor && k.holder != run.ID {
		k.holder = run.ID
		k.config.Logger.Warn("the log is kept from the start of a run that may yet wait for events; it is trimmed once the run gets past that, or is cancelled",
			"run", run.ID, "started", run.Start)
	}
	return min(floor, start), err
}

// checkpoint makes a commit with a checkpoint, and returns once that has been written or has failed.
func (l *loop) checkpoint(ctx context.Context) error {
	committed := make(chan struct{})
	err := l.look(ctx, func(*core.Partition) {
		l.next.due, l.next.checkpoint = true, true
		l.next.answers = append(l.next.answers, func() { close(committed) })
	})
	if err != nil {
		return err
	}
	select {
	case <-committed:
		l.committer.awaitCheckpoint()
		return nil
	case <-l.stopped:
		return journal.ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}
