// Package agent is a minion's side of the protocol: it takes jobs, keeps the master
// told that it lives, and delivers what jobs return. It knows nothing of what they do.
//
// A job is claimed before its order is acknowledged, is on disk before it starts, and
// stays in the heartbeat until the master has its return.
package agent

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/minion/link"
	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Together these keep a stop within 10 s.
const (
	// Grace is how long a cancelled job may take to end before it is given up.
	Grace = 6 * time.Second
	// lastDelivery is how long a stop waits for the master to take the last returns.
	lastDelivery = 2 * time.Second
)

// Emit sends an event on a job's behalf.
type Emit = func(ctx context.Context, tag string, data value.Map) error

// Grains are the facts that the master is kept told of.
type Grains interface {
	Grains() value.Map
	Changed() <-chan struct{}
}

// Config is what an agent works with.
type Config struct {
	ID     string
	Link   *link.Link
	Grains Grains
	// Perform does a job, and ends soon after ctx does.
	Perform func(ctx context.Context, job wire.Job, emit Emit) (orchestrate.Result, error)
	Logger  *slog.Logger
}

// Agent is safe for concurrent use.
type Agent struct {
	Config
	boot  string
	grace time.Duration
	spool *spool.Spool

	begun       chan struct{} // closed once there is a spool
	greeted     chan struct{}
	greetedOnce sync.Once
	connected   atomic.Bool
	beats       atomic.Uint64
	// progress receives after a delivery, and after a connection has ended.
	progress chan struct{}
	// roused brings the next heartbeat forward, upon which the master sends the jobs that were lost.
	roused chan struct{}

	mu       sync.Mutex
	running  map[string]*task
	stopping bool
	lastOwn  int64 // the time in the id of the last job that Do began, in microseconds
	tasks    sync.WaitGroup
}

// New returns an agent that has not yet connected.
func New(c Config) *Agent {
	return &Agent{
		Config: c, boot: rand.Text(), grace: Grace,
		begun: make(chan struct{}), greeted: make(chan struct{}), progress: make(chan struct{}, 1), running: map[string]*task{},
		roused: make(chan struct{}, 1),
	}
}

// Greeted is closed once a master has first been greeted.
func (a *Agent) Greeted() <-chan struct{} { return a.greeted }

// Run serves until ctx ends. Then it cancels the jobs, waits for them, and delivers
// their returns if the master is there. Call it once.
func (a *Agent) Run(ctx context.Context, s *spool.Spool) {
	a.spool = s
	for _, job := range s.Interrupted() {
		const why = "the minion restarted while the job was running"
		a.queue(job.JID, wire.Return{Fun: job.Fun, Value: value.Str(why), Retcode: 1, Lost: why})
	}
	close(a.begun)
	linkCtx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	var linked sync.WaitGroup
	linked.Go(func() { a.Link.Run(linkCtx, a.serve) })

	<-ctx.Done()
	a.stopJobs()
	a.awaitDelivery()
	hangUp()
	linked.Wait()
}

// awaitDelivery gives a master that is there a moment to take what is in the spool.
func (a *Agent) awaitDelivery() {
	deadline := time.After(lastDelivery)
	for a.connected.Load() && len(a.spool.Next(0).Items) > 0 {
		select {
		case <-a.progress:
		case <-deadline:
			return
		}
	}
}

func (a *Agent) progressed() { nudge(a.progress) }

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
