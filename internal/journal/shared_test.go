package journal

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

// share opens the log as one of several masters.
func (f fixture) share(partitions int) *Log {
	log, err := Open(f.Context(), store.Store{Conn: f.conn, Replicas: 1}, nil, Origin{Layout: core.Layout{Partitions: partitions}})
	require.NoError(f, err)
	return log
}

func (f fixture) writer(log *Log, partition int) *Writer {
	w, err := log.Recover(f.Context(), partition, slog.New(slog.DiscardHandler), func(core.Record) {})
	require.NoError(f, err)
	return w
}

func (f fixture) during(work func(context.Context)) {
	ctx, stop := context.WithCancel(f.Context())
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx) })
	f.Cleanup(func() { stop(); wg.Wait() })
}

func TestMastersReadEachOthersCommits(t *testing.T) {
	f := start(t)
	a, b := f.share(3), f.share(1)
	assert.Equal(t, 3, b.Layout().Count(), "the log has its number for good")
	first := f.commit(f.writer(a, 2), closed("unheard"))
	require.NoError(t, b.Sync(t.Context()))
	assert.Equal(t, first, b.Head())

	f.during(func(ctx context.Context) { assert.NoError(t, b.Tail(ctx)) })
	second := f.commit(f.writer(b, 1), closed("own"))
	require.NoError(t, b.Await(t.Context(), second))
	for _, want := range []Commit{{first, []core.Record{closed("unheard")}, 2, true}, {second, []core.Record{closed("own")}, 1, false}} {
		got, err := b.Read(t.Context(), want.Seq)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAReplacedWriterCannotBringBackAnOldCheckpoint(t *testing.T) {
	f := start(t)
	old := f.writer(f.share(2), 1)
	early := f.commit(old, closed("early"))
	next := f.writer(f.share(2), 1)
	require.NoError(t, old.Checkpoint(t.Context(), early, []core.Record{closed("under way at the take-over")}))
	late := f.commit(next, closed("late"))
	require.NoError(t, next.Checkpoint(t.Context(), late, []core.Record{closed("current")}))

	require.ErrorIs(t, old.Checkpoint(t.Context(), early, []core.Record{closed("stale")}), ErrReplaced)
	_, err := old.Commit(t.Context(), []core.Record{closed("stale")})
	require.ErrorIs(t, err, ErrReplaced)
	var recovered []core.Record
	_, err = f.share(2).Recover(t.Context(), 1, slog.Default(), func(r core.Record) { recovered = append(recovered, r) })
	require.NoError(t, err)
	assert.Equal(t, []core.Record{closed("current")}, recovered)
}

func TestOneMastersTrimSparesAnothersBlob(t *testing.T) {
	f := start(t)
	trimmer, other := f.share(1), f.share(1)
	large := closed(strings.Repeat("x", 3<<20))
	packed, err := other.Pack(t.Context(), &large)
	require.NoError(t, err)
	w := f.writer(trimmer, 0)
	gone, last := f.commit(w, closed("a")), f.commit(w, closed("b"))
	require.NoError(t, trimmer.Trim(t.Context(), Cut{Floor: last, Horizon: time.Now()}))

	var got core.Record
	require.NoError(t, trimmer.Unpack(t.Context(), packed, &got))
	assert.Len(t, got.Closed.Run, 3<<20)
	_, err = other.Read(t.Context(), gone)
	require.ErrorIs(t, err, ErrPurged)

	require.NoError(t, other.Trim(t.Context(), Cut{Floor: last, Horizon: time.Now().Add(2 * blobGrace)}))
	blobs, err := other.blobs.List(t.Context())
	require.NoError(t, err)
	assert.Empty(t, blobs, "an old one is swept")
}

func TestTwoMastersStoreOneDeliveryOnceAndInOrder(t *testing.T) {
	f := start(t)
	logs, ids := []*Log{f.share(1), f.share(1)}, [2][]string{}
	for i, log := range logs {
		in := log.NewIntake()
		var receipts []Receipt
		for _, delivery := range []string{"one", "", "two", "three"} {
			r, err := in.Add(reactor.Event{Tag: "tag", Delivery: delivery})
			require.NoError(t, err)
			receipts = append(receipts, r)
		}
		f.during(in.Run)
		for _, r := range receipts {
			require.NoError(t, r.Wait(t.Context()))
			ids[i] = append(ids[i], r.Original())
		}
	}
	assert.Equal(t, []string{ids[0][0], ids[1][1], ids[0][2], ids[0][3]}, ids[1])
	require.NoError(t, logs[0].Sync(t.Context()))
	var stored []string
	for seq := range logs[0].Head() {
		commit, err := logs[0].Read(t.Context(), seq+1)
		require.NoError(t, err)
		stored = append(stored, commit.Records[0].Event.ID)
	}
	assert.Equal(t, append(ids[0], ids[1][1]), stored)
}
