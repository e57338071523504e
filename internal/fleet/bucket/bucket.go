// Package bucket keeps records about minions in a JetStream key-value bucket, for
// an owner that reads them once and then answers from memory.
package bucket

import (
	"cmp"
	"context"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/store"
)

// Format is the version of the stored format. Every record carries it.
const Format = 1

const (
	// MarkerLife is how long a deleted record leaves a trace.
	MarkerLife = time.Minute
	// writeTime bounds a write.
	writeTime = 2 * store.Election
)

// Bucket holds one kind of record, at most one for each minion. Several kinds may
// share a JetStream bucket. It is safe for concurrent use.
//
// A write is not given up when its context ends: it could land all the same, and
// the owner's memory would then disagree with the disk.
type Bucket[T any] struct {
	store  store.Store
	js     jetstream.JetStream
	stream jetstream.Stream
	kv     jetstream.KeyValue
	kind   string
	codec  *pack.Codec
}

type envelope[T any] struct {
	Format int `pack:"format"`
	Record T   `pack:"record"`
}

// Open opens a bucket, and creates it if there is none. Secrets are sealed with seal.
func Open[T any](ctx context.Context, s store.Store, name, kind string, seal cipher.AEAD) (*Bucket[T], error) {
	js, err := s.JetStream()
	if err != nil {
		return nil, err
	}
	kv, stream, err := s.Bucket(ctx, js, name, MarkerLife)
	return &Bucket[T]{s, js, stream, kv, kind, &pack.Codec{Seal: seal}}, err
}

// Load gives take every record.
func (b *Bucket[T]) Load(ctx context.Context, take func(id string, record T)) error {
	return b.unreadable(b.load(ctx, func(id string, _ uint64, record T) { take(id, record) }))
}

func (b *Bucket[T]) unreadable(err error) error {
	if err != nil {
		return fmt.Errorf("read the JetStream bucket %s: %w", b.kv.Bucket(), err)
	}
	return nil
}

func (b *Bucket[T]) load(ctx context.Context, take func(id string, revision uint64, record T)) error {
	watcher, err := store.Ask(ctx, b.store, func(context.Context) (jetstream.KeyWatcher, error) {
		return b.kv.Watch(ctx, b.kind+".*", jetstream.IgnoreDeletes()) // which lasts as long as its context
	})
	if err != nil {
		return err
	}
	defer func() {
		_ = watcher.Stop()            // fails only if it has stopped
		for range watcher.Updates() { // its goroutine ends only once it is drained
		}
	}()
	for entry := range watcher.Updates() {
		if entry == nil { // follows the last record
			return nil
		}
		id, record, err := b.decode(entry.Key(), entry.Value())
		if err != nil {
			return err
		}
		take(id, entry.Revision(), record)
	}
	return cmp.Or(ctx.Err(), nats.ErrConnectionClosed)
}

// decode returns the zero record for the trace of a deleted one.
func (b *Bucket[T]) decode(key string, data []byte) (_ string, record T, _ error) {
	id, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(key, b.kind+"."))
	if err != nil {
		return "", record, fmt.Errorf("the key %s names no minion", key)
	}
	var e envelope[T]
	if len(data) > 0 {
		err = b.codec.Unmarshal(data, &e)
	}
	// The format comes first, so it is known even if the rest does not fit T.
	if e.Format > Format {
		err = fmt.Errorf("the record is in format %d, and this natron reads format %d; use the release that wrote it, or a later one", e.Format, Format)
	}
	if err != nil {
		return "", record, fmt.Errorf("the %s of %s: %w", b.kind, id, err)
	}
	return string(id), e.Record, nil
}

// Put stores a minion's record, and returns once the server has it.
func (b *Bucket[T]) Put(ctx context.Context, id string, record T) error {
	_, err := b.write(ctx, id, b.message(id, &record))
	return err
}

// Delete removes a minion's record.
func (b *Bucket[T]) Delete(ctx context.Context, id string) error {
	_, err := b.write(ctx, id, b.message(id, nil))
	return err
}

// message is the write of a record, or for nil its deletion. The client library's own does not return a deletion's revision.
func (b *Bucket[T]) message(id string, record *T) *nats.Msg {
	msg := nats.NewMsg(b.subject(b.key(id)))
	if record != nil {
		msg.Data = b.codec.Marshal(&envelope[T]{Format, *record})
		return msg
	}
	msg.Header.Set("KV-Operation", "PURGE")
	msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
	msg.Header.Set(jetstream.MsgTTLHeader, MarkerLife.String())
	return msg
}

func (b *Bucket[T]) write(ctx context.Context, id string, msg *nats.Msg, options ...jetstream.PublishOpt) (revision uint64, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTime)
	defer cancel()
	ack, err := store.Ask(ctx, b.store, func(ctx context.Context) (*jetstream.PubAck, error) { return b.js.PublishMsg(ctx, msg, options...) })
	if err != nil {
		return 0, fmt.Errorf("store the %s of %s: %w", b.kind, id, err)
	}
	return ack.Sequence, nil
}

func (b *Bucket[T]) subject(key string) string { return "$KV." + b.kv.Bucket() + "." + key }

// key spells the id as one token, as an id may hold dots and much else.
func (b *Bucket[T]) key(id string) string {
	return b.kind + "." + base64.RawURLEncoding.EncodeToString([]byte(id))
}
