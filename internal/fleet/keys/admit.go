package keys

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/natron/natron/internal/pki"
)

const (
	// maxWaiting caps the pending keys, and the denied ones: anyone can offer a key.
	maxWaiting = 1000
	// quiet is the time in which salt/auth does not say the same of an id again.
	quiet = time.Minute
)

var errFull = fmt.Errorf("the limit is %d keys; accept, reject or delete some", maxWaiting)

// Admit reports whether a connection that has proved to hold key may speak as id.
// It stores a key that is new, and sends salt/auth.
func (s *Store) Admit(ctx context.Context, id, key, addr string) bool {
	if key == "" {
		return false
	}
	st, err := s.offer(ctx, id, key)
	switch {
	case errors.Is(err, errFull):
		if s.warningDue() {
			s.options.Logger.Warn("new keys are refused without being listed", "minion", id, "addr", addr, "error", err)
		}
		return false
	case err != nil:
		s.options.Logger.Error("a minion is refused, as its key was not stored", "minion", id, "addr", addr, "error", err)
		return false
	}
	if s.announcementDue(id, st) {
		s.announce(ctx, id, key, addr, st)
	}
	// The key may have been revoked while the event was sent.
	return s.get(id).Accepted == key
}

// offer returns where a key stands, having stored it if it is new.
func (s *Store) offer(ctx context.Context, id, key string) (st state, err error) {
	change := func(before record) (after record, err error) {
		after, st = before.offered(key, s.options.AutoAccept)
		if st != accepted && before.key(st) == "" && s.count(st) >= maxWaiting {
			return before, fmt.Errorf("%s is full: %w", st, errFull)
		}
		return after, nil
	}
	// Nearly every connection changes nothing, and need not wait for a write.
	before := s.get(id)
	if after, err := change(before); err != nil || after == before {
		return st, err
	}
	if st != accepted {
		s.offering.Lock()
		defer s.offering.Unlock()
	}
	_, _, err = s.update(ctx, id, change)
	return st, err
}

func (s *Store) count(st state) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.counts[st]
}

func (s *Store) announce(ctx context.Context, id, key, addr string, st state) {
	level, message := slog.LevelDebug, "a minion's key is admitted"
	switch st {
	case pending:
		level, message = slog.LevelInfo, "a minion's key waits to be accepted"
	case rejected:
		level, message = slog.LevelInfo, "a minion with a rejected key is refused"
	case denied:
		level, message = slog.LevelWarn, "a key is denied, as its id has another; delete that one if the machine was replaced"
	}
	s.options.Logger.Log(ctx, level, message, "minion", id, "addr", addr, "fingerprint", fingerprint(key))
	s.emit(ctx, "salt/auth", event(st.act(), id, st == accepted || st == pending).With("pub", outside(key)))
}

func (s *Store) announcementDue(id string, st state) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[id]
	return e != nil && due(&e.announced[st], s.now())
}

func (s *Store) warningDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return due(&s.warned, s.now())
}

// due reports whether the quiet time since last has passed, and if so starts another.
func due(last *time.Time, now time.Time) bool {
	if now.Sub(*last) < quiet {
		return false
	}
	*last = now
	return true
}

func fingerprint(key string) string { return pki.Fingerprint([]byte(key)) }
