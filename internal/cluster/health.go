package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/store"
)

const (
	// Masters say that they live over core NATS, which needs no leader.
	pulseEvery = 250 * time.Millisecond
	// Each catches up with what the others have changed this often, whether or not it has been told to.
	catchUpEvery = 10 * time.Second
)

var errCutOff = fmt.Errorf("%w, or this master is cut off from it", store.ErrNoQuorum)

// health is what a master knows of who lives. It is guarded by the member's mu.
type health struct {
	// well is unset until the master has caught up: at its start, and after it was cut off or paused.
	well, cutOff bool
	told         time.Time // when CutOff was last called
	// The master was last seen running at awake, and has not been held up since listening.
	awake, listening time.Time
	heard            map[string]time.Time // by boot
	beats            map[string]sighting
}

// sighting is when a seat's beat was first seen to be what it is.
type sighting struct {
	beat uint64
	at   time.Time
}

func newHealth() health {
	return health{awake: time.Now(), listening: time.Now(), heard: map[string]time.Time{}, beats: map[string]sighting{}}
}

// Trouble returns why this master must refuse work, or nil. The error wraps [store.ErrNoQuorum].
func (m *Member) Trouble() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stir(); !m.well {
		return errCutOff
	}
	return nil
}

// stir notices when the master itself has been held up, which is nobody else's silence. The caller holds mu.
func (m *Member) stir() {
	now := time.Now()
	if now.Sub(m.awake) > expiry {
		m.listening, m.well = now, false
	}
	m.awake = now
}

// since returns how long ago something was, counting only time in which the master has been listening.
func (m *Member) since(t time.Time) time.Duration { return min(time.Since(t), time.Since(m.listening)) }

// present returns the other masters that have just been heard from. The caller holds mu.
func (m *Member) present() []seat {
	return slices.DeleteFunc(slices.Clone(m.table.Seats), func(s seat) bool { return s.Boot == m.boot || time.Since(m.heard[s.Boot]) > 4*pulseEvery })
}

// findDead returns the boots whose leases have run out. The caller holds mu.
func (m *Member) findDead(t table) map[string]bool {
	m.stir()
	dead, beats := map[string]bool{}, map[string]sighting{}
	for _, s := range t.Seats {
		last, known := m.beats[s.Boot]
		if !known || last.beat != s.Beat {
			last = sighting{s.Beat, time.Now()}
		}
		unrenewed := m.since(last.at)
		beats[s.Boot], dead[s.Boot] = last, s.Boot != m.boot && (unrenewed > expiry && m.since(m.heard[s.Boot]) > expiry || unrenewed > giveUp)
	}
	m.beats = beats
	return dead
}

// noteLosses tells of the masters that have gone from the table. The caller holds mu.
func (m *Member) noteLosses(before, after table) {
	for _, s := range before.Seats {
		switch {
		case after.seatOf(s.Boot) >= 0:
			continue
		case time.Since(m.heard[s.Boot]) < expiry:
			m.config.Logger.Info("a master has left the cluster", "master", s.Name)
		default:
			m.config.Logger.Warn("a master has stopped answering, and its partitions are taken over", "master", s.Name)
		}
		m.config.Shaken()
	}
}

// pulse says that this master lives, and looks at whether it is still part of the cluster.
func (m *Member) pulse() {
	lost := make(chan struct{}, 1)
	m.tasks.Go(func() { m.keepUp(lost) })
	for tick := time.Tick(pulseEvery); ; {
		_ = m.config.Store.Conn.Publish(aliveSubject, []byte(m.boot)) // the others find it silent
		if m.examine() {
			select {
			case lost <- struct{}{}:
			default:
			}
		}
		select {
		case <-tick:
		case <-m.life.Done():
			return
		}
	}
}

// examine reports whether the master has its lease back, and is yet to catch up.
func (m *Member) examine() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stir()
	maps.DeleteFunc(m.heard, func(_ string, at time.Time) bool { return time.Since(at) > giveUp })
	if !m.lapsed() {
		return !m.well
	}
	if !m.cutOff && !m.renewed.IsZero() && (m.since(m.renewed) > giveUp || m.inMinority()) {
		m.well, m.cutOff = false, true
		m.config.Logger.Error("this master refuses work until that changes", "cause", errCutOff)
		for _, l := range m.leases {
			l.lose(errCutOff)
		}
	}
	if m.cutOff && time.Since(m.told) > expiry {
		m.told = time.Now()
		m.config.CutOff()
	}
	return false
}

// inMinority reports whether those whom the master no longer hears could go on without it. The caller holds mu.
func (m *Member) inMinority() bool {
	if m.since(time.Time{}) < leaseTime {
		return false
	}
	reached := 1
	for _, at := range m.heard {
		if time.Since(at) < leaseTime {
			reached++
		}
	}
	return 2*reached <= m.config.Size || m.config.Size == 0 && 2*reached < len(m.table.Seats)
}

func (m *Member) keepUp(lost <-chan struct{}) {
	for tick := time.Tick(catchUpEvery); ; {
		select {
		case <-tick:
		case <-lost:
		case <-m.life.Done():
			return
		}
		if err := m.recover(m.life); err != nil && m.life.Err() == nil {
			m.config.Logger.Error("cannot catch up with the other masters", "error", err)
		}
	}
}

// recover catches up with every topic, and then counts the master as well, unless it has been held up meanwhile.
func (m *Member) recover(ctx context.Context) error {
	m.mu.Lock()
	began, topics := time.Now(), slices.Collect(maps.Keys(m.watchers))
	m.mu.Unlock()
	for _, topic := range topics {
		if _, err := m.catchUpWith(ctx, []byte(topic)); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stir(); m.well || m.listening.After(began) || m.lapsed() {
		return nil
	}
	if m.cutOff {
		m.config.Logger.Warn("this master is part of the cluster again")
	}
	m.well, m.cutOff = true, false
	m.config.Shaken()
	m.prod()
	return nil
}
