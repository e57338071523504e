package journal

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/pack"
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
type Intake struct {
	log    *Log
	writer uint32
	wake   chan struct{}

	mu      sync.Mutex
	clock   ids.Clock
	next    *batch
	stopped bool
}

type batch struct {
	records []core.Record
	encoded []byte // the records, one after another
	done    chan struct{}
	err     error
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
	case in.next == nil:
		in.next = &batch{done: make(chan struct{})}
		select {
		case in.wake <- struct{}{}:
		default:
		}
	case len(in.next.encoded)+len(encoded) > maxWaiting:
		return Receipt{}, ErrOverloaded
	}
	in.next.records, in.next.encoded = append(in.next.records, record), append(in.next.encoded, encoded...)
	return Receipt{event.ID, in.next}, nil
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
		b := in.next
		in.next, in.stopped = nil, stopped
		in.mu.Unlock()
		if b != nil {
			err := in.write(context.WithoutCancel(ctx), b)
			if in.log.wrote(err); err != nil {
				b.err = fmt.Errorf("store the event: %w", err)
			}
			close(b.done)
		}
	}
}

func (in *Intake) write(ctx context.Context, b *batch) error {
	msg, sent, err := in.log.message(ctx, eventsSubject, pack.List(len(b.records), b.encoded))
	if err != nil {
		return err
	}
	defer sent()
	ack, err := in.log.js.PublishMsg(ctx, msg)
	if err != nil {
		return err
	}
	in.log.recent.add(ack.Sequence, b.records, len(b.encoded))
	return nil
}
