package journal

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

type fixture struct {
	*testing.T
	conn *nats.Conn
	key  string
}

func start(t *testing.T) fixture {
	server, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return fixture{t, server.Conn, filepath.Join(t.TempDir(), "key")}
}

// open opens the log anew, so that nothing is read from memory.
func (f fixture) open() *Log {
	key, err := seal.Open(f.key)
	require.NoError(f, err)
	log, err := Open(f.Context(), store.Store{Conn: f.conn}, key, Origin{})
	require.NoError(f, err)
	return log
}

func (f fixture) recover() (*Writer, []core.Record) {
	var records []core.Record
	w, err := f.open().Recover(f.Context(), 0, slog.New(slog.DiscardHandler), func(r core.Record) { records = append(records, r) })
	require.NoError(f, err)
	return w, records
}

func (f fixture) commit(w *Writer, records ...core.Record) uint64 {
	seq, err := w.Commit(f.Context(), records)
	require.NoError(f, err)
	return seq
}

func closed(run string) core.Record { return core.Record{Closed: &core.Closed{Run: run}} }

func TestRecoveryReadsTheCheckpointAndTheTail(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	covered := f.commit(w, closed("a"))
	f.commit(w, closed("b"))
	large := closed(strings.Repeat("x", 3<<20))
	require.NoError(t, w.Checkpoint(t.Context(), covered, []core.Record{large}))
	require.NoError(t, w.Checkpoint(t.Context(), covered, []core.Record{large, closed("for a")}))
	f.commit(w, closed("c"), large)

	w, records := f.recover()
	assert.Equal(t, []core.Record{large, closed("for a"), closed("b"), closed("c"), large}, records)
	blobs, err := w.log.blobs.List(t.Context())
	require.NoError(t, err)
	assert.Len(t, blobs, 2, "the older checkpoint should be gone")
}

func TestCommitsOfManyRecordsAreCompressed(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	var want []core.Record
	for _, run := range []string{"a run", rand.Text(), strings.Repeat("large", 10_000)} {
		records := slices.Repeat([]core.Record{closed(run)}, compressFrom)
		stored, err := w.log.stream.GetMsg(t.Context(), f.commit(w, records...))
		require.NoError(t, err)
		assert.Less(t, len(stored.Data), plainSize(stored.Header, stored.Data)/5)
		want = append(want, records...)
	}
	_, records := f.recover()
	assert.Equal(t, want, records)
}

func TestAReplacedWriterCannotCommit(t *testing.T) {
	f := start(t)
	old, _ := f.recover()
	f.commit(old, closed("a"))
	successor, _ := f.recover()
	f.commit(successor, closed("b"))

	_, err := old.Commit(t.Context(), []core.Record{closed("stale")})
	require.ErrorIs(t, err, ErrReplaced)
	_, records := f.recover()
	assert.Equal(t, []core.Record{closed("a"), closed("b")}, records)
}

func TestACommitWhoseAnswerWasLostIsNotWrittenTwice(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	before := f.commit(w, closed("a"))
	landed := f.commit(w, closed("b"))
	w.last = before
	assert.Equal(t, landed, f.commit(w, closed("b")))
	_, records := f.recover()
	assert.Len(t, records, 2)
}

func TestEventsShareCommitsAndAreFoundAgainInRecovery(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	intake := w.log.NewIntake()
	var receipts []Receipt
	for i := range 100 {
		receipt, err := intake.Add(reactor.Event{Tag: fmt.Sprint("tag/", i), Data: value.NewMap(value.F("s", value.MarkedStr("hunter2", value.Secret)))})
		require.NoError(t, err)
		receipts = append(receipts, receipt)
	}
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { intake.Run(ctx) })
	require.NoError(t, receipts[99].Wait(t.Context()))
	assert.EqualValues(t, 1, w.log.Head())
	stop()
	wg.Wait()
	_, err := intake.Add(reactor.Event{Tag: "late"})
	require.ErrorIs(t, err, ErrStopped)

	f.commit(w, core.Record{Matched: &core.Matched{ID: receipts[42].ID, At: core.Position{Seq: 1, Index: 42}}})
	_, records := f.recover()
	assert.Equal(t, "tag/42", records[0].Matched.Event.Tag)
	assert.Equal(t, receipts[42].ID, records[0].Matched.Event.ID)
	stored, err := w.log.stream.GetMsg(t.Context(), 1)
	require.NoError(t, err)
	assert.NotContains(t, string(stored.Data), "hunter2")
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	f := start(t)
	log := f.open()
	_, err := log.js.PublishMsg(t.Context(), &nats.Msg{Subject: recordsSubject(0), Header: nats.Header{formatHeader: {"99"}}})
	require.NoError(t, err)
	_, err = log.Recover(t.Context(), 0, slog.Default(), func(core.Record) {})
	require.ErrorContains(t, err, `commit 1 is in format "99"`)
}

func TestACrowdOfReadersFetchesACommitOnlyAFewTimes(t *testing.T) {
	f := start(t)
	w, _ := f.recover()
	large := closed(strings.Repeat("x", 512<<10))
	seq, log := f.commit(w, large), f.open()
	before := f.conn.Stats().InMsgs
	var readers sync.WaitGroup
	for range 1000 {
		readers.Go(func() {
			if commit, err := log.Read(t.Context(), seq); assert.NoError(t, err) {
				assert.Equal(t, []core.Record{large}, commit.Records)
			}
		})
	}
	readers.Wait()
	assert.LessOrEqual(t, f.conn.Stats().InMsgs-before, uint64(maxReaders))
}
