package bucket

import (
	"bytes"
	"context"
	"crypto/cipher"
	"errors"
	"hash/maphash"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/store"
)

// stripes is how many records can be changed at once. In a shared store they then share its fsyncs.
const stripes = 64

// Mirror keeps an owner's memory in step with a bucket, which other masters may change too.
// It is safe for concurrent use.
type Mirror[T any] struct {
	bucket *Bucket[T]
	take   func(id string, record *T)
	seed   maphash.Seed
	// A stripe is held from reading one of its records until the successor is in memory.
	stripes [stripes]struct {
		sync.Mutex
		revisions map[string]uint64 // of the records that exist
	}

	catching sync.Mutex
	seen     uint64    // the last revision that has been read in turn
	caughtUp time.Time // when there was last none to read
}

// Follow gives take every record, and from then on each change, whoever makes it. A deleted
// record is nil. No two calls for one id overlap, and take must not call [Mirror.Update].
func Follow[T any](ctx context.Context, s store.Store, name, kind string, seal cipher.AEAD, take func(id string, record *T)) (*Mirror[T], error) {
	b, err := Open[T](ctx, s, name, kind, seal)
	if err != nil {
		return nil, err
	}
	m := &Mirror[T]{bucket: b, take: take, seed: maphash.MakeSeed(), caughtUp: time.Now()}
	for i := range m.stripes {
		m.stripes[i].revisions = map[string]uint64{}
	}
	err = b.load(ctx, func(id string, revision uint64, record T) {
		m.seen = revision
		m.apply(m.stripes[m.stripe(id)].revisions, id, revision, &record)
	})
	if err == nil && s.Peers != nil {
		s.Peers.Watch(m.topic(), m.catchUp)
		return m, m.catchUp(ctx)
	}
	return m, b.unreadable(err)
}

func (m *Mirror[T]) topic() string { return m.bucket.subject(m.bucket.kind) }

func (m *Mirror[T]) stripe(id string) uint64 { return maphash.String(m.seed, id) % stripes }

func (m *Mirror[T]) lock(id string) (revisions map[string]uint64, unlock func()) {
	s := &m.stripes[m.stripe(id)]
	s.Lock()
	return s.revisions, s.Unlock
}

// apply tells the owner of a record. The caller holds its stripe.
func (m *Mirror[T]) apply(revisions map[string]uint64, id string, revision uint64, record *T) {
	if revisions[id] = revision; record == nil {
		delete(revisions, id)
	}
	m.take(id, record)
}

// Update stores what change returns, if it says to, and deletes the record for nil. Change goes by the
// owner's memory, and is called again if that was out of date. All masters have the result by the return.
func (m *Mirror[T]) Update(ctx context.Context, id string, change func() (next *T, write bool, err error)) error {
	written, err := m.update(ctx, id, change)
	if written {
		m.bucket.store.Changed(ctx, m.topic())
	}
	return err
}

func (m *Mirror[T]) update(ctx context.Context, id string, change func() (*T, bool, error)) (written bool, err error) {
	revisions, unlock := m.lock(id)
	defer unlock()
	for expected := revisions[id]; ; {
		next, write, err := change()
		if err != nil || !write {
			return false, err
		}
		var options []jetstream.PublishOpt
		if m.bucket.store.Shared() {
			options = append(options, jetstream.WithExpectLastSequencePerSubject(expected))
		}
		msg := m.bucket.message(id, next)
		revision, err := m.bucket.write(ctx, id, msg, options...)
		if err == nil {
			m.apply(revisions, id, revision, next)
		}
		if !store.Stale(err) {
			return err == nil, err
		}
		last, err := m.refresh(ctx, revisions, id)
		// A try whose answer was lost is refused in just the same way.
		if err != nil || bytes.Equal(last.Data, msg.Data) {
			return err == nil, err
		}
		expected = last.Sequence
	}
}

// refresh reads a record anew. The caller holds its stripe.
func (m *Mirror[T]) refresh(ctx context.Context, revisions map[string]uint64, id string) (*jetstream.RawStreamMsg, error) {
	b := m.bucket
	msg, err := store.Ask(ctx, b.store, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return b.stream.GetLastMsgForSubject(ctx, b.subject(b.key(id)))
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		msg, err = &jetstream.RawStreamMsg{}, nil
	}
	if err != nil {
		return nil, b.unreadable(err)
	}
	if len(msg.Data) == 0 {
		m.apply(revisions, id, msg.Sequence, nil)
		return msg, nil
	}
	_, record, err := b.decode(b.key(id), msg.Data)
	if err == nil && msg.Sequence > revisions[id] {
		m.apply(revisions, id, msg.Sequence, &record)
	}
	return msg, b.unreadable(err)
}

// catchUp reads what has been written since it last did.
func (m *Mirror[T]) catchUp(ctx context.Context) error {
	asked := time.Now()
	m.catching.Lock()
	defer m.catching.Unlock()
	for m.caughtUp.Before(asked) {
		began, b := time.Now(), m.bucket
		msg, err := store.Ask(ctx, b.store, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			return b.stream.GetMsg(ctx, m.seen+1, jetstream.WithGetMsgSubject(b.subject(b.kind+".*")))
		})
		switch {
		case err == nil:
			err = m.read(ctx, msg)
		case !errors.Is(err, jetstream.ErrMsgNotFound):
			err = b.unreadable(err)
		default:
			if err = m.findDeleted(ctx); err == nil {
				m.caughtUp = began
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror[T]) read(ctx context.Context, msg *jetstream.RawStreamMsg) error {
	id, record, err := m.bucket.decode(strings.TrimPrefix(msg.Subject, m.bucket.subject("")), msg.Data)
	if err != nil {
		return m.bucket.unreadable(err)
	}
	revisions, unlock := m.lock(id)
	defer unlock()
	switch known, exists := revisions[id]; {
	case known >= msg.Sequence:
	case len(msg.Data) == 0:
		m.apply(revisions, id, msg.Sequence, nil)
	case exists:
		m.apply(revisions, id, msg.Sequence, &record)
	default:
		// This master may have deleted it since it was read.
		if _, err := m.refresh(ctx, revisions, id); err != nil {
			return err
		}
	}
	m.seen = msg.Sequence
	return nil
}

// findDeleted looks at every record, if the trace of a deleted one can have come and gone unseen.
func (m *Mirror[T]) findDeleted(ctx context.Context) (err error) {
	if time.Since(m.caughtUp.Round(0)) < MarkerLife/2 {
		return nil
	}
	for i := 0; i < stripes && err == nil; i++ {
		s := &m.stripes[i]
		s.Lock()
		for id := range s.revisions {
			if _, err = m.refresh(ctx, s.revisions, id); err != nil {
				break
			}
		}
		s.Unlock()
	}
	return err
}
