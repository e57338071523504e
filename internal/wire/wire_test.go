package wire_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type note struct {
	Text  string      `pack:"text"`
	Bytes []byte      `pack:"bytes"`
	Value value.Value `pack:"value"`
}

const echo wire.Method[note, note] = "echo"

// serve starts a master whose echo first calls before, and returns a minion's client.
func serve(t *testing.T, before func(context.Context, *note) error) (*wiretest.Master, *wire.Client) {
	m := wiretest.Start(t, func(s *wire.Server) {
		echo.Serve(s, func(ctx context.Context, _ string, n note) (note, error) {
			err := before(ctx, &n)
			return n, err
		})
		wire.Beat.Serve(s, func(_ context.Context, id string, _ wire.Heartbeat) (wire.Pace, error) {
			return wire.Pace{Unknown: id == "web.1"}, nil
		})
	})
	return m, wire.NewClient(m.Dial("web.1"), "web.1", wiretest.Patience)
}

func nothing(context.Context, *note) error { return nil }

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestMessagesOfEverySizeCross(t *testing.T) {
	_, client := serve(t, nothing)
	data := noise(5 << 20)
	sizes := []int{0, 1, 1 << 20, len(data)}
	for extra := -14; extra <= -10; extra++ { // round the sizes at which parts begin
		sizes = append(sizes, 512<<10+extra, 768<<10+extra, 1<<20+extra)
	}
	for _, size := range sizes {
		got, err := echo.Call(t.Context(), client, note{Bytes: data[:size]})
		require.NoError(t, err, size)
		require.True(t, bytes.Equal(data[:size], got.Bytes), size)
	}
}

func TestMarksAndTheCallersIDCross(t *testing.T) {
	_, client := serve(t, nothing)
	sent := value.Concat(value.Str("a"), value.MarkedStr("b", value.Secret), value.MarkedStr("\xff", value.Outside))
	got, err := echo.Call(t.Context(), client, note{Value: sent})
	require.NoError(t, err)
	assert.True(t, value.Identical(sent, got.Value))

	pace, err := wire.Beat.Call(t.Context(), client, wire.Heartbeat{})
	require.NoError(t, err)
	assert.True(t, pace.Unknown)
}

func TestRefusals(t *testing.T) {
	_, client := serve(t, func(_ context.Context, n *note) error {
		switch n.Text {
		case "absent":
			return fmt.Errorf("top.sls: %w", fs.ErrNotExist)
		case "panic":
			panic("oops")
		case "wordy":
			return errors.New(strings.Repeat("long ", 1<<20))
		case "huge":
			n.Bytes = make([]byte, wire.MaxMessage)
		}
		return nil
	})
	var deep value.Value
	for range 600 {
		deep = value.NewList(deep)
	}
	for want, request := range map[string]note{
		"top.sls": {Text: "absent"}, "a bug in echo": {Text: "panic"}, "long long": {Text: "wordy"},
		"the answer has": {Text: "huge"}, "the request has": {Bytes: make([]byte, wire.MaxMessage)}, "nests more than": {Value: deep},
	} {
		_, err := echo.Call(t.Context(), client, request)
		require.ErrorContains(t, err, want)
		assert.Equal(t, request.Text == "absent", errors.Is(err, fs.ErrNotExist))
	}
	_, err := wire.GetMine.Call(t.Context(), client, wire.MineQuery{})
	require.ErrorContains(t, err, `no method "mine-get"`)
}

func TestPassingTroubleIsWaitedOut(t *testing.T) {
	var calls atomic.Int32
	_, client := serve(t, func(context.Context, *note) error {
		if calls.Add(1) < 3 {
			return fmt.Errorf("%w: busy", wire.ErrAgain)
		}
		return nil
	})
	_, err := echo.Call(t.Context(), client, note{})
	require.NoError(t, err)
	assert.EqualValues(t, 3, calls.Load())
}

func TestPatienceEnds(t *testing.T) {
	m, _ := serve(t, nothing)
	conn := m.Dial("db")
	m.Stop()
	require.Eventually(t, conn.IsClosed, wiretest.Patience, time.Millisecond)
	for _, client := range []*wire.Client{wire.NewClient(conn, "db", 30*time.Millisecond), wire.NewClient(nil, "db", 0)} {
		_, err := echo.Call(t.Context(), client, note{})
		require.ErrorIs(t, err, wire.ErrUnreachable)
	}
}

func TestCancelledCallGivesTheCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("killed")
	_, client := serve(t, func(ctx context.Context, _ *note) error {
		cancel(cause)
		<-ctx.Done()
		return nil
	})
	_, err := echo.Call(ctx, client, note{})
	require.ErrorIs(t, err, cause)
}

func TestLargeCallOutlastsBrokenConnections(t *testing.T) {
	m, client := serve(t, nothing)
	conn := m.Dial("web.1")
	client.Use(conn)
	data, done := noise(6<<20), make(chan note, 1)
	go func() {
		got, err := echo.Call(t.Context(), client, note{Bytes: data})
		assert.NoError(t, err)
		done <- got
	}()
	// Once in the request, once in the answer, and then the master itself goes.
	for _, breakAfter := range []struct {
		in, out uint64
		harm    func()
	}{{0, 2, m.Drop}, {14, 0, m.Drop}, {0, 2, func() { m.Stop(); m.Start() }}} {
		require.Eventually(t, func() bool {
			stats := conn.Stats()
			return len(done) > 0 || stats.InMsgs >= breakAfter.in && stats.OutMsgs >= breakAfter.out
		}, wiretest.Patience, 50*time.Microsecond)
		breakAfter.harm()
		conn = m.Dial("web.1")
		client.Use(conn)
	}
	assert.True(t, bytes.Equal(data, wiretest.Receive(t, done).Bytes))
}

func TestSlowCallsStarveNoHeartbeat(t *testing.T) {
	const calls = 100
	entered, release := make(chan struct{}, calls), make(chan struct{})
	_, client := serve(t, func(context.Context, *note) error {
		entered <- struct{}{}
		<-release
		return nil
	})
	var wg sync.WaitGroup
	for range calls {
		wg.Go(func() {
			_, err := echo.Call(t.Context(), client, note{})
			assert.NoError(t, err)
		})
	}
	for range 32 {
		wiretest.Receive(t, entered)
	}
	_, err := wire.Beat.Call(t.Context(), client, wire.Heartbeat{})
	assert.Empty(t, entered, "calls past the limit wait")
	close(release)
	wg.Wait()
	require.NoError(t, err)
}

func TestOrders(t *testing.T) {
	m, client := serve(t, nothing)
	require.NoError(t, m.Send("web.1", "early", m.Encode(wire.Order{Ping: true})))
	assert.Equal(t, wire.Ack{Minion: "web.1", Label: "early", Absent: true}, wiretest.Receive(t, m.Acks))

	orders := make(chan wire.Order, 2)
	_, err := client.Orders(func(o wire.Order) bool { orders <- o; return true })
	require.NoError(t, err)
	_, err = echo.Call(t.Context(), client, note{}) // which follows the subscription
	require.NoError(t, err)

	job := wire.Job{JID: "1", Fun: "test.echo", Args: value.Strings("hi")}
	require.NoError(t, m.Send("web.1", "1", m.Encode(wire.Order{Job: &job})))
	assert.Equal(t, wire.Ack{Minion: "web.1", Label: "1"}, wiretest.Receive(t, m.Acks))
	assert.Equal(t, &job, wiretest.Receive(t, orders).Job)

	job.Args = value.Strings(strings.Repeat("x", 1<<20))
	m.Order("web.1", wire.Order{Job: &job})
	assert.Equal(t, wire.Order{Fetch: "1"}, wiretest.Receive(t, orders))
}
