package journal

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/store"
)

// The stream's metadata says what the log is.
const (
	identityKey   = "natron.identity"
	partitionsKey = "natron.partitions"
	splitKey      = "natron.split"
)

// Origin is what a new log starts with. The zero Origin is one partition, from the first number on.
type Origin struct {
	Layout core.Layout
	First  uint64
}

// Open opens the log, and creates it if there is none. Secrets are sealed with seal.
func Open(ctx context.Context, s store.Store, seal cipher.AEAD, origin Origin) (l *Log, err error) {
	const headerRoom = 4 << 10
	l = &Log{
		store: s, name: rand.Text(), codec: &pack.Codec{Seal: seal}, maxPayload: int(s.Conn.MaxPayload()) - headerRoom,
		unsent: unsent{names: map[string]bool{}}, readers: semaphore.NewWeighted(maxReaders), fetched: newRecent(0),
		syncs: syncs{turn: semaphore.NewWeighted(1)},
	}
	if l.js, err = s.JetStream(); err != nil {
		return nil, err
	}
	if l.stream, err = s.Stream(ctx, l.js, l.streamConfig(origin)); err != nil {
		return nil, fmt.Errorf("open the JetStream stream %s: %w", StreamName, err)
	}
	info := l.stream.CachedInfo()
	l.recent, l.layout = newRecent(info.State.LastSeq), LayoutOf(info)
	if l.blobs, err = s.Objects(ctx, l.js, BlobBucket); err != nil {
		return nil, fmt.Errorf("open the object store %s: %w", BlobBucket, err)
	}
	l.remnant.Store(&remnant{floor: 1})
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Log) streamConfig(origin Origin) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: StreamName, Subjects: []string{SubjectPrefix + ">"}, FirstSeq: origin.First, Metadata: map[string]string{},
		Discard: jetstream.DiscardNew, // the default would drop old events to make room
	}
	if describe(config.Metadata, origin.Layout); l.store.Shared() {
		config.RePublish = &jetstream.RePublish{Source: SubjectPrefix + ">", Destination: tailPrefix + ">"}
		config.Metadata[identityKey] = rand.Text()
	}
	return config
}

func describe(metadata map[string]string, layout core.Layout) {
	if layout.Count() > 1 {
		metadata[partitionsKey], metadata[splitKey] = strconv.Itoa(layout.Partitions), layout.Split
	}
}

// LayoutOf reads the layout of the log's stream.
func LayoutOf(info *jetstream.StreamInfo) core.Layout {
	partitions, _ := strconv.Atoi(info.Config.Metadata[partitionsKey]) // a log of one partition does not say
	return core.Layout{Partitions: partitions, Split: info.Config.Metadata[splitKey]}
}

// Identity tells this log from any other, and from an earlier one in the same place.
func (l *Log) Identity() string {
	info := l.stream.CachedInfo()
	return cmp.Or(info.Config.Metadata[identityKey], info.Created.UTC().Format(time.RFC3339Nano))
}

// Layout says which partition acts on what.
func (l *Log) Layout() core.Layout { return l.layout }

// Split makes several partitions of the log's one. Nobody else may have the log open, and after an error it is of no use.
func (l *Log) Split(ctx context.Context, partitions int, logger *slog.Logger) error {
	whole := core.New(core.Config{})
	if _, err := l.Recover(ctx, 0, logger, whole.Apply); err != nil {
		return err
	}
	layout, shares := whole.Split(partitions)
	for partition, records := range shares {
		w, err := l.Recover(ctx, partition, logger, func(core.Record) {})
		if err != nil {
			return err
		}
		// The last two are a blank base and the cursor, which readers take only from commits.
		seq, err := w.Commit(ctx, records[len(records)-2:])
		if err == nil {
			err = w.Checkpoint(ctx, seq, records)
		}
		if err != nil {
			return err
		}
	}
	config := l.stream.CachedInfo().Config
	config.Metadata = maps.Clone(config.Metadata)
	describe(config.Metadata, layout)
	return store.Do(ctx, l.store, func(ctx context.Context) error {
		_, err := l.js.UpdateStream(ctx, config)
		return err
	})
}
