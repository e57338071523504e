// Package fleet is the master's side of its minions: who is connected, and which
// jobs are on their way.
//
// Nothing here is durable. The partition owns each job, and hands it over again
// after a restart. A job is sent again whenever its minion does not list it, since
// a minion runs one id once. It is awaited for as long as its minion is heard from.
package fleet

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/fleet/keys"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/sites"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/reactor"
)

// Engine is where what minions say goes. Its methods return once that is on disk.
type Engine interface {
	Tell(ctx context.Context, in core.Input) error
	Emit(ctx context.Context, event reactor.Event) (string, error)
	// Accepting returns why new events are refused, or nil.
	Accepting() error
}

// Connections is the bus's hold on its clients.
type Connections interface {
	Connected(connection uint64) bool
	Disconnect(connection uint64)
}

// Config is what a fleet works with.
type Config struct {
	Server      *wire.Server
	Connections Connections
	Keys        *keys.Store
	Roster      *roster.Roster
	Engine      Engine
	// Cluster and Sites may be nil.
	Cluster Cluster
	Sites   *sites.Sites
	// Grace is how long a minion may be silent.
	Grace  time.Duration
	Logger *slog.Logger
}

// Fleet is safe for concurrent use.
type Fleet struct {
	Config
	life  context.Context // ends when Run does
	end   context.CancelFunc
	tasks sync.WaitGroup
	// revoking keeps greetings apart from a revocation, which would drop what they store.
	revoking sync.RWMutex

	mu        sync.Mutex
	minions   map[string]*minion
	rollCalls map[string]*rollCall
	changes   presenceChanges
	// The master was last seen running at awake, and has not been held up since listening.
	awake, listening time.Time
	// breaks counts the times that it has begun to listen.
	breaks int
}

// minion is guarded by the fleet's mu.
type minion struct {
	id       string
	daemon   uint64   // its standing connection
	callers  []uint64 // those of `natron call`
	greeting sync.Mutex

	boot     string // of the daemon that has greeted this master
	heard    time.Time
	back     int    // the last of the breaks since which it has been heard
	working  bool   // its last heartbeat listed a job
	silence  *watch // set while it counts as present
	jobs     map[string]*assignment
	recalled map[string]time.Time
}

// New returns a fleet, and gives it the server's calls about jobs and presence.
func New(config Config) *Fleet {
	f := &Fleet{Config: config, minions: map[string]*minion{}, rollCalls: map[string]*rollCall{}, awake: time.Now(), listening: time.Now(), breaks: 1}
	f.life, f.end = context.WithCancel(context.Background())
	if f.Cluster == nil {
		f.Cluster = alone{}
	}
	s := config.Server
	s.Keeps, s.Overheard = f.Cluster.Keeps, f.overhear
	s.Accepted, s.Acknowledged = config.Keys.IsAccepted, f.acknowledged
	if config.Sites != nil {
		s.SiteOf = config.Sites.Of
	}
	wire.Greet.Serve(s, f.greet)
	wire.Beat.Serve(s, f.beat)
	wire.Deliver.Serve(s, f.deliver)
	wire.GetJob.Serve(s, f.fetch)
	return f
}

// Run serves minions until ctx ends. From then on nobody is given up.
func (f *Fleet) Run(ctx context.Context) {
	defer context.AfterFunc(ctx, f.end)()
	f.tasks.Go(f.pulse)
	f.Server.Run(ctx)
	f.mu.Lock()
	f.end()
	f.mu.Unlock()
	f.tasks.Wait()
}

// minion returns the state of a minion. The caller holds mu.
func (f *Fleet) minion(id string) *minion {
	m := f.minions[id]
	if m == nil {
		m = &minion{id: id}
		f.minions[id] = m
	}
	return m
}

// later runs a task that may wait, unless the fleet has stopped. The caller holds mu.
func (f *Fleet) later(what string, task func(context.Context) error) {
	if f.life.Err() != nil {
		return
	}
	f.tasks.Go(func() {
		if err := task(f.life); err != nil && f.life.Err() == nil {
			f.Logger.Error("cannot "+what, "error", err)
		}
	})
}

// Version returns the version that a minion last named, or "".
func (f *Fleet) Version(id string) string {
	stored, _ := f.Roster.Get(id)
	return stored.Version
}
