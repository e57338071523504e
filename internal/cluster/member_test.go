package cluster

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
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
