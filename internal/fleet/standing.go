package fleet

import (
	"maps"
	"slices"
	"time"
)

// Standing is how a minion stands with this master.
type Standing struct {
	Up bool
	// Heard is zero if the minion has been silent since the master started.
	Heard time.Time
	// Jobs are those that it has not answered, the oldest first.
	Jobs []string
}

// Standing returns how a minion stands.
func (f *Fleet) Standing(id string) Standing {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.minions[id]
	if m == nil {
		return Standing{}
	}
	s := Standing{Up: m.silence != nil, Heard: m.heard}
	if len(m.jobs) > 0 {
		s.Jobs = slices.Sorted(maps.Keys(m.jobs))
	}
	return s
}

// Headcount counts the accepted minions that are up and down, and the keys that wait.
func (f *Fleet) Headcount() (up, down, pending int) {
	for _, id := range f.Keys.Accepted() {
		if f.Standing(id).Up {
			up++
		} else {
			down++
		}
	}
	return up, down, len(f.Keys.Pending())
}
