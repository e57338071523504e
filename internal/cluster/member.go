// Package cluster lets several masters share one store. It has no consensus of its
// own: whatever must be agreed on is a record in JetStream, changed by compare-and-set.
//
// A master holds a partition on a lease, which it renews twice a second. Others take the
// partition once they have seen no renewal for longer than a lease lasts. So, as long as
// clocks run at about one pace, no two masters think at once that their lease is good.
// The log does not rely on that: it refuses the commits of a writer that has been replaced.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
)

const (
	bucketName = "NATRON-CLUSTER" // without the underscore of the buckets that are backed up
	tableKey   = "table"

	renewEvery = 500 * time.Millisecond
	// A lease is good for leaseTime from before its renewal was sent, and is taken expiry after that was seen.
	leaseTime, expiry = 2500 * time.Millisecond, 3 * time.Second
	// While NATS elects a leader, nobody can renew. A master that is still heard from keeps its partitions this long.
	giveUp = store.Election + 5*time.Second
)

// Config says who joins, and what is told of it.
type Config struct {
	Store store.Store
	// Name is the master's id.
	Name string
	// Size is the number of masters, where they are the store's servers too, and otherwise 0.
	Size int
	// CutOff is called every few seconds while this master is without a quorum, and Shaken when it
	// is back, or another has gone. They must not wait.
	CutOff, Shaken func()
	Logger         *slog.Logger
}

// Member is one master's place in a cluster. It is safe for concurrent use.
type Member struct {
	config Config
	boot   string
	codec  pack.Codec
	kv     jetstream.KeyValue
	// life ends at [Member.Close], which waits for tasks.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup
	subs  []*nats.Subscription
	// nudge calls for a turn at once.
	nudge chan struct{}

	mu         sync.Mutex
	partitions int
	handlers   map[string]Handler
	watchers   map[string][]func(context.Context) error
	table      table
	changed    chan struct{} // closed at the next turn that works
	beat       uint64
	renewed    time.Time // before the last renewal that worked was sent
	leases     map[int]*Lease
	barred     map[int]time.Time
	health
}

// New returns a member that answers other masters, and is not yet among them.
func New(ctx context.Context, config Config) (*Member, error) {
	m := newMember(ctx, config)
	js, err := config.Store.JetStream()
	if err == nil {
		m.kv, _, err = config.Store.Bucket(ctx, js, bucketName, 0)
	}
	if err == nil {
		err = m.subscribe()
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func newMember(ctx context.Context, config Config) *Member {
	m := &Member{
		config: config, boot: rand.Text(), nudge: make(chan struct{}, 1), changed: make(chan struct{}),
		handlers: map[string]Handler{}, watchers: map[string][]func(context.Context) error{},
		leases: map[int]*Lease{}, barred: map[int]time.Time{}, health: newHealth(),
	}
	m.life, m.end = context.WithCancel(context.WithoutCancel(ctx))
	m.handlers[changedMethod] = m.catchUpWith
	return m
}

// Join takes a seat, and reports whether no other master had one before. Call [Member.Run] next.
func (m *Member) Join(ctx context.Context, partitions int) (first bool, err error) {
	m.mu.Lock()
	m.partitions = partitions
	m.mu.Unlock()
	m.tasks.Go(m.pulse)
	// Those that live say so within this time.
	sleep.For(ctx, 2*pulseEvery)
	if err := m.takeSeat(ctx); err != nil {
		return false, fmt.Errorf("join the cluster: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Seats are in the order of their taking. Of masters that start together, one must be the first.
	others := slices.DeleteFunc(m.present(), func(s seat) bool { return m.table.seatOf(s.Boot) > m.table.seatOf(m.boot) })
	if slices.ContainsFunc(others, func(s seat) bool { return s.Name == m.config.Name }) {
		return false, fmt.Errorf("another master of the cluster has the id %q; give each its own", m.config.Name)
	}
	return len(others) == 0, ctx.Err()
}

// takeSeat returns once the master has caught up, and has a good lease.
func (m *Member) takeSeat(ctx context.Context) error {
	err := m.recover(ctx)
	for err == nil && m.Trouble() != nil {
		if err = m.sit(ctx); err == nil {
			err = m.recoverSeated(ctx)
		}
	}
	return err
}

// sit takes one turn, for no partition. A turn that the others outrun says nothing of the store, so the next is given no less time.
func (m *Member) sit(ctx context.Context) error {
	return store.Do(ctx, m.config.Store, func(context.Context) error {
		try, cancel := context.WithTimeout(ctx, leaseTime)
		defer cancel()
		return m.takeTurn(try, true)
	})
}

// recoverSeated renews the lease meanwhile, as catching up with a busy cluster can take longer than that lasts.
func (m *Member) recoverSeated(ctx context.Context) error {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	renewing.Go(func() {
		for sleep.For(ctx, renewEvery) {
			_ = m.sit(ctx) // the lease then lapses, and the caller sits down again
		}
	})
	return m.recover(ctx)
}

// Run calls hold for each partition that falls to this master. When ctx ends it renews
// the leases until all have returned, and then gives up its seat.
func (m *Member) Run(ctx context.Context, hold func(context.Context, *Lease) error) {
	var holders sync.WaitGroup
	defer holders.Wait()
	for stopping, worked := ctx.Done(), time.Now(); ctx.Err() == nil || m.holding(); {
		pause := renewEvery
		try, cancel := context.WithTimeout(m.life, store.Patience(time.Since(worked)-renewEvery))
		err := m.takeTurn(try, ctx.Err() != nil)
		if cancel(); err != nil {
			m.config.Logger.Debug("cannot renew the leases", "error", err)
			pause = renewEvery / 10
		} else if worked = time.Now(); ctx.Err() == nil {
			for _, lease := range m.balance() {
				holders.Go(func() { m.release(lease, hold(ctx, lease)) })
			}
		}
		select {
		case <-time.After(pause):
		case <-m.nudge:
		case <-stopping:
			stopping = nil
		}
	}
}

// Close gives up the seat, if the store still answers.
func (m *Member) Close() {
	if m.Trouble() == nil {
		ctx, cancel := context.WithTimeout(m.life, store.Try)
		defer cancel()
		_ = store.Do(ctx, m.config.Store, m.leave) // or else the others find it dead
	}
	for _, sub := range m.subs {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
	m.mu.Lock()
	m.end()
	m.mu.Unlock()
	m.tasks.Wait()
}

func (m *Member) leave(ctx context.Context) error {
	before, revision, err := m.read(ctx)
	if err != nil {
		return err
	}
	return m.write(ctx, before, before.next(turn{seat: seat{Boot: m.boot}, partitions: len(before.Holders), dead: map[string]bool{m.boot: true}}), revision)
}

// takeTurn renews this master's leases, frees those that have run out, and takes its share of what is free.
func (m *Member) takeTurn(ctx context.Context, idle bool) error {
	began := time.Now()
	before, revision, err := m.read(ctx)
	if err != nil {
		return err
	}
	turn := m.prepare(before, idle)
	after := before.next(turn)
	if err := m.write(ctx, before, after, revision); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for p := range turn.done {
		delete(m.leases, p)
	}
	m.noteLosses(m.table, after)
	m.table, m.renewed = after, began
	close(m.changed)
	m.changed = make(chan struct{})
	return nil
}

func (m *Member) prepare(t table, idle bool) turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.beat++
	turn := turn{seat{m.config.Name, m.boot, m.beat, idle}, m.partitions, m.findDead(t), map[int]bool{}, map[int]bool{}}
	for p, lease := range m.leases {
		if t.holder(p) != m.boot {
			lease.lose(errTaken)
		}
		if turn.barred[p] = true; lease.released {
			turn.done[p] = true
		}
	}
	for p, until := range m.barred {
		turn.barred[p] = turn.barred[p] || time.Now().Before(until)
	}
	return turn
}

func (m *Member) read(ctx context.Context) (t table, revision uint64, err error) {
	entry, err := m.kv.Get(ctx, tableKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return table{}, 0, nil
	}
	if err != nil {
		return table{}, 0, err
	}
	err = m.codec.Unmarshal(entry.Value(), &t)
	return t, entry.Revision(), err
}

// errOutrun counts as a timeout, so that the turn is taken again.
var errOutrun = fmt.Errorf("another master has written the table meanwhile: %w", nats.ErrTimeout)

func (m *Member) write(ctx context.Context, before, after table, revision uint64) error {
	_, err := m.kv.Update(ctx, tableKey, m.codec.Marshal(&after), revision)
	if store.Stale(err) {
		return errOutrun
	}
	if err == nil && (!slices.Equal(before.Holders, after.Holders) || len(before.Seats) != len(after.Seats)) {
		_ = m.config.Store.Conn.Publish(movedSubject, []byte(m.boot)) // or else they see it at their next turn
	}
	return err
}

func (m *Member) prod() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

// Seat is a master as the table has it.
type Seat struct {
	Name, Boot string
	Partitions []int
}

// Seats returns the masters as this one last saw them, by name.
func (m *Member) Seats() (seats []Seat) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.table.Seats {
		seats = append(seats, Seat{s.Name, s.Boot, m.table.held(s.Boot)})
	}
	slices.SortStableFunc(seats, func(a, b Seat) int { return cmp.Compare(a.Name, b.Name) })
	return seats
}

// Boot returns that of this master's own seat.
func (m *Member) Boot() string { return m.boot }
