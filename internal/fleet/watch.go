package fleet

import "time"

// secondLook is how long a deadline that has passed must stay so. What a minion
// has just sent is read in this time.
const secondLook = 250 * time.Millisecond

// pulse notices when the master itself is held up, as by a paused machine.
func (f *Fleet) pulse() {
	for tick := time.Tick(f.pace().Every); ; {
		select {
		case <-tick:
			f.mu.Lock()
			f.stir()
			f.mu.Unlock()
		case <-f.life.Done():
			return
		}
	}
}

// stir notes that the master runs. A gap too short to notice here leaves a minion
// a quarter of its grace. The caller holds mu.
func (f *Fleet) stir() {
	now := time.Now()
	if now.Sub(f.awake) > max(2*f.pace().Every, secondLook) {
		f.listenAnew()
	}
	f.awake = now
}

func (f *Fleet) listenAnew() { f.listening, f.breaks = time.Now(), f.breaks+1 }

// noteReturn has nobody's time begin until minions have stopped coming back, which a large fleet
// does for longer than the grace. Each counts once, so that none can hold the clock. The caller holds mu.
func (f *Fleet) noteReturn(m *minion) {
	if m.back != f.breaks && time.Since(f.listening) < min(f.Grace, 2*findTime) {
		f.listening = time.Now()
	}
	m.back = f.breaks
}

// after returns when a time allowed from since is up. It begins anew if the master
// has started or been held up meanwhile, which is no minion's fault. The caller holds mu.
func (f *Fleet) after(since time.Time, allowed time.Duration) time.Time {
	return latest(since, f.listening).Add(allowed)
}

// watch calls expired once a deadline has passed. The deadline may move later at no cost.
type watch struct {
	timer   *time.Timer
	stopped bool
}

// watch starts a watch. The caller holds mu, and so do deadline and expired when called.
func (f *Fleet) watch(deadline func() time.Time, expired func()) *watch {
	w := &watch{}
	w.timer = time.AfterFunc(max(time.Until(deadline()), 0)+secondLook, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.stir()
		switch left := time.Until(deadline()) + secondLook; {
		case w.stopped || f.life.Err() != nil:
		case left > 0:
			w.timer.Reset(left)
		default:
			expired()
		}
	})
	return w
}

// stop ends a watch, if there is one. The caller holds mu.
func (w *watch) stop() {
	if w != nil {
		w.stopped = true
		w.timer.Stop()
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
