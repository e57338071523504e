package bucket

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/store"
)

// deaf are peers who are never told of a change.
type deaf struct{}

func (deaf) Watch(string, func(context.Context) error) {}
func (deaf) Changed(context.Context, string)           {}

type counter struct {
	*Mirror[int]
	counts sync.Map
}

func follow(t *testing.T, server *bus.Server) *counter {
	c := &counter{}
	var err error
	c.Mirror, err = Follow(t.Context(), store.Store{Conn: server.Conn, Replicas: 1, Peers: deaf{}}, "TEST", "a", nil, func(id string, n *int) {
		if c.counts.Delete(id); n != nil {
			c.counts.Store(id, *n)
		}
	})
	require.NoError(t, err)
	return c
}

func (c *counter) get(id string) int {
	stored, _ := c.counts.Load(id)
	n, _ := stored.(int)
	return n
}

func (c *counter) add(t *testing.T, id string, n int) {
	assert.NoError(t, c.Update(t.Context(), id, func() (*int, bool, error) { return new(c.get(id) + n), true, nil }))
}

func (c *counter) drop(t *testing.T, id string) {
	require.NoError(t, c.Update(t.Context(), id, func() (*int, bool, error) { return nil, true, nil }))
}

func TestNoMasterOverwritesWhatItHasNotSeen(t *testing.T) {
	server := start(t, t.TempDir())
	defer server.Close()
	a, b := follow(t, server), follow(t, server)
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() { a.add(t, "web", 1) })
		wg.Go(func() { b.add(t, "web", 100) })
	}
	wg.Wait()
	assert.Equal(t, 2020, follow(t, server).get("web"))

	a.drop(t, "web")
	b.add(t, "web", 7)
	require.NoError(t, a.catchUp(t.Context()))
	assert.Equal(t, 7, a.get("web"))
}

func TestADeletionIsFoundAfterItsTraceHasGone(t *testing.T) {
	server := start(t, t.TempDir())
	defer server.Close()
	a := follow(t, server)
	for _, id := range []string{"kept", "traced", "untraced"} {
		a.add(t, id, 1)
	}
	away := follow(t, server)
	a.drop(t, "traced")
	require.NoError(t, a.bucket.stream.Purge(t.Context(), jetstream.WithPurgeSubject(a.bucket.subject(a.bucket.key("untraced")))))
	require.NoError(t, away.catchUp(t.Context()))
	assert.Equal(t, []int{1, 0, 1}, []int{away.get("kept"), away.get("traced"), away.get("untraced")})

	away.caughtUp = time.Now().Add(-MarkerLife)
	require.NoError(t, away.catchUp(t.Context()))
	assert.Equal(t, []int{1, 0}, []int{away.get("kept"), away.get("untraced")})
}
