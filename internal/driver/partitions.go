package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/store"
)

// lease says whether a partition is this master's to work on. See [cluster.Lease].
type lease interface {
	Life() context.Context
	Await(context.Context) error
	Wanted() <-chan struct{}
}

// sole is the lease of a master that has the log to itself.
type sole struct{}

func (sole) Life() context.Context       { return context.Background() }
func (sole) Await(context.Context) error { return nil }
func (sole) Wanted() <-chan struct{}     { return nil }

// Keeper is the part of a [Fleet] that follows partitions from master to master. Its methods must not wait.
type Keeper interface {
	// Adopt and Release tell that a partition has come to this master, and has left it.
	Adopt(partition int)
	Release(partition int)
	// Answered tells of an answer that reached one of this master's jobs by way of another.
	Answered(minion, jid string)
}

// UseKeeper has a cluster's fleet told of moves. Call it before [Driver.Run].
func (d *Driver) UseKeeper(keeper Keeper) { d.keeper = keeper }

// Layout says which partition acts on what.
func (d *Driver) Layout() core.Layout { return d.log.Layout() }

// Copies says which servers keep a replicated log, and how far each has come.
func (d *Driver) Copies(ctx context.Context) (*jetstream.ClusterInfo, error) {
	return d.log.Copies(ctx)
}

func (d *Driver) recover(ctx context.Context, index int, lease lease) (*loop, error) {
	c := &d.config
	partition := core.New(core.Config{
		Master: c.ID, MaxSteps: c.MaxSteps, Repeatable: c.Host.Repeatable, Delegates: c.Delegates, Layout: d.Layout(), Index: index,
	})
	writer, err := d.log.Recover(ctx, index, c.Logger, partition.Apply)
	if err == nil {
		err = d.log.Sync(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("recover from the log, with the key in %s: %w", c.KeyFile, err)
	}
	return newLoop(d, index, partition, writer, lease), nil
}

// drivePartitions works on all partitions, or in a cluster on those that fall to this master, until ctx ends.
func (d *Driver) drivePartitions(ctx context.Context) error {
	if member := d.config.Member; member != nil {
		member.Run(ctx, d.hold)
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range d.loops() {
		group.Go(func() error { return d.drive(ctx, l) })
	}
	return group.Wait()
}

func (d *Driver) hold(ctx context.Context, lease *cluster.Lease) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(lease.Life(), stop)()
	l, err := d.recover(ctx, lease.Partition, lease)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	d.config.Logger.Info("this master has taken a partition", "partition", l.index, "runs", l.partition.Load().Runs)
	d.held[l.index].Store(l)
	defer d.held[l.index].Store(nil)
	if d.keeper != nil {
		d.keeper.Adopt(l.index)
		defer d.keeper.Release(l.index)
	}
	return d.drive(ctx, l)
}

// drive runs a loop with its feed. What is done once for a whole log goes with the first partition.
func (d *Driver) drive(ctx context.Context, l *loop) error {
	ctx, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	var feedErr error
	cursor := l.partition.Cursor()
	wg.Go(func() { defer stop(); feedErr = l.feed(ctx, cursor) })
	if l.index == 0 && d.config.Lead != nil {
		wg.Go(func() { d.config.Lead(ctx) })
	}
	err := l.run(ctx)
	stop()
	wg.Wait()
	return errors.Join(err, feedErr)
}

// loops returns those of the partitions that this master holds.
func (d *Driver) loops() (loops []*loop) {
	for i := range d.held {
		if l := d.held[i].Load(); l != nil {
			loops = append(loops, l)
		}
	}
	return loops
}

// Load returns how much work this master's partitions held at their last commits.
func (d *Driver) Load() (load core.Load) {
	for _, l := range d.loops() {
		load = load.Plus(*l.load.Load())
	}
	return load
}

// Held is a partition that a master works on.
type Held struct {
	Partition int       `pack:"partition"`
	Load      core.Load `pack:"load"`
}

// Held lists the partitions of this master.
func (d *Driver) Held() (all []Held) {
	for _, l := range d.loops() {
		all = append(all, Held{l.index, *l.load.Load()})
	}
	return all
}

// Holdings lists the partitions of all masters that answer at once.
func (d *Driver) Holdings(ctx context.Context) []Held {
	if d.config.Member == nil {
		return d.Held()
	}
	ctx, cancel := context.WithTimeout(ctx, store.Try)
	defer cancel()
	answers, _ := d.config.Member.Gather(ctx, holdingsMethod, nil) // then none has answered
	var all []Held
	for _, packed := range answers {
		var some []Held
		if d.log.Unpack(ctx, packed, &some) == nil {
			all = append(all, some...)
		}
	}
	return all
}
