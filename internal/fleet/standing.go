package fleet

import "time"

// Standing is how a minion stands with this master.
type Standing struct {
	Up bool
	// Heard is zero if the minion has been silent since the master started.
	Heard time.Time
}

// Standing returns how a minion stands.
func (f *Fleet) Standing(id string) Standing {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.minions[id]
	if m == nil {
		return Standing{}
	}
	return Standing{Up: m.silence != nil, Heard: m.heard}
}

// Kept counts the minions that are up, and whose calls this master answers.
func (f *Fleet) Kept() (n int) {
	for _, id := range f.Keys.Accepted() {
		if f.Standing(id).Up && f.Cluster.Keeps(id) {
			n++
		}
	}
	return n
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
