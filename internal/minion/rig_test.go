package minion_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/fileserver"
	"github.com/natron/natron/internal/minion"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// daemonEnv names the settings of a minion that the test binary is to be, so that it can be killed.
const daemonEnv = "NATRON_TEST_MINION"

func TestMain(m *testing.M) {
	if dir := os.Getenv(daemonEnv); dir != "" {
		panic(runDaemon(context.Background(), dir, slog.Default()))
	}
	goleak.VerifyTestMain(m)
}

func runDaemon(ctx context.Context, dir string, logger *slog.Logger) error {
	settings, err := config.LoadMinion(dir)
	if err != nil {
		return err
	}
	m, err := minion.New(settings, logger)
	if err != nil {
		return err
	}
	return m.Run(ctx)
}

type pillarFunc = func(context.Context, wire.PillarRequest) (value.Map, error)

// rig is a master with a tree, and the settings of its minion web1.
type rig struct {
	*wiretest.Master
	t       testing.TB
	dir     string
	log     wiretest.Log
	hellos  chan wire.Hello
	returns chan wire.Item
	events  chan wire.Item
	mined   chan wire.MineChange
	jobs    int
	taken   sync.Map // the spools and numbers of items

	mu     sync.Mutex
	pillar pillarFunc
}

func newRig(t testing.TB, settings string) *rig {
	r := &rig{
		t: t, dir: t.TempDir(), hellos: make(chan wire.Hello, 10), mined: make(chan wire.MineChange, 10),
		returns: make(chan wire.Item, 1000), events: make(chan wire.Item, 10),
	}
	r.setPillar(value.Map{}, nil)
	r.Master = wiretest.Start(t, r.serve)
	r.write("minion", fmt.Sprintf("id: web1\nroot_dir: .\nmaster: %s\n%s", r.Addr, strings.ReplaceAll(settings, "DIR", r.dir)))
	return r
}

func (r *rig) serve(s *wire.Server) {
	fileserver.Serve(s, tree.New([]tree.Env{{Name: "base", Dirs: []string{r.path("states")}}}))
	wire.Greet.Serve(s, func(_ context.Context, _ string, h wire.Hello) (wire.Pace, error) {
		r.hellos <- h
		return wire.Pace{Every: time.Hour}, nil
	})
	wire.Deliver.Serve(s, func(_ context.Context, _ string, d wire.Delivery) (wire.Nothing, error) {
		for _, item := range d.Items {
			if _, repeat := r.taken.LoadOrStore(fmt.Sprint(d.Spool, item.Number), true); repeat && d.Outbox {
				continue
			}
			if item.Event != nil {
				r.events <- item
			} else {
				r.returns <- item
			}
		}
		return wire.Nothing{}, nil
	})
	wire.GetPillar.Serve(s, func(ctx context.Context, _ string, request wire.PillarRequest) (wire.Pillar, error) {
		r.mu.Lock()
		compile := r.pillar
		r.mu.Unlock()
		data, err := compile(ctx, request)
		return wire.Pillar{Data: data}, err
	})
	wire.GetTreeSettings.Serve(s, func(context.Context, string, wire.Nothing) (wire.TreeSettings, error) {
		return wire.TreeSettings{}, nil
	})
	wire.PutMine.Serve(s, func(_ context.Context, _ string, change wire.MineChange) (wire.Nothing, error) {
		r.mined <- change
		return wire.Nothing{}, nil
	})
}

func (r *rig) compilePillar(f pillarFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pillar = f
}

func (r *rig) setPillar(data value.Map, err error) {
	r.compilePillar(func(context.Context, wire.PillarRequest) (value.Map, error) { return data, err })
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name, text string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(text), 0o600))
}

// await returns what a file holds, once it has a whole line.
func (r *rig) await(name string) string {
	var data []byte
	require.Eventually(r.t, func() bool {
		data, _ = os.ReadFile(r.path(name))
		return len(data) > 0 && data[len(data)-1] == '\n'
	}, wiretest.Patience, time.Millisecond)
	return string(data[:len(data)-1])
}

// start runs the daemon, and returns once that has greeted.
func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(r.t, runDaemon(ctx, r.dir, r.log.Logger())) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	r.t.Cleanup(stop)
	wiretest.Receive(r.t, r.hellos)
	return stop
}

// send sends a job, with arguments as on the command line, and returns its id.
func (r *rig) send(fun string, words ...string) string {
	r.jobs++
	job := wire.Job{JID: strconv.Itoa(r.jobs), Fun: fun}
	job.Args, job.Kwargs = callargs.Parse(words)
	r.Order("web1", wire.Order{Job: &job})
	return job.JID
}

func (r *rig) returned(jid string) *wire.Return {
	r.t.Helper()
	item := wiretest.Receive(r.t, r.returns)
	require.Equal(r.t, jid, item.JID)
	return item.Return
}

// ok returns the value of a job that succeeds, as JSON.
func (r *rig) ok(fun string, words ...string) string {
	r.t.Helper()
	got := r.returned(r.send(fun, words...))
	require.Zero(r.t, got.Retcode, "%s", value.JSON(got.Value))
	return string(value.JSON(got.Value))
}

func (r *rig) fails(retcode int, why, fun string, words ...string) {
	r.t.Helper()
	got := r.returned(r.send(fun, words...))
	assert.Equal(r.t, retcode, got.Retcode, fun)
	assert.Contains(r.t, string(value.JSON(got.Value)), why)
}

func (r *rig) caller(id string) minion.Caller {
	settings, err := config.LoadMinion(r.dir)
	require.NoError(r.t, err)
	return minion.Caller{Settings: settings, ID: id, Patience: wiretest.Patience, Logger: r.log.Logger()}
}

// call returns the value of a call as JSON.
func (r *rig) call(c minion.Caller, fun string, words ...string) (string, error) {
	args, kwargs := callargs.Parse(words)
	result, err := c.Call(r.t.Context(), fun, args, kwargs)
	if result.Verdict == orchestrate.Failed {
		err = errors.New(result.Comment.String())
	}
	return string(value.JSON(result.Value)), err
}
