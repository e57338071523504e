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
package journal

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/pack"
)

// Format is the version of the stored format. Every commit carries it.
const Format = 1

const (
	streamName        = "NATRON"
	blobBucket        = "NATRON_BLOBS"
	eventsSubject     = "natron.log.events"
	recordsSubject    = "natron.log.records.0"
	checkpointSubject = "natron.log.checkpoint.0"
	keptSubject       = "natron.log.kept"

	formatHeader  = "Natron-Format"
	blobHeader    = "Natron-Blob"
	writerHeader  = "Natron-Commit"  // tells a retry whether its first try landed
	coversHeader  = "Natron-Covers"  // on a checkpoint: the last commit that it includes
	floorHeader   = "Natron-Floor"   // on what is kept: the first commit that was not removed
	horizonHeader = "Natron-Horizon" // and when the last that was removed had been written

	// A larger message of a kind that the next replaces goes to the object store,
	// from where it can be deleted without leaving a gap in the stream.
	maxReplaceable = 4 << 10

	requestTimeout = 10 * time.Second
	maxReaders     = 4
)

// Commit is one message of the log.
type Commit struct {
	Seq     uint64
	Records []core.Record
}

// Log is safe for concurrent use.
type Log struct {
	js         jetstream.JetStream
	stream     jetstream.Stream
	blobs      jetstream.ObjectStore
	blobStream jetstream.Stream
	unsent     unsent
	codec      *pack.Codec
	maxPayload int
	recent     *recent
	// Runs share their commits, so those who ask after them all read the same ones.
	// They take turns, and mostly find in fetched what the one before has read.
	readers  *semaphore.Weighted
	fetched  *recent
	remnant  atomic.Pointer[remnant]
	recovery atomic.Pointer[recoveryPoint]
	failure  atomic.Pointer[error]
}

// Open opens the log, and creates it if there is none. Secrets are sealed with seal.
func Open(ctx context.Context, nc *nats.Conn, seal cipher.AEAD) (*Log, error) {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{"natron.log.>"}, Storage: jetstream.FileStorage,
			Discard: jetstream.DiscardNew, // the default would drop old events to make room
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open the JetStream stream %s: %w", streamName, err)
	}
	blobs, err := js.ObjectStore(ctx, blobBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		blobs, err = js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: blobBucket, Storage: jetstream.FileStorage})
	}
	if err != nil {
		return nil, fmt.Errorf("open the object store %s: %w", blobBucket, err)
	}
	const headerRoom = 4 << 10
	l := &Log{
		js: js, stream: stream, blobs: blobs, codec: &pack.Codec{Seal: seal},
		maxPayload: int(nc.MaxPayload()) - headerRoom, unsent: unsent{names: map[string]bool{}},
		recent: newRecent(stream.CachedInfo().State.LastSeq), readers: semaphore.NewWeighted(maxReaders), fetched: newRecent(0),
	}
	if l.blobStream, err = js.Stream(ctx, blobStream); err != nil {
		return nil, fmt.Errorf("open the object store %s: %w", blobBucket, err)
	}
	if err := l.loadRemnant(ctx); err != nil {
		return nil, fmt.Errorf("read what is kept of the log's start: %w", err)
	}
	return l, nil
}

// Identity tells this log from any other, and from an earlier one in the same place.
func (l *Log) Identity() string {
	return l.stream.CachedInfo().Created.UTC().Format(time.RFC3339Nano)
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
		if commit, err := l.readWhole(ctx, seq); err == nil || seq >= l.Floor() {
			return commit, err
		}
	}
	return l.readKept(seq)
}

func (l *Log) readWhole(ctx context.Context, seq uint64) (Commit, error) {
	if records, ok := l.recent.get(seq); ok {
		return Commit{seq, records}, nil
	}
	if err := l.readers.Acquire(ctx, 1); err != nil {
		return Commit{}, err
	}
	defer l.readers.Release(1)
	if records, ok := l.fetched.get(seq); ok {
		return Commit{seq, records}, nil
	}
	msg, err := l.stream.GetMsg(ctx, seq)
	if err != nil {
		return Commit{}, fmt.Errorf("read commit %d: %w", seq, err)
	}
	if replaceable(msg.Subject) {
		return Commit{Seq: seq}, nil
	}
	commit, err := l.decode(ctx, msg)
	if err == nil && msg.Header.Get(blobHeader) == "" { // a blob is too large to hold on to
		l.fetched.add(seq, commit.Records, len(msg.Data))
	}
	return commit, err
}

// Follow calls take with each commit from a sequence number on, as they come,
// until ctx ends or take fails. It passes over those below the floor.
func (l *Log) Follow(ctx context.Context, from uint64, take func(Commit) error) error {
	for seq := from; ; seq++ {
		seq = max(seq, l.Floor())
		if err := l.Await(ctx, seq); err != nil {
			return err
		}
		commit, err := l.Read(ctx, seq)
		for transient(err) && ctx.Err() == nil {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			commit, err = l.Read(ctx, seq)
		}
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

// transient reports whether an error is one that a NATS server gives while it is away.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.Code == http.StatusServiceUnavailable
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded)
}

func replaceable(subject string) bool { return subject == checkpointSubject || subject == keptSubject }

func (l *Log) decode(ctx context.Context, msg *jetstream.RawStreamMsg) (Commit, error) {
	commit := Commit{Seq: msg.Sequence}
	err := l.unwrap(ctx, msg, &commit.Records)
	return commit, err
}

func (l *Log) unwrap(ctx context.Context, msg *jetstream.RawStreamMsg, into any) (err error) {
	if format := msg.Header.Get(formatHeader); format != strconv.Itoa(Format) {
		return fmt.Errorf("commit %d is in format %q, and this natron reads format %d; use the release that wrote it, or a later one",
			msg.Sequence, format, Format)
	}
	data := msg.Data
	if name := msg.Header.Get(blobHeader); name != "" {
		data, err = l.blobs.GetBytes(ctx, name)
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
	if len(data) <= l.maxPayload && (len(data) <= maxReplaceable || !replaceable(subject)) {
		msg.Data = data
		return msg, func() {}, nil
	}
	name, sent, err := l.putBlob(ctx, data)
	if err != nil {
		return nil, nil, err
	}
	msg.Header.Set(blobHeader, name)
	return msg, sent, nil
}
