package fleet

import "time"

// secondLook is how long a deadline that has passed must stay so. If the master
// itself was held up, what minions sent meanwhile is read in this time.
const secondLook = 250 * time.Millisecond

// watch calls expired once a deadline has passed. The deadline may move later at no cost.
type watch struct {
	timer   *time.Timer
	due     time.Time
	stopped bool
}

// watch starts a watch. The caller holds mu, and so do deadline and expired when called.
func (f *Fleet) watch(deadline func() time.Time, expired func()) *watch {
	w := &watch{due: later(deadline(), time.Now()).Add(secondLook)}
	w.timer = time.AfterFunc(time.Until(w.due), func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		switch now, next := time.Now(), deadline().Add(secondLook); {
		case w.stopped || f.life.Err() != nil:
			return
		case now.Sub(w.due) > time.Second:
			// The master was paused, and only time in which it listens counts.
			w.due = later(next, now.Add(f.Grace))
		case next.After(now):
			w.due = next
		default:
			expired()
			return
		}
		w.timer.Reset(time.Until(w.due))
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

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
