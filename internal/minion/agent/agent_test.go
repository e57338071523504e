package agent

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/internal/minion/link"
	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type perform = func(context.Context, wire.Job, Emit) (orchestrate.Result, error)

type noGrains struct{}

func (noGrains) Grains() value.Map        { return value.Map{} }
func (noGrains) Changed() <-chan struct{} { return nil }

// rig is a master, and the directory of a minion.
type rig struct {
	*wiretest.Master
	t      *testing.T
	dir    string
	log    wiretest.Log
	hellos chan wire.Hello
	beats  chan wire.Heartbeat
	items  chan wire.Item
	// forget has the next heartbeat answered with Unknown, and busy puts deliveries off.
	forget, busy atomic.Bool

	mu   sync.Mutex
	last uint64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), hellos: make(chan wire.Hello, 10), beats: make(chan wire.Heartbeat), items: make(chan wire.Item, 100)}
	pace := wire.Pace{Every: fastestPace}
	r.Master = wiretest.Start(t, func(s *wire.Server) {
		wire.Greet.Serve(s, func(_ context.Context, _ string, h wire.Hello) (wire.Pace, error) {
			r.hellos <- h
			return pace, nil
		})
		wire.Beat.Serve(s, func(_ context.Context, _ string, h wire.Heartbeat) (wire.Pace, error) {
			select {
			case r.beats <- h:
			default:
			}
			return wire.Pace{Every: pace.Every, Unknown: r.forget.Swap(false)}, nil
		})
		wire.GetJob.Serve(s, func(_ context.Context, _ string, id wire.JobID) (wire.Job, error) {
			if id.JID == "gone" {
				return wire.Job{}, errors.New("no such job")
			}
			return wire.Job{JID: id.JID, Fun: "fetched"}, nil
		})
		wire.Deliver.Serve(s, r.deliver)
	})
	return r
}

func (r *rig) deliver(_ context.Context, _ string, d wire.Delivery) (wire.Nothing, error) {
	if r.busy.Load() {
		return wire.Nothing{}, wire.ErrAgain
	}
	for _, item := range d.Items {
		if item.Event != nil && item.Event.Tag == "poison" || item.Return != nil && value.Equal(item.Return.Value, value.Str("poison")) {
			return wire.Nothing{}, errors.New("indigestible")
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, item := range d.Items {
		if item.Number > r.last {
			r.last = item.Number
			r.items <- item
		}
	}
	return wire.Nothing{}, nil
}

// start runs an agent, and returns once that has greeted.
func (r *rig) start(do perform, adjust ...func(*Agent)) (hello wire.Hello, stop func()) {
	key, err := link.OpenKey(r.t.Context(), filepath.Join(r.dir, "key"))
	require.NoError(r.t, err)
	l, err := link.New(link.Config{Role: wire.Daemon, ID: "web1", Key: key, Masters: []string{r.Addr}, PinDir: r.dir, Patience: time.Hour, Logger: r.log.Logger()})
	require.NoError(r.t, err)
	s, _, err := spool.Open(filepath.Join(r.dir, "spool"), nil)
	require.NoError(r.t, err)
	a := New(Config{ID: "web1", Link: l, Grains: noGrains{}, Perform: do, Logger: r.log.Logger()})
	for _, f := range adjust {
		f(a)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { a.Run(ctx, s) })
	stop = sync.OnceFunc(func() {
		cancel()
		wg.Wait()
		assert.NoError(r.t, s.Close())
	})
	r.t.Cleanup(stop)
	return wiretest.Receive(r.t, r.hellos), stop
}

// send returns once the order is acknowledged.
func (r *rig) send(order wire.Order) {
	require.NoError(r.t, r.Send("web1", "label", r.Encode(order)))
	require.False(r.t, wiretest.Receive(r.t, r.Acks).Absent)
}

func (r *rig) job(jid, fun string) { r.send(wire.Order{Job: &wire.Job{JID: jid, Fun: fun}}) }

func (r *rig) next() wire.Item { return wiretest.Receive(r.t, r.items) }

func (r *rig) beatLists(jids ...string) {
	require.Eventually(r.t, func() bool { return slices.Equal(wiretest.Receive(r.t, r.beats).Jobs, jids) }, wiretest.Patience, time.Millisecond)
}

func text(r *wire.Return) string { return r.Value.(value.String).Text() }

func named(_ context.Context, job wire.Job, _ Emit) (orchestrate.Result, error) {
	return orchestrate.Return(value.Str(job.Fun)), nil
}

// blocking returns a function that says when it has begun, and waits to be cancelled.
func blocking() (perform, <-chan string) {
	begun := make(chan string, 10)
	return func(ctx context.Context, job wire.Job, _ Emit) (orchestrate.Result, error) {
		begun <- job.JID
		<-ctx.Done()
		return orchestrate.Result{}, ctx.Err()
	}, begun
}

func TestJobSentAgainRunsOnce(t *testing.T) {
	r := newRig(t)
	first, stop := r.start(named)
	r.job("1", "first")
	r.job("1", "while it runs")
	assert.Equal(t, &wire.Return{Fun: "first", Value: value.Str("first")}, r.next().Return)
	r.beatLists()
	r.job("1", "after its acknowledgement")
	stop()

	second, _ := r.start(named)
	assert.NotEqual(t, first.Heartbeat.Boot, second.Heartbeat.Boot)
	r.job("1", "after a restart")
	r.beatLists()
	r.job("2", "other")
	assert.Equal(t, "2", r.next().JID)
}

func TestGreetsAgain(t *testing.T) {
	r := newRig(t)
	do, _ := blocking()
	first, _ := r.start(do)
	assert.Equal(t, wire.Protocol, first.Protocol)
	r.job("1", "wait")
	last := first.Heartbeat.Number
	for _, cause := range []func(){r.Drop, func() { r.forget.Store(true) }, func() { r.Stop(); r.Start() }} {
		r.beatLists("1")
		cause()
		beat := wiretest.Receive(t, r.hellos).Heartbeat
		assert.Equal(t, wire.Heartbeat{Boot: first.Heartbeat.Boot, Number: beat.Number, Jobs: []string{"1"}}, beat)
		assert.Greater(t, beat.Number, last)
		last = beat.Number
	}
	r.send(wire.Order{Kill: "1"})
	assert.Equal(t, &wire.Return{Fun: "wait", Value: value.Str("the job was killed"), Retcode: 1}, r.next().Return)
}

func TestEventsAndReturnsWaitInOrder(t *testing.T) {
	r := newRig(t)
	r.busy.Store(true)
	emitted := make(chan error, 5)
	r.start(func(ctx context.Context, _ wire.Job, emit Emit) (orchestrate.Result, error) {
		for _, tag := range []string{"salt/auth", "a\nb", "one", "poison", "two"} {
			emitted <- emit(ctx, tag, value.Map{})
		}
		return orchestrate.Result{Verdict: orchestrate.Failed, Retcode: 7, Value: value.Str("poison")}, nil
	})
	r.job("1", "send")
	require.ErrorContains(t, wiretest.Receive(t, emitted), "may not send")
	require.ErrorContains(t, wiretest.Receive(t, emitted), "not printable")
	for range 3 {
		require.NoError(t, wiretest.Receive(t, emitted))
	}
	r.beatLists("1")
	r.busy.Store(false)
	for _, tag := range []string{"one", "two"} {
		item := r.next()
		assert.Equal(t, "1", item.JID)
		assert.Equal(t, tag, item.Event.Tag)
	}
	stand := r.next().Return
	assert.Equal(t, 7, stand.Retcode)
	assert.Contains(t, text(stand), "its return was dropped: indigestible")
	assert.Contains(t, r.log.String(), "tag=poison")
	r.beatLists()
}

func TestFetchedJobs(t *testing.T) {
	r := newRig(t)
	r.start(named)
	r.send(wire.Order{Fetch: "1"})
	assert.Equal(t, &wire.Return{Fun: "fetched", Value: value.Str("fetched")}, r.next().Return)
	r.send(wire.Order{Fetch: "gone"})
	assert.Contains(t, text(r.next().Return), "could not be fetched: no such job")
}

func TestStopIsReportedThenOrAfterTheNextStart(t *testing.T) {
	r := newRig(t)
	do, begun := blocking()
	_, stop := r.start(do)
	r.job("1", "wait")
	wiretest.Receive(t, begun)
	stop()
	require.Len(t, r.items, 1)
	assert.Contains(t, text(r.next().Return), "the minion stopped")

	_, stop = r.start(do)
	r.job("2", "wait")
	wiretest.Receive(t, begun)
	r.Stop()
	stop()
	r.Start()
	hello, _ := r.start(do)
	assert.Equal(t, []string{"2"}, hello.Heartbeat.Jobs)
	assert.Contains(t, text(r.next().Return), "the minion stopped")
}

func TestStuckJobIsGivenUp(t *testing.T) {
	r := newRig(t)
	begun, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	_, stop := r.start(func(context.Context, wire.Job, Emit) (orchestrate.Result, error) {
		close(begun)
		<-release
		return orchestrate.Result{}, nil
	}, func(a *Agent) { a.grace = time.Millisecond })
	r.job("1", "stuck")
	wiretest.Receive(t, begun)
	stop()
	assert.Contains(t, r.next().Return.Lost, "the minion stopped while the job was running, and it had not ended")
}

func TestReturnsThatDoNotFit(t *testing.T) {
	long := value.Str(strings.Repeat("€", 1<<20))
	var deep, vast value.Value = nil, value.Str(strings.Repeat("x", 1000))
	for range 1000 {
		deep = value.NewList(deep)
	}
	for range 50 {
		vast = value.NewList(vast, vast)
	}
	values := value.NewMap(
		value.F("large", long), value.F("deep", deep), value.F("vast", vast),
		value.F("wordy", value.NewList(slices.Repeat([]value.Value{long}, 30)...)),
	)
	r := newRig(t)
	r.start(func(_ context.Context, job wire.Job, _ Emit) (orchestrate.Result, error) {
		return orchestrate.Return(values.Get(job.Fun)), nil
	})
	returned := func(fun string) *wire.Return {
		r.job(fun, fun)
		return r.next().Return
	}
	assert.True(t, value.Equal(long, returned("large").Value))

	cut := returned("wordy")
	assert.Zero(t, cut.Retcode)
	last := cut.Value.(value.List).At(29).(value.String).Text()
	assert.Equal(t, "€\n[natron: 3080193 more bytes were cut, as the return was too large to send]", last[cutTo-4:])

	for fun, want := range map[string]string{"deep": "nests more than 400 deep", "vast": "larger than the limit of 64 MiB"} {
		failed := returned(fun)
		assert.Equal(t, 1, failed.Retcode)
		assert.Equal(t, fun, failed.Fun)
		assert.Contains(t, text(failed), want)
	}
}
