package driver

import "sync"

// crew runs any number of jobs at once, on as few goroutines as will do. While jobs wait,
// one more goroutine is always on its way, so a slow job holds up no other. Quick ones
// mostly follow each other on a stack that has grown already, and is in the cache.
type crew struct {
	sync.WaitGroup
	mu     sync.Mutex
	queue  []func()
	coming bool
}

// run starts a job, and does not wait.
func (c *crew) run(job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, job)
	c.summon()
}

// summon's caller holds mu.
func (c *crew) summon() {
	if c.coming || len(c.queue) == 0 {
		return
	}
	c.coming = true
	c.Go(func() {
		for job := c.next(true); job != nil; job = c.next(false) {
			job()
		}
	})
}

func (c *crew) next(arriving bool) (job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.coming = c.coming && !arriving; len(c.queue) > 0 {
		job, c.queue[0], c.queue = c.queue[0], nil, c.queue[1:]
	}
	c.summon()
	return job
}
