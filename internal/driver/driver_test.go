package driver

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const patience, tick = time.Minute, 2 * time.Millisecond

func configure(t *testing.T) Config {
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	server, err := bus.Start(bus.Config{Dir: dir, Logger: logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	rules, err := reactor.Compile()
	require.NoError(t, err)
	return Config{
		Store: store.Store{Conn: server.Conn}, Dir: dir, KeyFile: filepath.Join(dir, "key"), Rules: rules, MaxSteps: 1, Logger: logger,
		Stage: stage.Stage{Host: &orchestrate.Host{}, Grains: func() value.Map { return value.Map{} }},
	}
}

func open(t *testing.T, config Config) *Driver {
	d, err := Open(t.Context(), config)
	require.NoError(t, err)
	return d
}

func run(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- work(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); assert.NoError(t, <-ended) })
	t.Cleanup(stop)
	return stop
}

func emit(t *testing.T, d *Driver, n int) (first string) {
	for i := range n {
		id, err := d.Emit(t.Context(), reactor.Event{Tag: "a", Source: "api"})
		require.NoError(t, err)
		if i == 0 {
			first = id
		}
	}
	return first
}

func awaitBacklog(t *testing.T, d *Driver, events int) Backlog {
	require.Eventually(t, func() bool { return d.Backlog().Events == events }, patience, tick)
	return d.Backlog()
}

func TestTheBacklogCountsEventsFromBeforeAStartAndSince(t *testing.T) {
	config := configure(t)
	d := open(t, config)
	stop := run(t, d.Run)
	_, err := d.History().Decided(t.Context(), emit(t, d, 1))
	require.NoError(t, err)
	stop()

	d = open(t, config)
	stop = run(t, func(ctx context.Context) error { d.intake.Run(ctx); return d.Abandon() })
	first := emit(t, d, 3)
	stop()

	// A loop that is held in its first commit stands for one that is behind.
	release := make(chan struct{})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	config.Observe = func(fact Fact) {
		if _, ok := fact.(Committed); ok {
			<-release
		}
	}
	d = open(t, config)
	run(t, d.Run)
	emit(t, d, 2)
	oldest, err := d.History().Event(t.Context(), first)
	require.NoError(t, err)
	assert.Equal(t, Backlog{5, oldest.Time}, awaitBacklog(t, d, 5))
	letGo()
	assert.Zero(t, awaitBacklog(t, d, 0))
}

func TestReadyFailsFromAFailedWriteUntilOneWorks(t *testing.T) {
	config := configure(t)
	d := open(t, config)
	run(t, d.Run)
	js, err := jetstream.New(config.Store.Conn)
	require.NoError(t, err)
	limitMessages := func(bytes int32) {
		stream, err := js.Stream(t.Context(), "NATRON")
		require.NoError(t, err)
		limited := stream.CachedInfo().Config
		limited.MaxMsgSize = bytes
		_, err = js.UpdateStream(t.Context(), limited)
		require.NoError(t, err)
	}
	failAWrite := func() {
		require.NoError(t, d.Tell(t.Context(), core.Tick{}))
		require.NoError(t, d.Ready(t.Context()))
		limitMessages(1)
		_, err = d.Emit(t.Context(), reactor.Event{Tag: "a"})
		require.Error(t, err)
	}
	becomesReady := func() {
		limitMessages(-1)
		require.Eventually(t, func() bool { return d.Ready(t.Context()) == nil }, patience, tick)
	}

	failAWrite()
	assert.Regexp(t, "^the store cannot be written: .*exceeds maximum", d.Ready(t.Context()))
	becomesReady()

	// Here nothing is left to be tried again, so only the question itself can find out.
	failAWrite()
	becomesReady()
}
