// Package journal keeps the log: one JetStream stream that is natron's only store
// of record.
//
// Each message is a commit of many records, so that one fsync serves them all.
// Incoming events have one subject. A partition has one for its records and one
// for its checkpoints. A commit too large for a message goes to an object store
// first, and the message names it.
//
// Retention cuts the stream at its start. The few records from there that are
// still wanted are first copied to a subject of their own.
//
// Several masters may share a log. Each then hears of the others' commits from the
// stream's leader, and reads what it has missed.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
)

// Format is the version of the stored format. Every commit carries it.
const Format = 1

// The names under which JetStream holds the log. They are part of the stored format.
const (
	StreamName    = "NATRON"
	SubjectPrefix = "natron.log."
	BlobBucket    = "NATRON_BLOBS"
	BlobHeader    = "Natron-Blob"
)

const (
	eventsSubject    = "natron.log.events"
	recordsPrefix    = "natron.log.records."
	checkpointPrefix = "natron.log.checkpoint."
	keptSubject      = "natron.log.kept"

	formatHeader  = "Natron-Format"
	packingHeader = "Natron-Packing" // how the body is compressed, if it is
	writerHeader  = "Natron-Commit"  // tells a retry whether its first try landed
	coversHeader  = "Natron-Covers"  // on a checkpoint: the last commit that it includes
	floorHeader   = "Natron-Floor"   // on what is kept: the first commit that was not removed
	horizonHeader = "Natron-Horizon" // and when the last that was removed had been written

	// A larger message of a kind that the next replaces goes to the object store,
	// from where it can be deleted without leaving a gap in the stream. In a shared log
	// it does not: a take-over would have to wait for that store's new leader too.
	maxReplaceable = 4 << 10

	maxReaders = 4
)

// Commit is one message of the log.
type Commit struct {
	Seq     uint64
	Records []core.Record
	// Partition is the one that wrote it, and 0 for incoming events.
	Partition int
	// Foreign is set if the log is shared, and this process did not write it.
	Foreign bool
}

// Log is safe for concurrent use.
type Log struct {
	store  store.Store
	layout core.Layout
	// name begins the header of each commit that this process writes.
	name       string
	syncs      syncs
	js         jetstream.JetStream
	stream     jetstream.Stream
	blobs      *store.Objects
	unsent     unsent
	codec      *pack.Codec
	maxPayload int
	recent     *recent
	// Runs share their commits, so those who ask after them all read the same ones.
	// They take turns, and mostly find in fetched what the one before has read.
	readers *semaphore.Weighted
	fetched *recent
	remnant atomic.Pointer[remnant]
	failure atomic.Pointer[error]
}

// Head returns the last sequence number.
func (l *Log) Head() uint64 { return l.recent.head() }

// Failure returns the error of the last write of events or records, if it had one.
func (l *Log) Failure() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *Log) wrote(err error) { l.failure.Store(&err) }

// Await returns once the log reaches a sequence number.
func (l *Log) Await(ctx context.Context, seq uint64) error { return l.recent.await(ctx, seq) }

// Read returns a commit. A checkpoint reads as one without records. Below the
// floor, records are blank unless they were kept, and the error may be [ErrPurged].
func (l *Log) Read(ctx context.Context, seq uint64) (Commit, error) {
	if seq >= l.Floor() {
		// A trim may overtake the read.
		commit, err := l.readWhole(ctx, seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) && l.store.Shared() {
			err = cmp.Or(l.Refresh(ctx), err)
		}
		if err == nil || seq >= l.Floor() {
			return commit, err
		}
	}
	return l.readKept(seq)
}

func (l *Log) readWhole(ctx context.Context, seq uint64) (Commit, error) {
	if commit, ok := l.recent.get(seq); ok {
		return commit, nil
	}
	if err := l.readers.Acquire(ctx, 1); err != nil {
		return Commit{}, err
	}
	defer l.readers.Release(1)
	if commit, ok := l.fetched.get(seq); ok {
		return commit, nil
	}
	msg, err := l.get(ctx, seq)
	if err != nil {
		return Commit{}, fmt.Errorf("read commit %d: %w", seq, err)
	}
	if Replaceable(msg.Subject) {
		return Commit{Seq: seq}, nil
	}
	commit, err := l.decode(ctx, msg)
	if err == nil && msg.Header.Get(BlobHeader) == "" { // a blob is too large to hold on to
		l.fetched.add(commit, plainSize(msg.Header, msg.Data))
	}
	return commit, err
}

// Follow calls take with each commit from a sequence number on, as they come,
// until ctx ends or take fails. It passes over those below the floor.
func (l *Log) Follow(ctx context.Context, from uint64, take func(Commit) error) error {
	place := new(follower)
	defer l.recent.leave(place)
	for seq := from; ; seq++ {
		seq = max(seq, l.Floor())
		if err := l.Await(ctx, seq); err != nil {
			return err
		}
		if !l.store.Shared() {
			l.recent.awaitOvertaken(ctx, seq)
		}
		l.recent.move(place, seq)
		commit, err := l.insist(ctx, seq)
		if err == nil {
			err = take(commit)
		} else if errors.Is(err, ErrPurged) {
			continue
		}
		if err != nil {
			return err
		}
	}
}

// insist reads a commit that the log is known to have. A leader that has just been replaced may not have it.
func (l *Log) insist(ctx context.Context, seq uint64) (Commit, error) {
	commit, err := l.Read(ctx, seq)
	for waited := time.Duration(0); ctx.Err() == nil; waited += time.Second {
		denied := errors.Is(err, jetstream.ErrMsgNotFound) && l.store.Shared()
		if denied && waited >= store.Denial {
			return commit, fmt.Errorf("%w, though the log has %d; the NATS server that leads the stream %s may say why", err, l.Head(), StreamName)
		}
		if !denied && !store.Transient(err) {
			break
		}
		sleep.For(ctx, time.Second)
		commit, err = l.Read(ctx, seq)
	}
	return commit, err
}

// Replaceable reports whether a message loses its object once its subject has a later one.
func Replaceable(subject string) bool {
	return strings.HasPrefix(subject, checkpointPrefix) || subject == keptSubject
}

func recordsSubject(partition int) string    { return recordsPrefix + strconv.Itoa(partition) }
func checkpointSubject(partition int) string { return checkpointPrefix + strconv.Itoa(partition) }

func (l *Log) get(ctx context.Context, seq uint64, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	return store.Ask(ctx, l.store, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetMsg(ctx, seq, options...)
	})
}

func (l *Log) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return store.Ask(ctx, l.store, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetLastMsgForSubject(ctx, subject)
	})
}

// publish may store a message twice in a shared log, unless it has an id or expects a sequence.
func (l *Log) publish(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return store.Ask(ctx, l.store, func(ctx context.Context) (*jetstream.PubAck, error) { return l.js.PublishMsg(ctx, msg, options...) })
}

// stored tells readers of a commit that this process has written. In a shared log they wait for
// the tail, which brings the commits before it too.
func (l *Log) stored(commit Commit, size int) {
	if l.recent.add(commit, size); !l.store.Shared() {
		l.recent.reach(commit.Seq)
	}
}

func (l *Log) decode(ctx context.Context, msg *jetstream.RawStreamMsg) (Commit, error) {
	commit := Commit{Seq: msg.Sequence, Foreign: l.store.Shared() && !strings.HasPrefix(msg.Header.Get(writerHeader), l.name)}
	if partition, ok := strings.CutPrefix(msg.Subject, recordsPrefix); ok {
		commit.Partition, _ = strconv.Atoi(partition) // only a writer makes such a subject
	}
	err := l.unwrap(ctx, msg, &commit.Records)
	return commit, err
}

func (l *Log) unwrap(ctx context.Context, msg *jetstream.RawStreamMsg, into any) (err error) {
	if format := msg.Header.Get(formatHeader); format != strconv.Itoa(Format) {
		return fmt.Errorf("commit %d is in format %q, and this natron reads format %d; use the release that wrote it, or a later one",
			msg.Sequence, format, Format)
	}
	data := msg.Data
	if name := msg.Header.Get(BlobHeader); name != "" {
		data, err = l.blobs.Get(ctx, name)
	}
	if err == nil {
		data, err = expand(msg.Header, data)
	}
	if err == nil {
		err = l.codec.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("read commit %d: %w", msg.Sequence, err)
	}
	return nil
}

// message wraps encoded records, by way of the object store if they are too large.
// Call sent once it has been published, or given up.
func (l *Log) message(ctx context.Context, subject string, data []byte) (msg *nats.Msg, sent func(), err error) {
	msg = &nats.Msg{Subject: subject, Header: nats.Header{formatHeader: {strconv.Itoa(Format)}}}
	if len(data) <= l.maxPayload && (len(data) <= maxReplaceable || !Replaceable(subject) || l.store.Shared()) {
		msg.Data = data
		return msg, func() {}, nil
	}
	name, sent, err := l.putBlob(ctx, data)
	if err != nil {
		return nil, nil, err
	}
	msg.Header.Set(BlobHeader, name)
	return msg, sent, nil
}
