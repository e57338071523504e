package minion

import (
	"errors"
	"path/filepath"
	"sync"

	"github.com/natron/natron/internal/lockfile"
)

// stateRuns counts those of this process, for the beacons that give way to them.
type stateRuns struct {
	mu    sync.Mutex
	count int
	ended chan struct{} // nil until it is asked for
}

func (s *stateRuns) begin() (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.count--; s.ended != nil {
			close(s.ended)
			s.ended = nil
		}
	}
}

func (h *host) stateLock() string { return filepath.Join(h.settings.DataDir(), "state.lock") }

// stateRun reports whether a state run is under way in any natron on this host. Ended
// is closed when one in this process next ends.
func (h *host) stateRun() (running bool, ended <-chan struct{}) {
	s := &h.stateRuns
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended == nil {
		s.ended = make(chan struct{})
	}
	if s.count > 0 {
		return true, s.ended
	}
	unlock, err := lockfile.Lock(h.stateLock())
	if err == nil {
		_ = unlock() // nothing was written to it
	}
	return errors.Is(err, lockfile.ErrHeld), s.ended
}
