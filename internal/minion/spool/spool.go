// Package spool is a minion's memory of its jobs, and of the returns and events
// that its master has not yet acknowledged.
//
// All of it is held in memory, and mirrored in an append-only file that is written
// anew when most of it is out of date. What a crash does depends on what was synced:
//
//   - before [Spool.Begin] returns, the job has not started, and may be sent again;
//   - after that and until its return is synced, it is among [Spool.Interrupted];
//   - after that and until the acknowledgement is synced, the return is delivered
//     again under the same number, which the master ignores.
//
// An item is offered for delivery before it is synced, so a crash can forget a number
// that the master has seen. Numbers therefore leap at each start.
package spool

import (
	"cmp"
	"crypto/cipher"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/wire"
)

const (
	// MaxJobs is how many jobs may be running or waiting for their acknowledgement.
	MaxJobs = 20_000
	// Remembered is how many acknowledged jobs are still known, and so not run again.
	Remembered = 4096

	// Events are refused well before returns are, so that jobs can still end.
	eventBytes  = 64 << 20
	returnBytes = 256 << 20
	// A return this small is always taken, as every job needs one. MaxJobs bounds them.
	smallReturn = 4 << 10

	// A return that the master has stored within this time needs no fsync here.
	returnSync = time.Second
)

// ErrFull is wrapped by the error for what there is no room for.
var ErrFull = errors.New("the minion's spool is full, as the master is not taking its returns and events")

// Spool is safe for concurrent use. Only one process may open its file.
type Spool struct {
	path  string
	codec *pack.Codec
	ready chan struct{}

	// syncing is held through an fsync, so that those who wait for it share the next.
	// Take it before mu.
	syncing sync.Mutex
	synced  uint64 // how many records are durable

	mu      sync.Mutex
	file    *os.File
	size    int    // of the file
	written uint64 // how many records there have been
	broken  bool   // the file lacks something, and must be written anew
	closed  bool
	overdue *time.Timer // set while a return awaits its fsync

	id      string
	last    uint64 // the highest number given
	jobs    map[string]job
	done    []string // the ids of acknowledged jobs, oldest first
	pending []entry
	backlog int // the bytes of pending
}

type stage uint8

const (
	claimed stage = iota
	begun
	returned
	acknowledged
)

type job struct {
	fun   string
	stage stage
}

type entry struct {
	item wire.Item
	size int
}

// Open reads the spool at path, or starts one. Secrets in it are sealed with key.
// Damaged counts the bytes that could not be read, as a power cut may leave some.
func Open(path string, key cipher.AEAD) (s *Spool, damaged int, err error) {
	s = &Spool{path: path, codec: &pack.Codec{Seal: key}, ready: make(chan struct{}, 1), jobs: map[string]job{}}
	if damaged, err = s.read(); err == nil {
		s.leap()
		err = s.rewrite()
	}
	if err != nil {
		return nil, 0, fmt.Errorf("open the spool: %w", err)
	}
	return s, damaged, nil
}

// Close syncs the spool. Whatever is done to it afterwards is not kept.
func (s *Spool) Close() error {
	err := s.sync()
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return errors.Join(err, s.file.Close())
}

// Claim reports whether a job is new, and from then on lists it among [Spool.Jobs].
// It does not wait for the disk.
func (s *Spool) Claim(jid string) (isNew bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.jobs[jid]; known {
		return false, nil
	}
	if len(s.jobs)-len(s.done) >= MaxJobs {
		return false, fmt.Errorf("%d jobs are open: %w", MaxJobs, ErrFull)
	}
	s.jobs[jid] = job{}
	return true, nil
}

// Begin durably records that a claimed job starts. After an error it must not.
func (s *Spool) Begin(jid, fun string) error {
	s.mu.Lock()
	s.commit(record{Begun: jid, Fun: fun})
	s.mu.Unlock()
	return s.sync()
}

// Return queues a job's return. If the error wraps [ErrFull] or [ErrUnfit], it has
// not. After any other the return is delivered, unless the process ends first.
func (s *Spool) Return(jid string, r wire.Return) error {
	if err := s.add(wire.Item{JID: jid, Return: &r}); err != nil {
		return err
	}
	s.mu.Lock()
	if s.overdue == nil {
		s.overdue = time.AfterFunc(returnSync, s.syncUndelivered)
	}
	broken := s.broken
	s.mu.Unlock()
	if broken {
		return s.sync()
	}
	return nil
}

func (s *Spool) syncUndelivered() {
	s.mu.Lock()
	undelivered := len(s.pending) > 0
	s.overdue = nil
	s.mu.Unlock()
	if undelivered {
		_ = s.sync() // the next job's start tries again, and reports it
	}
}

// Event durably queues an event that a job sends, with errors as for [Spool.Return].
func (s *Spool) Event(jid string, e wire.Event) error {
	if err := s.add(wire.Item{JID: jid, Event: &e}); err != nil {
		return err
	}
	return s.sync()
}

func (s *Spool) add(item wire.Item) error {
	if err := Check(item); err != nil {
		return err
	}
	// Encoded outside the lock, which heartbeats need. The number goes beside it.
	payload := s.codec.Marshal(&record{Item: &item})
	if len(payload) > maxItem {
		return errTooLarge
	}
	if err := s.queue(item, payload); err != nil {
		return err
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
	return nil
}

func (s *Spool) queue(item wire.Item, payload []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch total := s.backlog + len(payload); {
	case item.Event != nil && total > eventBytes, total > returnBytes && len(payload) > smallReturn:
		return fmt.Errorf("%w (%d MiB are waiting)", ErrFull, s.backlog>>20)
	}
	item.Number = s.last + 1
	s.apply(record{Item: &item}, len(payload))
	s.append(item.Number, payload)
	return nil
}

// Ready receives after items have been queued, once for any number of them.
func (s *Spool) Ready() <-chan struct{} { return s.ready }

// Next returns the oldest items: as many as fit in size bytes, but one if there is any.
func (s *Spool) Next(size int) wire.Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := wire.Delivery{Spool: s.id}
	for _, e := range s.pending {
		if size -= e.size; size < 0 && len(d.Items) > 0 {
			break
		}
		d.Items = append(d.Items, e.item)
	}
	return d
}

// Acknowledge forgets the items up to a number. Its error is one of the file's, which
// costs no more than a repeated delivery.
func (s *Spool) Acknowledge(number uint64) error {
	s.mu.Lock()
	s.commit(record{Acknowledged: number})
	// Growing by half of itself between rewrites keeps their cost to that of the appends.
	if live := s.backlog + len(s.jobs)*jobBytes; s.size > 2*live+slack {
		s.broken = true
	}
	broken := s.broken
	s.mu.Unlock()
	if broken {
		return s.sync()
	}
	return nil
}

// Jobs lists those that are claimed, and whose return is not yet acknowledged.
func (s *Spool) Jobs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var open []string
	for jid, j := range s.jobs {
		if j.stage != acknowledged {
			open = append(open, jid)
		}
	}
	return open
}

// Interrupted lists the jobs that have begun and not returned, by id. In a spool that
// was just opened, they are those that the end of a process cut off.
func (s *Spool) Interrupted() []wire.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	var jobs []wire.Job
	for jid, j := range s.jobs {
		if j.stage == begun {
			jobs = append(jobs, wire.Job{JID: jid, Fun: j.fun})
		}
	}
	slices.SortFunc(jobs, func(a, b wire.Job) int { return cmp.Compare(a.JID, b.JID) })
	return jobs
}

// apply makes the change that a record of size bytes stands for, live and at a start.
func (s *Spool) apply(r record, size int) {
	switch {
	case r.Head != nil:
		s.id, s.last = r.Head.ID, r.Head.Last
		for _, jid := range r.Head.Done {
			s.retire(jid)
		}
	case r.Begun != "":
		s.jobs[r.Begun] = job{r.Fun, begun}
	case r.Item != nil:
		s.pending = append(s.pending, entry{*r.Item, size})
		s.last, s.backlog = max(s.last, r.Item.Number), s.backlog+size
		if r.Item.Return != nil {
			s.jobs[r.Item.JID] = job{stage: returned}
		}
	}
	for len(s.pending) > 0 && s.pending[0].item.Number <= r.Acknowledged {
		if item := s.pending[0].item; item.Return != nil {
			s.retire(item.JID)
		}
		s.backlog -= s.pending[0].size
		s.pending[0] = entry{} // lets the value go
		s.pending = s.pending[1:]
	}
}

func (s *Spool) retire(jid string) {
	s.jobs[jid] = job{stage: acknowledged}
	if s.done = append(s.done, jid); len(s.done) > Remembered {
		delete(s.jobs, s.done[0])
		s.done = s.done[1:]
	}
}
