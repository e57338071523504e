package journal

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/sleep"
)

const (
	// The stream's leader sends each commit on under this prefix, at most once.
	tailPrefix = "natron.tail."
	// A commit whose news was lost, and that no other follows, is found within this time.
	syncEvery = time.Second
)

// Tail keeps a shared log's head up with what all masters write, until ctx ends.
func (l *Log) Tail(ctx context.Context) error {
	if !l.store.Shared() {
		<-ctx.Done()
		return nil
	}
	sub, err := l.store.Conn.Subscribe(tailPrefix+">", func(msg *nats.Msg) { l.overhear(ctx, msg) })
	if err != nil {
		return fmt.Errorf("follow the log: %w", err)
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	for ctx.Err() == nil {
		head := l.Head()
		sleep.For(ctx, syncEvery)
		if l.Head() == head {
			_ = l.Sync(ctx) // whoever needs the log meanwhile says what is wrong with it
		}
	}
	return nil
}

// overhear leaves what is large or faulty to whoever reads it.
func (l *Log) overhear(ctx context.Context, msg *nats.Msg) {
	seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return
	}
	defer l.recent.reach(seq)
	subject := msg.Header.Get(jetstream.SubjectHeader)
	switch _, held := l.recent.get(seq); {
	case Replaceable(subject):
		l.recent.add(Commit{Seq: seq}, 0)
	case !held && msg.Header.Get(BlobHeader) == "":
		if commit, err := l.decode(ctx, &jetstream.RawStreamMsg{Subject: subject, Sequence: seq, Header: msg.Header, Data: msg.Data}); err == nil {
			l.recent.add(commit, plainSize(msg.Header, msg.Data))
		}
	}
}

// syncs lets those who ask at the same time share one request.
type syncs struct {
	begun atomic.Uint64
	turn  *semaphore.Weighted
	done  uint64 // the number of the last that was answered; guarded by turn
}

// Sync has [Log.Head] include every commit that any master had been acknowledged before the call.
func (l *Log) Sync(ctx context.Context) error {
	if !l.store.Shared() {
		return nil
	}
	s := &l.syncs
	before := s.begun.Load()
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if s.done > before {
		return nil
	}
	number := s.begun.Add(1)
	info, err := l.info(ctx, StreamName)
	if err == nil {
		s.done = number
		l.recent.reach(info.State.LastSeq)
	}
	return err
}
