package keys

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// bench is a store on a real server, with a clock that the test moves.
type bench struct {
	*Store
	t      *testing.T
	server *bus.Server
	call   orchestrate.Call
	clock  time.Time
	log    strings.Builder

	mu   sync.Mutex
	said []string
}

func newBench(t *testing.T) *bench {
	t.Helper()
	server, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	b := &bench{t: t, server: server, clock: time.Unix(1e9, 0)}
	b.open(false)
	return b
}

func (b *bench) open(autoAccept bool) {
	var err error
	b.Store, err = Open(b.t.Context(), store.Store{Conn: b.server.Conn}, Options{
		AutoAccept: autoAccept, Logger: slog.New(slog.NewTextHandler(&b.log, nil)),
		Revoked: func(id string) { b.say("revoked " + id) },
		Emit: func(_ context.Context, tag string, data value.Map) error {
			assert.Equal(b.t, value.Outside, value.Marks(data.Get("id")))
			line := tag
			for _, v := range data.All() {
				line += fmt.Sprint(" ", v)
			}
			b.say(line)
			return nil
		},
	})
	require.NoError(b.t, err)
	b.now = func() time.Time { return b.clock }
	b.call.Host = &orchestrate.Host{Functions: orchestrate.NewRegistry(Functions(b.Store, "ma:st:er")...)}
}

func (b *bench) say(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.said = append(b.said, line)
}

// heard checks the events and revocations since it was last called.
func (b *bench) heard(want ...string) {
	b.t.Helper()
	assert.Equal(b.t, want, b.said)
	b.said = nil
}

func (b *bench) admit(id, key string) bool { return b.Admit(b.t.Context(), id, key, "127.0.0.1:1") }

func (b *bench) try(fun string, kwargs value.Map) (orchestrate.Result, error) {
	return b.call.Invoke(b.t.Context(), orchestrate.Wheel, fun, value.List{}, kwargs)
}

// wheel calls a function, and checks what it returns. Both are YAML.
func (b *bench) wheel(fun, kwargs, want string) orchestrate.Result {
	b.t.Helper()
	result, err := b.try(fun, valuetest.Map(b.t, kwargs))
	require.NoError(b.t, err)
	assert.JSONEq(b.t, valuetest.Map(b.t, want).String(), string(value.JSON(result.Value)), "%s %s", fun, kwargs)
	return result
}

func (b *bench) writes() uint64 {
	js, err := jetstream.New(b.server.Conn)
	require.NoError(b.t, err)
	stream, err := js.Stream(b.t.Context(), "KV_"+bucketName)
	require.NoError(b.t, err)
	return stream.CachedInfo().State.LastSeq
}

func TestLifeOfAKey(t *testing.T) {
	b := newBench(t)
	assert.False(t, b.admit("web", "A"))
	assert.Empty(t, b.Accepted())
	b.heard("salt/auth true pend web A")

	b.wheel("key.accept", "match: web", "minions: [web]")
	assert.True(t, b.admit("web", "A"))
	assert.Equal(t, []string{"web"}, b.Accepted())
	b.heard("salt/key true accept web", "salt/auth true accept web A")

	b.wheel("key.reject", "match: web", "minions: [web]")
	b.heard()
	b.wheel("key.reject", "{match: web, include_accepted: true}", "minions_rejected: [web]")
	assert.False(t, b.admit("web", "A"))
	assert.False(t, b.IsAccepted("web"))
	assert.Empty(t, b.Accepted())
	b.heard("revoked web", "salt/key true reject web", "salt/auth false reject web A")

	b.wheel("key.accept", "match: web", "minions_rejected: [web]")
	b.wheel("key.accept", "{match: web, include_rejected: true}", "minions: [web]")
	b.open(false)
	assert.True(t, b.IsAccepted("web"))
	b.wheel("key.delete", "match: web", "{}")
	b.heard("salt/key true accept web", "revoked web", "salt/key true delete web")

	b.open(false)
	b.wheel("key.name_match", "match: '*'", "{}")
}

func TestSecondKeyIsDenied(t *testing.T) {
	b := newBench(t)
	b.open(true)
	assert.False(t, b.admit("web", ""))
	assert.True(t, b.admit("web", "A"))
	assert.False(t, b.admit("web", "B"))
	assert.False(t, b.admit("web", "C"))
	assert.True(t, b.admit("web", "A"))
	b.heard("salt/auth true accept web A", "salt/auth false denied web B")
	b.wheel("key.accept", "match: web", "{minions: [web], minions_denied: [web]}")
	b.wheel("key.print", "match: web", "{minions: {web: A}, minions_denied: {web: B}}")

	b.wheel("key.accept", "{match: web, include_denied: true}", "minions: [web]")
	b.heard("revoked web", "salt/key true accept web")
	assert.True(t, b.admit("web", "B"))
	assert.False(t, b.admit("web", "A"))

	b.wheel("key.reject", "{match: web, include_denied: true}", "{minions: [web], minions_rejected: [web]}")
	assert.True(t, b.admit("web", "B"))
	b.wheel("key.reject", "{match: web, include_accepted: true}", "minions_rejected: [web]")
	assert.False(t, b.admit("web", "D"), "a new key does not get round a rejection")
}

func TestDeniedKeyBesideAPendingOne(t *testing.T) {
	b := newBench(t)
	for _, id := range []string{"a", "b", "c"} {
		b.admit(id, "first")
		b.admit(id, "second")
	}
	b.wheel("key.accept", "{match: a, include_denied: true}", "{minions: [a], minions_denied: [a]}")
	b.wheel("key.accept_dict", "{match: {minions_denied: [b]}, include_denied: true}", "minions: [b]")
	b.wheel("key.delete_dict", "match: {minions_pre: [c]}", "minions_denied: [c]")
	b.admit("c", "second")
	b.wheel("key.print", "match: '*'", "{minions: {a: first, b: second}, minions_pre: {c: second}, minions_denied: {a: second}}")
	b.open(true)
	assert.True(t, b.admit("c", "second"))
}

func TestOneOfManyKeysWins(t *testing.T) {
	b := newBench(t)
	b.open(true)
	var admitted atomic.Int32
	var wg sync.WaitGroup
	for i := range 32 {
		wg.Go(func() {
			if b.admit("web", fmt.Sprint("key", i)) {
				admitted.Add(1)
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 1, admitted.Load())
	assert.EqualValues(t, 2, b.writes())
}

func TestRetriesAreQuiet(t *testing.T) {
	b := newBench(t)
	for range 13 {
		b.admit("web", "A")
		b.clock = b.clock.Add(5 * time.Second)
	}
	b.heard("salt/auth true pend web A", "salt/auth true pend web A")
	assert.EqualValues(t, 1, b.writes())

	b.wheel("key.delete", "match: web", "{}")
	b.admit("web", "A")
	b.heard("salt/key true delete web", "salt/auth true pend web A")
}

func TestWaitingKeysAreCapped(t *testing.T) {
	b := newBench(t)
	for i := range maxWaiting {
		b.remember(fmt.Sprint("m", i), record{Pending: "A", Denied: "B"})
	}
	b.remember("web", record{Accepted: "A"})
	assert.False(t, b.admit("late", "A"))
	assert.False(t, b.admit("web", "B"))
	b.heard()
	assert.Zero(t, b.writes())
	assert.Equal(t, 1, strings.Count(b.log.String(), "the limit is 1000 keys"))
	assert.True(t, b.admit("web", "A"))

	b.wheel("key.delete", "match: m0", "{}")
	b.admit("late", "A")
	b.admit("web", "B")
	b.wheel("key.name_match", "match: late,web", "{minions: [web], minions_pre: [late], minions_denied: [web]}")
}

func TestNothingChangesThatWasNotStored(t *testing.T) {
	b := newBench(t)
	b.admit("pending", "A")
	b.open(true)
	b.admit("web", "A")
	b.said = nil
	b.server.Conn.Close()
	assert.True(t, b.admit("web", "A"))
	assert.False(t, b.admit("new", "A"))
	_, err := b.try("key.accept", valuetest.Map(t, "match: pending"))
	require.ErrorContains(t, err, "store the keys of pending")
	assert.Equal(t, []string{"web"}, b.Accepted())
	b.heard()
}
