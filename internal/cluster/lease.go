package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// A holder that is asked to hand over has done so within this time, or has declined.
	yieldTime = 3 * time.Second
	// A partition that has failed here is left to the others for this long.
	barTime = time.Second
)

var errTaken = errors.New("another master has taken the partition")

// Lease is this master's hold on one partition. It is safe for concurrent use.
type Lease struct {
	Partition int

	member *Member
	life   context.Context
	lose   context.CancelCauseFunc
	wanted chan struct{}
	// These are guarded by the member's mu.
	asked    time.Time
	released bool
}

// Life ends once the lease is lost for good. Whatever is still under way must then stop at once.
func (l *Lease) Life() context.Context { return l.life }

// Wanted receives when the holder should return, so that a master with fewer partitions gets this one. It may decline.
func (l *Lease) Wanted() <-chan struct{} { return l.wanted }

// Good reports whether no other master can have the partition now.
func (l *Lease) Good() bool {
	good, _ := l.check()
	return good
}

func (l *Lease) check() (good bool, renewed <-chan struct{}) {
	m := l.member
	m.mu.Lock()
	defer m.mu.Unlock()
	return l.life.Err() == nil && !m.lapsed(), m.changed
}

// Await returns nil once the lease is good. One that has lapsed may yet be renewed.
func (l *Lease) Await(ctx context.Context) error {
	for {
		good, renewed := l.check()
		if good {
			return nil
		}
		select {
		case <-renewed:
		case <-l.life.Done():
			return context.Cause(l.life)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// lapsed asks the wall clock too, as the other stands still while a machine is suspended. The caller holds mu.
func (m *Member) lapsed() bool {
	now := time.Now()
	return max(now.Sub(m.renewed), now.Round(0).Sub(m.renewed.Round(0))) >= leaseTime
}

// Holds reports whether this master works on a partition. Its lease may have lapsed.
func (m *Member) Holds(partition int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stir()
	l := m.leases[partition]
	return m.well && l != nil && l.life.Err() == nil
}

// Leased is [Lease.Good] for a partition.
func (m *Member) Leased(partition int) bool {
	m.mu.Lock()
	l := m.leases[partition]
	m.mu.Unlock()
	return l != nil && l.Good()
}

func (m *Member) holding() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.leases {
		if !l.released {
			return true
		}
	}
	return false
}

// balance returns leases for the partitions that the table has just given this master,
// and asks for those that it has too many.
func (m *Member) balance() (begun []*Lease) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var willing []*Lease
	surplus := m.table.surplus(m.boot)
	for _, p := range m.table.held(m.boot) {
		switch l := m.leases[p]; {
		case l == nil && m.well:
			l = &Lease{Partition: p, member: m, wanted: make(chan struct{}, 1)}
			l.life, l.lose = context.WithCancelCause(m.life)
			m.leases[p], begun = l, append(begun, l)
		case l == nil:
		case l.released || time.Since(l.asked) < yieldTime:
			surplus--
		default:
			willing = append(willing, l)
		}
	}
	// Those that have declined come last.
	slices.SortStableFunc(willing, func(a, b *Lease) int { return cmp.Or(a.asked.Compare(b.asked), b.Partition-a.Partition) })
	for _, l := range willing[:max(0, min(surplus, len(willing)))] {
		l.asked = time.Now()
		select {
		case l.wanted <- struct{}{}:
		default:
		}
	}
	return begun
}

func (m *Member) release(l *Lease, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch cause := context.Cause(l.life); {
	case cause != nil:
		m.config.Logger.Warn("this master has lost a partition", "partition", l.Partition, "cause", cause)
	case err != nil:
		m.config.Logger.Error("this master gives up a partition", "partition", l.Partition, "error", err)
		m.barred[l.Partition] = time.Now().Add(barTime)
	default:
		m.config.Logger.Info("this master has handed over a partition", "partition", l.Partition)
	}
	l.lose(context.Canceled)
	l.released = true
	m.prod()
}
