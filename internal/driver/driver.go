// Package driver drives partitions against the log: it feeds them events, commits
// what they decide, and carries out their effects.
//
// One goroutine, its loop, owns each partition. The others reach it through channels:
//
//	log -> feed (match rules) -> loop -> committer -> log
//	                             loop <-> workers (render, compile, perform)
//	log -> observer -> facts, for log lines, metrics and traces
package driver

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/deliveries"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// Config is what a driver works with.
type Config struct {
	Store store.Store
	// Member is nil for a master that has the store to itself. Partitions counts only for a new log.
	Member     *cluster.Member
	Partitions int
	// Lead, if set, is run by one master at a time, until its context ends.
	Lead func(context.Context)
	// Dir holds the history index. KeyFile holds the key that seals secrets.
	Dir, KeyFile string
	// ID is the master's id.
	ID    string
	Rules *reactor.Rules
	stage.Stage
	MaxSteps  int
	Retention Retention
	Logger    *slog.Logger
	// Delegates is as in [core.Config].
	Delegates func(orchestrate.Task) bool
	// Observe, if set, is told what happens. Any goroutine may call it, and it must not wait.
	Observe func(Fact)
}

// Fleet brings jobs to minions, and reports on them with [Driver.Tell]. Its
// methods must not wait.
type Fleet interface {
	Dispatch(core.Dispatch)
	Recall(core.Recall)
}

// Driver is safe for concurrent use.
type Driver struct {
	config     Config
	log        *journal.Log
	intake     *journal.Intake
	history    *history.History
	deliveries *deliveries.Filter
	held       []atomic.Pointer[loop] // by partition; nil where another master has it
	keeper     Keeper                 // nil outside a cluster
	fleet      Fleet                  // nil where there are no minions
	amend      func(orchestrate.Task) orchestrate.Task
	rules      atomic.Pointer[reactor.Rules]
	space      space
	backlog    backlog
	observer   *observer
	// trimming keeps retention from removing a run that is being retried.
	trimming sync.RWMutex
}

// Open opens the log and recovers its partitions, unless a cluster is to share them out.
// Nothing moves until [Driver.Run].
func Open(ctx context.Context, config Config) (*Driver, error) {
	key, err := seal.Open(config.KeyFile)
	if err != nil {
		return nil, err
	}
	log, err := journal.Open(ctx, config.Store, key, journal.Origin{Layout: core.Layout{Partitions: config.Partitions}})
	if err != nil {
		return nil, err
	}
	d := &Driver{config: config, log: log, intake: log.NewIntake(), held: make([]atomic.Pointer[loop], log.Layout().Count())}
	d.space = space{dir: config.Dir, limits: config.Retention, logger: config.Logger}
	d.observer = newObserver(d)
	d.rules.Store(config.Rules)
	for index := 0; config.Member == nil && index < len(d.held); index++ {
		l, err := d.recover(ctx, index, sole{})
		if err != nil {
			return nil, err
		}
		d.held[index].Store(l)
	}
	if d.backlog.cursors, err = log.Cursors(ctx); err != nil {
		return nil, err
	}
	if d.history, err = history.Open(log, filepath.Join(config.Dir, "history.db"), config.Logger); err != nil {
		return nil, err
	}
	if d.deliveries, err = deliveries.Open(ctx, log, filepath.Join(config.Dir, "deliveries.db")); err != nil {
		return nil, errors.Join(err, d.history.Close())
	}
	if config.Member != nil {
		d.servePeers(config.Member)
	}
	return d, nil
}

// Run works until ctx ends or the log fails. It then takes no more events, gives
// the steps under way a few seconds to finish, stops the rest, and checkpoints.
func (d *Driver) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// History outlasts the loop, so that those who wait for a run see its last steps.
	indexing, stopIndexing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopIndexing()
	if member := d.config.Member; member != nil {
		member.Watch(historyTopic, d.history.CatchUp)
	}
	unmatched := d.backlog.cursor().Seq

	var wg sync.WaitGroup
	var tailErr, indexErr, deliveriesErr, backlogErr error
	wg.Go(func() { d.intake.Run(ctx) })
	wg.Go(func() { d.retain(ctx) })
	wg.Go(func() { defer stop(); tailErr = d.log.Tail(indexing) })
	wg.Go(func() { defer stop(); indexErr = d.history.Run(indexing) })
	wg.Go(func() { defer stop(); deliveriesErr = d.deliveries.Run(indexing) })
	wg.Go(func() { defer stop(); backlogErr = d.follow(indexing, unmatched, d.backlog.see) })
	looping, loopEnded := context.WithCancel(indexing)
	observed := make(chan error)
	go func() { err := d.observer.run(looping); stop(); observed <- err }()
	err := d.drivePartitions(ctx)
	stop()
	loopEnded()
	observeErr := <-observed
	stopIndexing()
	wg.Wait()
	return errors.Join(err, tailErr, indexErr, deliveriesErr, backlogErr, observeErr, d.Abandon())
}

// UseFleet gives the driver minions. Call it before [Driver.Run].
func (d *Driver) UseFleet(fleet Fleet) { d.fleet = fleet }

// AmendTasks has each task changed before it is performed. Call it before [Driver.Run].
func (d *Driver) AmendTasks(amend func(orchestrate.Task) orchestrate.Task) { d.amend = amend }

// Abandon closes a driver that will not be run.
func (d *Driver) Abandon() error { return errors.Join(d.history.Close(), d.deliveries.Close()) }

// History answers questions about events and runs.
func (d *Driver) History() *history.History { return d.history }

// Add queues an event for the log. Its id and time are set here.
func (d *Driver) Add(event reactor.Event) (journal.Receipt, error) {
	receipt, err := d.add(event)
	if err != nil {
		d.tell(EventRefused{event.Source, err})
	}
	return receipt, err
}

func (d *Driver) add(event reactor.Event) (journal.Receipt, error) {
	if err := eventtag.Check(event.Tag); err != nil {
		return journal.Receipt{}, err
	}
	// A minion cannot deliver results until its start has been stored.
	if err := d.Accepting(); err != nil && (!errors.Is(err, journal.ErrFull) || !strings.HasPrefix(event.Source, "minion:")) {
		return journal.Receipt{}, err
	}
	return d.intake.Add(event)
}

// Deliver is [Driver.Add] for an event that its sender may deliver more than once.
func (d *Driver) Deliver(event reactor.Event) (deliveries.Receipt, error) {
	return d.deliveries.Add(event, d.Add)
}

// Emit stores an event, and returns its id once it is on disk.
func (d *Driver) Emit(ctx context.Context, event reactor.Event) (string, error) {
	receipt, err := d.Deliver(event)
	if err != nil {
		return "", err
	}
	id, _, err := receipt.Wait(ctx)
	return id, err
}
