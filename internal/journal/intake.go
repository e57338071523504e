package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

// Past this many bytes of events that wait for the disk, more are refused.
const maxWaiting = 128 << 20

// The errors with which intake refuses an event. The sender should try again later.
var (
	ErrOverloaded = errors.New("too many events are waiting for the disk")
	ErrFull       = errors.New("the store is full")
	ErrStopped    = errors.New("the master is stopping")
)

// Intake writes incoming events to the log. Those that come while a write is
// under way share the next one, and no timer delays a lone event.
//
// In a shared log an event with a delivery id has a commit to itself, under that id.
// JetStream then refuses a second one, which another master may be writing at that moment.
type Intake struct {
	log    *Log
	writer uint32
	wake   chan struct{}

	mu      sync.Mutex
	clock   ids.Clock
	queue   []*batch
	waiting int // the bytes in queue
	stopped bool
}

type batch struct {
	records  []core.Record
	encoded  []byte // the records, one after another
	delivery string // of its one event, in a shared log
	done     chan struct{}
	err      error
	first    string // the id of the event that had the delivery id before, if one had
}

// NewIntake returns an intake that takes events once [Intake.Run] runs.
func (l *Log) NewIntake() *Intake {
	// Writer 0 is the partition.
	return &Intake{log: l, writer: 1 + rand.Uint32N(1<<20-1), wake: make(chan struct{}, 1)}
}

// Receipt is for an event on its way to the disk.
type Receipt struct {
	// ID is the event's id.
	ID    string
	batch *batch
}

// Wait returns nil once the event is on disk. After an error it may or may not be.
func (r Receipt) Wait(ctx context.Context) error {
	select {
	case <-r.batch.done:
		return r.batch.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Original returns the id under which the event is stored, once [Receipt.Wait] has
// returned nil. It is not ID if another master had taken the same delivery.
func (r Receipt) Original() string { return cmp.Or(r.batch.first, r.ID) }

// Failed reports whether the write has ended in an error.
func (r Receipt) Failed() bool {
	select {
	case <-r.batch.done:
		return r.batch.err != nil
	default:
		return false
	}
}

// Add gives an event its id and time, and queues it behind those added before.
func (in *Intake) Add(event reactor.Event) (Receipt, error) {
	event.Time = time.Now().Truncate(time.Microsecond).UTC()
	in.mu.Lock()
	event.ID = in.clock.Next(event.Time).Event(in.writer)
	in.mu.Unlock()
	record := core.Record{Event: &event}
	encoded := in.log.codec.Append(make([]byte, 0, 512), &record)

	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.stopped:
		return Receipt{}, ErrStopped
	case len(in.queue) > 0 && in.waiting+len(encoded) > maxWaiting:
		return Receipt{}, ErrOverloaded
	}
	b := in.batchFor(event.Delivery)
	b.records, b.encoded, in.waiting = append(b.records, record), append(b.encoded, encoded...), in.waiting+len(encoded)
	return Receipt{event.ID, b}, nil
}

func (in *Intake) batchFor(delivery string) *batch {
	if !in.log.store.Shared() {
		delivery = ""
	}
	if n := len(in.queue); n == 0 || delivery != "" || in.queue[n-1].delivery != "" {
		in.queue = append(in.queue, &batch{delivery: delivery, done: make(chan struct{})})
		select {
		case in.wake <- struct{}{}:
		default:
		}
	}
	return in.queue[len(in.queue)-1]
}

// Run writes until ctx ends, and then writes what is still queued.
func (in *Intake) Run(ctx context.Context) {
	for stopped := false; !stopped; {
		select {
		case <-in.wake:
		case <-ctx.Done():
			stopped = true
		}
		in.mu.Lock()
		queue := in.queue
		in.queue, in.waiting, in.stopped = nil, 0, stopped
		in.mu.Unlock()
		in.writeAll(context.WithoutCancel(ctx), queue)
	}
}

// writeAll sends several batches ahead of their answers, so that they share the replicas' fsyncs.
func (in *Intake) writeAll(ctx context.Context, queue []*batch) {
	if in.log.store.Shared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, store.Election)
		defer cancel()
	}
	writes := make([]func() error, len(queue))
	for i, b := range queue {
		writes[i] = in.begin(ctx, b, len(queue) > 1)
	}
	for i, b := range queue {
		err := writes[i]()
		if in.log.wrote(err); err != nil {
			b.err = fmt.Errorf("store the event: %w", err)
		}
		close(b.done)
	}
}

func (in *Intake) begin(ctx context.Context, b *batch, ahead bool) (finish func() error) {
	l := in.log
	msg, sent, err := l.message(ctx, eventsSubject, pack.List(len(b.records), b.encoded))
	if err != nil {
		return func() error { return err }
	}
	if l.store.Shared() {
		msg.Header.Set(writerHeader, l.name)
		msg.Header.Set(jetstream.MsgIDHeader, cmp.Or(b.delivery, b.records[0].Event.ID))
	}
	var future jetstream.PubAckFuture
	if ahead {
		future, _ = l.js.PublishMsgAsync(&nats.Msg{Subject: msg.Subject, Header: maps.Clone(msg.Header), Data: msg.Data}) // or else it goes below
	}
	return func() (err error) {
		defer sent()
		var ack *jetstream.PubAck
		if future != nil {
			select {
			case ack = <-future.Ok():
			case <-future.Err(): //nolint:errcheck // it is sent again below
			case <-ctx.Done():
			}
		}
		if ack == nil {
			if ack, err = l.publish(ctx, msg); err != nil {
				return err
			}
		}
		return in.note(ctx, b, ack)
	}
}

func (in *Intake) note(ctx context.Context, b *batch, ack *jetstream.PubAck) error {
	if !ack.Duplicate || b.delivery == "" {
		in.log.stored(Commit{Seq: ack.Sequence, Records: b.records}, len(b.encoded))
		return nil
	}
	commit, err := in.log.Read(ctx, ack.Sequence)
	if err == nil && len(commit.Records) > 0 && commit.Records[0].Event != nil {
		b.first = commit.Records[0].Event.ID
	}
	if errors.Is(err, ErrPurged) {
		return nil // it came, and has been dealt with
	}
	return err
}
