// Package driver drives a partition against the log: it feeds it events, commits
// what it decides, and carries out its effects.
//
// One goroutine, the loop, owns the partition. The others reach it through channels:
//
//	log -> feed (match rules) -> loop -> committer -> log
//	                             loop <-> workers (render, compile, perform)
//	log -> observer -> facts, for log lines, metrics and traces
package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/deliveries"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// Config is what a driver works with.
type Config struct {
	// Conn leads to a NATS server with JetStream.
	Conn *nats.Conn
	// Dir holds the history index. KeyFile holds the key that seals secrets.
	Dir, KeyFile string
	// ID is the master's id.
	ID    string
	Rules *reactor.Rules
	stage.Stage
	MaxSteps  int
	Retention Retention
	Logger    *slog.Logger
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
	loop       *loop
	fleet      Fleet // nil where there are no minions
	amend      func(orchestrate.Task) orchestrate.Task
	rules      atomic.Pointer[reactor.Rules]
	load       atomic.Pointer[core.Load]
	space      space
	backlog    backlog
	observer   *observer
	// trimming keeps retention from removing a run that is being retried.
	trimming sync.RWMutex
}

// Open opens the log and recovers the partition. Nothing moves until [Driver.Run].
func Open(ctx context.Context, config Config) (*Driver, error) {
	key, err := seal.Open(config.KeyFile)
	if err != nil {
		return nil, err
	}
	log, err := journal.Open(ctx, config.Conn, key)
	if err != nil {
		return nil, err
	}
	partition := core.New(core.Config{Master: config.ID, MaxSteps: config.MaxSteps, Repeatable: config.Host.Repeatable})
	writer, err := log.Recover(ctx, config.Logger, partition.Apply)
	if err != nil {
		return nil, fmt.Errorf("recover from the log, with the key in %s: %w", config.KeyFile, err)
	}
	index, err := history.Open(log, filepath.Join(config.Dir, "history.db"), config.Logger)
	if err != nil {
		return nil, err
	}
	d := &Driver{config: config, log: log, intake: log.NewIntake(), history: index}
	if d.deliveries, err = deliveries.Open(ctx, log, filepath.Join(config.Dir, "deliveries.db")); err != nil {
		return nil, errors.Join(err, index.Close())
	}
	d.space = space{dir: config.Dir, limits: config.Retention, logger: config.Logger}
	d.backlog.cursor, d.observer = partition.Cursor(), newObserver(d)
	d.rules.Store(config.Rules)
	d.loop = newLoop(d, partition, writer)
	d.load.Store(new(partition.Load()))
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
	cursor := d.loop.partition.Cursor()

	var wg sync.WaitGroup
	var feedErr, indexErr, deliveriesErr, backlogErr error
	wg.Go(func() { d.intake.Run(ctx) })
	wg.Go(func() { d.retain(ctx) })
	wg.Go(func() { defer stop(); feedErr = d.feed(ctx, cursor) })
	wg.Go(func() { defer stop(); indexErr = d.history.Run(indexing) })
	wg.Go(func() { defer stop(); deliveriesErr = d.deliveries.Run(indexing) })
	wg.Go(func() { defer stop(); backlogErr = d.follow(indexing, cursor.Seq, d.backlog.see) })
	looping, loopEnded := context.WithCancel(indexing)
	observed := make(chan error)
	go func() { err := d.observer.run(looping); stop(); observed <- err }()
	err := d.loop.run(ctx)
	stop()
	loopEnded()
	observeErr := <-observed
	stopIndexing()
	wg.Wait()
	return errors.Join(err, feedErr, indexErr, deliveriesErr, backlogErr, observeErr, d.Abandon())
}

// UseFleet gives the driver minions. Call it before [Driver.Run].
func (d *Driver) UseFleet(fleet Fleet) { d.fleet = fleet }

// AmendTasks has each task changed before it is performed. Call it before [Driver.Run].
func (d *Driver) AmendTasks(amend func(orchestrate.Task) orchestrate.Task) { d.amend = amend }

// Abandon closes a driver that will not be run.
func (d *Driver) Abandon() error { return errors.Join(d.history.Close(), d.deliveries.Close()) }

// History answers questions about events and runs.
func (d *Driver) History() *history.History { return d.history }

// Load returns how much work the driver held at its last commit.
func (d *Driver) Load() core.Load { return *d.load.Load() }

// Add queues an event for the log. Its id and time are set here.
func (d *Driver) Add(event reactor.Event) (journal.Receipt, error) {
	receipt, err := d.add(event)
	if err != nil {
		d.tell(EventRefused{event.Source, err})
	}
	return receipt, err
}

func (d *Driver) add(event reactor.Event) (journal.Receipt, error) {
	if err := reactor.CheckTag(event.Tag); err != nil {
		return journal.Receipt{}, err
	}
	// A minion cannot deliver results until its start has been stored.
	if err := d.Accepting(); err != nil && !strings.HasPrefix(event.Source, "minion:") {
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
	receipt, err := d.Add(event)
	if err == nil {
		err = receipt.Wait(ctx)
	}
	if err != nil {
		return "", err
	}
	return receipt.ID, nil
}
