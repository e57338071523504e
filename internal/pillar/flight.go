package pillar

import (
	"context"
	"fmt"
	"sync"

	"github.com/natron/natron/value"
)

// flight is one run of work that any number of callers may wait for.
type flight struct {
	done chan struct{}
	data value.Map
	err  error
	// follower runs after this flight. It is guarded by the lock of flights.
	follower *flight
}

func (f *flight) wait(ctx context.Context) (value.Map, error) {
	select {
	case <-f.done:
		return f.data, f.err
	case <-ctx.Done():
		return value.Map{}, ctx.Err()
	}
}

func (f *flight) run(work func() (value.Map, error)) {
	defer func() {
		if p := recover(); p != nil {
			f.err = fmt.Errorf("compiling pillar panicked: %v", p)
		}
	}()
	f.data, f.err = work()
}

// flights runs work one at a time for each key. The zero value is ready to use.
type flights struct {
	mu      sync.Mutex
	running map[string]*flight
}

// current returns the flight that is running, and starts one if none is.
func (g *flights) current(key string, group *sync.WaitGroup, work func() (value.Map, error)) *flight {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f := g.running[key]; f != nil {
		return f
	}
	return g.start(key, group, work)
}

// next returns a flight that starts no earlier than this call.
func (g *flights) next(key string, group *sync.WaitGroup, work func() (value.Map, error)) *flight {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.running[key]
	if f == nil {
		return g.start(key, group, work)
	}
	if f.follower == nil {
		f.follower = &flight{done: make(chan struct{})}
	}
	return f.follower
}

func (g *flights) start(key string, group *sync.WaitGroup, work func() (value.Map, error)) *flight {
	if g.running == nil {
		g.running = map[string]*flight{}
	}
	first := &flight{done: make(chan struct{})}
	g.running[key] = first
	group.Go(func() {
		for f := first; f != nil; f = g.land(key, f) {
			f.run(work)
		}
	})
	return first
}

// land releases those who wait for f, and returns the flight to run next.
func (g *flights) land(key string, f *flight) *flight {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(f.done)
	if g.running[key] = f.follower; f.follower == nil {
		delete(g.running, key)
	}
	return f.follower
}
