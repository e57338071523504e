// Package keys decides which minions may connect, and has the wheel functions with
// which an operator changes that.
//
// A change is stored first, and then takes effect. Revocation and the event follow,
// so a crash can lose the event but never undo a change that was announced.
package keys

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/value"
)

const bucketName = "NATRON_KEYS"

// Options configure a [Store]. The functions are optional, and may read the store.
type Options struct {
	// AutoAccept accepts the first key that is offered for an id.
	AutoAccept bool
	// Emit sends salt/auth, and salt/key where no run can send it.
	Emit func(ctx context.Context, tag string, data value.Map) error
	// Revoked is called once an accepted key has been deleted, rejected or replaced, by any master.
	Revoked func(id string)
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Store holds the minions' keys. It is safe for concurrent use.
type Store struct {
	options Options
	mirror  *bucket.Mirror[record]
	now     func() time.Time

	// offering keeps new keys in line, so that their number is held to its limit.
	offering sync.Mutex

	// mu is never held over a write, so known minions connect while the disk is busy.
	mu       sync.RWMutex
	entries  map[string]*entry
	counts   [stateCount]int
	accepted []string  // sorted; nil once it is out of date
	warned   time.Time // when the log last said that a list is full
}

type entry struct {
	record
	// announced is when salt/auth last told of a key in each state.
	announced [stateCount]time.Time
}

// Open reads the keys.
func Open(ctx context.Context, in store.Store, o Options) (_ *Store, err error) {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	s := &Store{options: o, now: time.Now, entries: map[string]*entry{}}
	if s.mirror, err = bucket.Follow(ctx, in, bucketName, "keys", nil, s.take); err != nil {
		return nil, err
	}
	return s, nil
}

// IsAccepted reports whether the id has an accepted key.
func (s *Store) IsAccepted(id string) bool { return s.get(id).Accepted != "" }

// Accepted returns the ids that have an accepted key, sorted. Callers share the
// slice, and must not change it.
func (s *Store) Accepted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.accepted == nil {
		s.accepted = make([]string, 0, s.counts[accepted])
		for id, e := range s.entries {
			if e.Accepted != "" {
				s.accepted = append(s.accepted, id)
			}
		}
		slices.Sort(s.accepted)
	}
	return s.accepted
}

// ids returns every id that has a key, in no order.
func (s *Store) ids() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.entries))
}

func (s *Store) get(id string) record {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e := s.entries[id]; e != nil {
		return e.record
	}
	return record{}
}

// update replaces an id's record with what change makes of it.
func (s *Store) update(ctx context.Context, id string, change func(record) (record, error)) (before, after record, err error) {
	err = s.mirror.Update(ctx, id, func() (*record, bool, error) {
		before = s.get(id)
		if after, err = change(before); after == (record{}) {
			return nil, after != before, err
		}
		return &after, after != before, err
	})
	if err != nil {
		return before, before, err
	}
	return before, after, nil
}

func (s *Store) take(id string, r *record) {
	before, after := s.get(id), *cmp.Or(r, &record{})
	s.remember(id, after)
	if before.Accepted != "" && after.Accepted != before.Accepted && s.options.Revoked != nil {
		s.options.Revoked(id)
	}
}

func (s *Store) remember(id string, r record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := cmp.Or(s.entries[id], &entry{})
	for _, st := range allStates() {
		was, is := e.key(st), r.key(st)
		if was == is {
			continue
		}
		e.announced[st] = time.Time{}
		if was != "" {
			s.counts[st]--
		}
		if is != "" {
			s.counts[st]++
		}
	}
	if e.Accepted != r.Accepted {
		s.accepted = nil
	}
	e.record, s.entries[id] = r, e
	if r == (record{}) {
		delete(s.entries, id)
	}
}

// emit only logs a failure, as what the event tells of has happened.
func (s *Store) emit(ctx context.Context, tag string, data value.Map) {
	if s.options.Emit == nil {
		return
	}
	if err := s.options.Emit(ctx, tag, data); err != nil {
		s.options.Logger.Warn("an event about a key was not sent", "tag", tag, "data", data, "error", err)
	}
}

func event(act, id string, result bool) value.Map {
	return value.NewMap(value.F("result", value.Bool(result)), value.F("act", value.Str(act)), value.F("id", outside(id)))
}

// outside marks text that a minion chose.
func outside(text string) value.String { return value.MarkedStr(text, value.Outside) }
