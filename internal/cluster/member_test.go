package cluster

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
)

// joinTogether starts masters at one moment, and counts those that are the first, and those that are refused.
func joinTogether(t *testing.T, names ...string) (firsts, refused int32) {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	server, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	var members []*Member
	for _, name := range names {
		m, err := New(t.Context(), Config{Store: store.Store{Conn: server.Conn, Replicas: 1}, Name: name, CutOff: func() {}, Shaken: func() {}, Logger: logger})
		require.NoError(t, err)
		t.Cleanup(m.Close)
		// As with a real store, catching up takes long enough for the others to sit down.
		m.Watch("seats", func(ctx context.Context) error {
			for ctx.Err() == nil && len(m.Seats()) > 0 {
				if table, _, err := m.read(ctx); err != nil || len(table.Seats) == len(names) {
					return err
				}
			}
			return ctx.Err()
		})
		members = append(members, m)
	}
	var joining sync.WaitGroup
	var first, failed atomic.Int32
	for _, m := range members {
		joining.Go(func() {
			if alone, err := m.Join(t.Context(), 6); err != nil {
				assert.ErrorContains(t, err, "give each its own")
				failed.Add(1)
			} else if alone {
				first.Add(1)
			}
		})
	}
	joining.Wait()
	return first.Load(), failed.Load()
}

func TestOfMastersThatStartTogetherOneIsTheFirst(t *testing.T) {
	firsts, refused := joinTogether(t, "a", "b", "c")
	assert.EqualValues(t, 1, firsts)
	assert.Zero(t, refused)
}

func TestOfTwoMastersWithOneIDTheLaterIsRefused(t *testing.T) {
	firsts, refused := joinTogether(t, "a", "a")
	assert.EqualValues(t, 1, firsts)
	assert.EqualValues(t, 1, refused)
}

// slowBucket takes its time over each write of the table, and lets other masters outrun the first few.
type slowBucket struct {
	jetstream.KeyValue
	takes  time.Duration
	outrun int

	writes, cutShort int
}

func (*slowBucket) Get(context.Context, string) (jetstream.KeyValueEntry, error) {
	return nil, jetstream.ErrKeyNotFound
}

func (b *slowBucket) Update(ctx context.Context, _ string, _ []byte, revision uint64) (uint64, error) {
	if !sleep.For(ctx, b.takes) {
		b.cutShort++
		return 0, ctx.Err()
	}
	if b.writes++; b.writes <= b.outrun {
		return 0, &jetstream.APIError{ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence}
	}
	return revision + 1, nil
}

func TestAMasterJoinsAClusterThatIsSlowToAnswer(t *testing.T) {
	for name, bucket := range map[string]*slowBucket{
		"others outrun its turns":        {takes: 3 * store.Try / 5, outrun: 3},
		"a turn takes most of the lease": {takes: 4 * leaseTime / 5},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				joinSlowly(t, bucket, 0)
				assert.Zero(t, bucket.cutShort)
				assert.Equal(t, bucket.outrun+1, bucket.writes, "once seated, it takes no further turn")
			})
		})
	}
}

func TestAMasterJoinsThoughCatchingUpOutlastsALease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { joinSlowly(t, &slowBucket{takes: time.Millisecond}, 2*leaseTime) })
}

func joinSlowly(t *testing.T, bucket *slowBucket, catchUp time.Duration) {
	t.Helper()
	m := newMember(t.Context(), Config{
		Store: store.Store{Replicas: 3}, Name: "a", CutOff: func() {}, Shaken: func() {}, Logger: slog.New(slog.DiscardHandler),
	})
	m.kv = bucket
	t.Cleanup(m.Close)
	turn := make(chan struct{}, 1) // as in the real ones, callers catch up one after another
	m.Watch("log", func(ctx context.Context) error {
		turn <- struct{}{}
		defer func() { <-turn }()
		sleep.For(ctx, catchUp)
		return ctx.Err()
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := m.Join(ctx, 6)
	require.NoError(t, err)
	require.NoError(t, m.Trouble())
}
