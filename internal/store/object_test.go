package store_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/store"
)

func TestAnObjectIsWholeThoughItsFirstChunkFoundNoLeader(t *testing.T) {
	server, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	ctx, s := t.Context(), store.Store{Conn: server.Conn, Replicas: 1}
	js, err := s.JetStream()
	require.NoError(t, err)
	objects, err := s.Objects(ctx, js, "B")
	require.NoError(t, err)
	stream, err := js.Stream(ctx, "OBJ_B")
	require.NoError(t, err)
	listening := stream.CachedInfo().Config
	deaf := listening
	deaf.Subjects = []string{"$O.B.M.>"}
	_, err = js.UpdateStream(ctx, deaf)
	require.NoError(t, err)

	const text = "one two three"
	answers, put := s.Conn.Stats().InMsgs, make(chan error, 1)
	go func() {
		put <- store.Do(ctx, s, func(ctx context.Context) error { return objects.Put(ctx, "o", []byte(text), 4) })
	}()
	require.Eventually(t, func() bool { return s.Conn.Stats().InMsgs > answers }, time.Minute, time.Millisecond)
	_, err = js.UpdateStream(ctx, listening)
	require.NoError(t, err)
	require.NoError(t, <-put)

	got, err := objects.Get(ctx, "o")
	require.NoError(t, err)
	assert.Equal(t, text, string(got))
	library, err := js.ObjectStore(ctx, "B")
	require.NoError(t, err)
	got, err = library.GetBytes(ctx, "o")
	require.NoError(t, err)
	assert.Equal(t, text, string(got), "as any client of NATS reads it")
}
