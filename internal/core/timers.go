package core

import (
	"container/heap"
	"time"
)

// timers is a heap of waits, the soonest first.
type timers []*wait

func (t *timers) set(w *wait, deadline time.Time) {
	t.clear(w)
	w.deadline = deadline
	heap.Push(t, w)
}

func (t *timers) clear(w *wait) {
	if w.place >= 0 {
		heap.Remove(t, w.place)
	}
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].deadline.Before(t[j].deadline) }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].place, t[j].place = i, j
}

func (t *timers) Push(x any) {
	w := x.(*wait)
	w.place = len(*t)
	*t = append(*t, w)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	w := (*t)[last]
	w.place, (*t)[last], *t = -1, nil, (*t)[:last]
	return w
}
