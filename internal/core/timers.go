package core

import (
	"container/heap"
	"time"
)

// timer is embedded by whatever has a deadline.
type timer struct {
	deadline time.Time
	place    int // in the heap, from 1
}

func (t *timer) state() *timer { return t }
func (t *timer) armed() bool   { return t.place > 0 }

type timed interface {
	state() *timer
	// ring is called once the deadline has come. The timer is then no longer armed.
	ring(*decision)
}

// Deadline returns when the next [Tick] is due, and whether one is.
func (p *Partition) Deadline() (time.Time, bool) {
	if len(p.timers) == 0 {
		return time.Time{}, false
	}
	return p.timers[0].state().deadline, true
}

func (Tick) decide(d *decision) {
	for len(d.timers) > 0 && !d.timers[0].state().deadline.After(d.now) {
		heap.Pop(&d.timers).(timed).ring(d)
	}
}

// timers is a heap, the soonest first.
type timers []timed

func (t *timers) set(x timed, deadline time.Time) {
	t.clear(x)
	x.state().deadline = deadline
	heap.Push(t, x)
}

func (t *timers) clear(x timed) {
	if x.state().armed() {
		heap.Remove(t, x.state().place-1)
	}
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].state().deadline.Before(t[j].state().deadline) }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].state().place, t[j].state().place = i+1, j+1
}

func (t *timers) Push(x any) {
	*t = append(*t, x.(timed))
	x.(timed).state().place = len(*t)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	x := (*t)[last]
	x.state().place, (*t)[last], *t = 0, nil, (*t)[:last]
	return x
}
