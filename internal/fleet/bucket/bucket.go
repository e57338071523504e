// Package bucket keeps records about minions in a JetStream key-value bucket, for
// an owner that reads them once and then answers from memory.
package bucket

import (
	"cmp"
	"context"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/pack"
)

// Format is the version of the stored format. Every record carries it.
const Format = 1

const (
	requestTimeout = 10 * time.Second
	// markerLife is how long a deleted record leaves a trace.
	markerLife = time.Minute
)

// Bucket holds one kind of record, at most one for each minion. Several kinds may
// share a JetStream bucket. It is safe for concurrent use.
//
// A write is not given up when its context ends: it could land all the same, and
// the owner's memory would then disagree with the disk.
type Bucket[T any] struct {
	kv    jetstream.KeyValue
	kind  string
	codec *pack.Codec
}

type envelope[T any] struct {
	Format int `pack:"format"`
	Record T   `pack:"record"`
}

// Open opens a bucket, and creates it if there is none. Secrets are sealed with seal.
func Open[T any](ctx context.Context, nc *nats.Conn, name, kind string, seal cipher.AEAD) (*Bucket[T], error) {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	kv, err := js.KeyValue(ctx, name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		kv, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Storage: jetstream.FileStorage, LimitMarkerTTL: markerLife})
	}
	if err != nil {
		return nil, fmt.Errorf("open the JetStream bucket %s: %w", name, err)
	}
	return &Bucket[T]{kv, kind, &pack.Codec{Seal: seal}}, nil
}

// Load gives take every record.
func (b *Bucket[T]) Load(ctx context.Context, take func(id string, record T)) error {
	if err := b.load(ctx, take); err != nil {
		return fmt.Errorf("read the JetStream bucket %s: %w", b.kv.Bucket(), err)
	}
	return nil
}

func (b *Bucket[T]) load(ctx context.Context, take func(id string, record T)) error {
	watcher, err := b.kv.Watch(ctx, b.kind+".*", jetstream.IgnoreDeletes())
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
		id, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(entry.Key(), b.kind+"."))
		if err != nil {
			return fmt.Errorf("the key %s names no minion", entry.Key())
		}
		record, err := b.decode(entry.Value())
		if err != nil {
			return fmt.Errorf("the %s of %s: %w", b.kind, id, err)
		}
		take(string(id), record)
	}
	return cmp.Or(ctx.Err(), nats.ErrConnectionClosed)
}

func (b *Bucket[T]) decode(data []byte) (T, error) {
	var e envelope[T]
	err := b.codec.Unmarshal(data, &e)
	// The format comes first, so it is known even if the rest does not fit T.
	if e.Format > Format {
		err = fmt.Errorf("the record is in format %d, and this natron reads format %d; use the release that wrote it, or a later one", e.Format, Format)
	}
	return e.Record, err
}

// Put stores a minion's record, and returns once the server has it.
func (b *Bucket[T]) Put(ctx context.Context, id string, record T) error {
	if _, err := b.kv.Put(context.WithoutCancel(ctx), b.key(id), b.codec.Marshal(&envelope[T]{Format, record})); err != nil {
		return fmt.Errorf("store the %s of %s: %w", b.kind, id, err)
	}
	return nil
}

// Delete removes a minion's record.
func (b *Bucket[T]) Delete(ctx context.Context, id string) error {
	if err := b.kv.Purge(context.WithoutCancel(ctx), b.key(id), jetstream.PurgeTTL(markerLife)); err != nil {
		return fmt.Errorf("delete the %s of %s: %w", b.kind, id, err)
	}
	return nil
}

// key spells the id as one token, as an id may hold dots and much else.
func (b *Bucket[T]) key(id string) string {
	return b.kind + "." + base64.RawURLEncoding.EncodeToString([]byte(id))
}
