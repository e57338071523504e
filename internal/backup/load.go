package backup

import (
	"context"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/store"
)

// gapSubject is for messages that use up the numbers of commits that are gone.
const gapSubject = journal.SubjectPrefix + "gap"

const chunkSize = 128 << 10

// loader fills an empty server.
type loader struct {
	store   store.Store
	js      jetstream.JetStream
	stream  jetstream.Stream
	blobs   *store.Objects
	buckets map[string]jetstream.KeyValue

	first, next uint64
	blob        *entry // waits for its commit
}

// load stores the commits from first on, each under its old number, and the buckets.
func load(ctx context.Context, to store.Store, archive io.ReadSeeker, whole Summary) error {
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	l, err := newLoader(ctx, to, journal.Origin{Layout: whole.Layout, First: max(whole.first, 1)})
	if err != nil {
		return err
	}
	if _, err := read(ctx, archive, func(e entry) error { return l.take(ctx, e) }); err != nil {
		return err
	}
	return l.stream.Purge(ctx, jetstream.WithPurgeSubject(gapSubject))
}

// newLoader leaves the making of streams to their owners, who know their settings.
func newLoader(ctx context.Context, to store.Store, origin journal.Origin) (l *loader, err error) {
	if _, err := journal.Open(ctx, to, nil, origin); err != nil {
		return nil, err
	}
	l = &loader{store: to, buckets: map[string]jetstream.KeyValue{}, first: origin.First, next: origin.First}
	if l.js, err = jetstream.New(to.Conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		return nil, err
	}
	if l.blobs, err = to.Objects(ctx, l.js, journal.BlobBucket); err != nil {
		return nil, err
	}
	l.stream, err = store.Ask(ctx, to, func(ctx context.Context) (jetstream.Stream, error) { return l.js.Stream(ctx, journal.StreamName) })
	return l, err
}

func (l *loader) take(ctx context.Context, e entry) error {
	switch e.Kind {
	case kindBlob:
		l.blob = &e
	case kindCommit:
		if err := l.commit(ctx, e); err != nil {
			return fmt.Errorf("store commit %d: %w", e.Seq, err)
		}
	case kindRecord:
		if err := l.record(ctx, e); err != nil {
			return fmt.Errorf("store %s in the bucket %s: %w", e.Name, e.Bucket, err)
		}
	}
	return nil
}

func (l *loader) commit(ctx context.Context, e entry) error {
	blob := l.blob
	if l.blob = nil; e.Seq < l.first {
		return nil
	}
	if blob != nil {
		if err := l.blobs.Put(ctx, blob.Name, blob.data, chunkSize); err != nil {
			return err
		}
	}
	for l.next < e.Seq {
		if err := l.publish(ctx, &nats.Msg{Subject: gapSubject}); err != nil {
			return err
		}
	}
	return l.publish(ctx, &nats.Msg{Subject: e.Name, Header: e.Header, Data: e.data})
}

func (l *loader) publish(ctx context.Context, msg *nats.Msg) error {
	ack, err := l.js.PublishMsg(ctx, msg)
	if err != nil {
		return err
	}
	if ack.Sequence != l.next {
		return fmt.Errorf("the server gave it the number %d in place of %d", ack.Sequence, l.next)
	}
	l.next++
	return nil
}

func (l *loader) record(ctx context.Context, e entry) (err error) {
	kv := l.buckets[e.Bucket]
	if kv == nil {
		if kv, _, err = l.store.Bucket(ctx, l.js, e.Bucket, bucket.MarkerLife); err != nil {
			return err
		}
		l.buckets[e.Bucket] = kv
	}
	if len(e.data) == 0 {
		return kv.Purge(ctx, e.Name)
	}
	_, err = kv.Put(ctx, e.Name, e.data)
	return err
}
