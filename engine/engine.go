// Package engine puts natron inside a Go program: events go in, rules match, and
// each match becomes an isolated, journaled run.
//
// An engine has the functions of a master that need no minions, and the program's own.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Config is what an engine is made from. Only Dir is required.
type Config struct {
	// Dir is where the engine keeps its state. Given the same again, it resumes its runs.
	Dir string
	// Conn, if set, is the program's own connection to a NATS server with
	// JetStream, where the engine then keeps its log, in the stream NATRON. That
	// server needs sync_interval: always for events to survive a power cut.
	// Without Conn the engine runs a server in this process, which opens no port.
	Conn *nats.Conn
	// Subject, if set, is where the engine takes events from Conn's other clients,
	// as JSON: {"tag": "...", "data": {...}}. It answers requests on _INBOX subjects.
	Subject string

	Rules []reactor.Rule
	// FileRoots are the directories of runbooks and of salt:// files.
	FileRoots []string
	// Functions are added to the built-in ones, and win over those of the same name.
	Functions []orchestrate.Function
	// Pillar is what each run's own pillar is laid over. Opts is what templates see as opts.
	Pillar, Opts value.Map
	// MaxSteps is how many steps may work at once. It defaults to 512.
	MaxSteps int
	// KeepFor is how long events and runs are kept once they have ended. It defaults
	// to a week. Past MaxStoreBytes of log, 10 GiB by default, the oldest go sooner.
	// Below MinFreeBytes on the disk of Dir, 256 MiB by default, events are refused.
	// A negative value turns each off.
	KeepFor                     time.Duration
	MaxStoreBytes, MinFreeBytes int64
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Engine is safe for concurrent use. Its methods wait until [Engine.Run] runs.
type Engine struct {
	driver  *driver.Driver
	bus     *bus.Server          // nil on the program's own connection
	events  *ingest.Subscription // nil without a subject
	started atomic.Bool
}

// New checks the rules, and recovers the runs that were open. Call [Engine.Run]
// next, which is also what frees the engine.
func New(ctx context.Context, c Config) (*Engine, error) {
	if c.Dir == "" {
		return nil, errors.New("engine: Config.Dir is not set")
	}
	if c.Subject != "" && c.Conn == nil {
		return nil, errors.New("engine: Config.Subject needs Config.Conn")
	}
	c.Logger, c.MaxSteps = cmp.Or(c.Logger, slog.Default()), cmp.Or(max(c.MaxSteps, 0), 512)
	e := &Engine{}
	if err := e.open(ctx, c); err != nil {
		if e.driver != nil {
			err = errors.Join(err, e.driver.Abandon())
		}
		return nil, fmt.Errorf("engine: %w", errors.Join(err, e.closeBus()))
	}
	return e, nil
}

func (e *Engine) open(ctx context.Context, c Config) error {
	rules, err := reactor.Compile(c.Rules...)
	if err == nil {
		err = os.MkdirAll(c.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	if c.Conn == nil {
		if e.bus, err = bus.Start(bus.Config{Dir: c.Dir, Logger: c.Logger}); err != nil {
			return err
		}
		c.Conn = e.bus.Conn
	}
	processes := proc.New(filepath.Join(c.Dir, "processes"))
	if err := processes.Reap(); err != nil {
		c.Logger.Warn("commands from before the crash may still be running", "error", err)
	}
	const id = "master"
	files := tree.New([]tree.Env{{Name: "base", Dirs: c.FileRoots}})
	host := &orchestrate.Host{Renderer: renderers.New(renderers.Options{}), Files: files, Now: time.Now}
	e.driver, err = driver.Open(ctx, driver.Config{
		Store: store.Store{Conn: c.Conn}, Dir: c.Dir, KeyFile: filepath.Join(c.Dir, "secrets.key"), ID: id, Rules: rules, MaxSteps: c.MaxSteps, Logger: c.Logger,
		Retention: driver.Retention{
			MaxAge: max(cmp.Or(c.KeepFor, 7*24*time.Hour), 0), MaxBytes: max(cmp.Or(c.MaxStoreBytes, 10<<30), 0), MinFree: max(cmp.Or(c.MinFreeBytes, 256<<20), 0),
		},
		Stage: stage.Stage{
			Host: host, Tree: files, Grains: sync.OnceValue(func() value.Map { return grains.Detect(id) }),
			Opts:   value.NewMap(value.F("id", value.Str(id)), value.F("test", value.Bool(false))).Merge(c.Opts),
			Pillar: func(context.Context, string) (value.Map, error) { return c.Pillar, nil },
		},
	})
	if err != nil {
		return err
	}
	functions := builtin.Functions(builtin.Deps{Tree: files, Processes: processes, Dir: c.Dir, Logger: c.Logger})
	host.Functions = orchestrate.NewRegistry(slices.Concat(functions, runners.Functions(e.driver), c.Functions)...)
	if c.Subject != "" {
		e.events, err = ingest.Subscribe(c.Conn, c.Subject, e.driver, c.Logger)
	}
	return err
}

// Run works until ctx ends, and returns nil once the engine has stopped. Steps
// under way get five seconds to finish. The rest are cancelled, and the next
// engine on the same state treats them as it would after a crash.
func (e *Engine) Run(ctx context.Context) error {
	if e.started.Swap(true) {
		return errors.New("engine: Run was called twice")
	}
	ctx, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	if e.events != nil {
		wg.Go(func() { e.events.Run(ctx) })
	}
	var diskErr error
	if e.bus != nil {
		wg.Go(func() { defer stop(); diskErr = e.bus.Watch(ctx) })
	}
	err := e.driver.Run(ctx)
	stop()
	wg.Wait()
	return errors.Join(diskErr, err, e.closeBus())
}

func (e *Engine) closeBus() error {
	if e.bus == nil {
		return nil
	}
	return e.bus.Close()
}
