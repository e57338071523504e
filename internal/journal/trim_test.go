package journal

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/reactor"
)

func progress(cursor core.Position) []core.Record {
	return []core.Record{{Progress: &core.Progress{Cursor: cursor}}}
}

func TestRecoveryNeedsUnmatchedEventsAndTheLastCommit(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	event := core.Record{Event: &reactor.Event{Tag: "tag"}}
	f.commit(w, event)
	events := f.commit(w, event, event)
	last := f.commit(w, closed("a"))
	needed := func() uint64 {
		seq, err := w.Needed(t.Context())
		require.NoError(t, err)
		return seq
	}
	assert.EqualValues(t, 1, needed(), "without a checkpoint")
	require.NoError(t, w.Checkpoint(t.Context(), last, progress(core.Position{Seq: events})))
	assert.Equal(t, events, needed())
	require.NoError(t, w.Checkpoint(t.Context(), last, progress(core.Position{Seq: events, Index: 1})))
	assert.Equal(t, last, needed())

	require.NoError(t, w.log.Trim(t.Context(), Cut{Floor: last}))
	w, _ = f.recover()
	f.commit(w, closed("b"))
}

func TestATrimKeepsChosenRecordsInTheirPlaces(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	gone, kept, whole := f.commit(w, closed("a")), f.commit(w, closed("b"), closed("wanted"), closed("c")), f.commit(w, closed("d"))
	for _, floor := range []uint64{whole, whole + 1} {
		f.commit(w, closed("e"))
		cut := Cut{floor, time.Now(), []uint64{kept}, func(r core.Record, _ core.Position) bool { return r.Run() == "wanted" }}
		require.NoError(t, w.log.Trim(t.Context(), cut))

		log := f.open()
		assert.Equal(t, floor, log.stream.CachedInfo().State.FirstSeq)
		_, err := log.Read(t.Context(), gone)
		require.ErrorIs(t, err, ErrPurged)
		commit, err := log.Read(t.Context(), kept)
		require.NoError(t, err)
		assert.Equal(t, []core.Record{{}, closed("wanted")}, commit.Records)
		err = log.Follow(t.Context(), 0, func(first Commit) error {
			assert.Equal(t, floor, first.Seq)
			return context.Canceled
		})
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestATrimLeavesOnlyTheBlobsInUse(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	ctx, log, large := t.Context(), w.log, closed(strings.Repeat("x", 3<<19))
	f.commit(w, large)
	_, abandon, err := log.putBlob(ctx, []byte("its commit is never written"))
	require.NoError(t, err)
	_, err = log.js.Publish(ctx, "$O."+BlobBucket+".C.halfwritten", []byte("chunk"))
	require.NoError(t, err)
	floor := f.commit(w, large)
	objects := func() int {
		require.NoError(t, log.Trim(ctx, Cut{Floor: floor}))
		stream, err := log.js.Stream(ctx, log.blobs.StreamName())
		require.NoError(t, err)
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
		require.NoError(t, err)
		return len(info.State.Subjects)
	}
	assert.Equal(t, 5, objects(), "two blobs of two subjects each, and a chunk that may be of one under way")
	abandon()
	assert.Equal(t, 2, objects())
	commit, err := f.open().Read(ctx, floor)
	require.NoError(t, err)
	assert.Len(t, commit.Records, 1)
}
