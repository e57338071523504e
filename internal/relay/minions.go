package relay

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/wire"
)

const (
	// askTimeout is shorter than the time that a client has to log in.
	askTimeout = 10 * time.Second
	// maxCallers is how many `natron call`s one minion may have connected at once.
	maxCallers = 64
)

// minion is one connection.
type minion struct {
	wire.Applicant
	connection uint64
	// admitted is set once the master has said so, and daemon with it for a standing connection.
	admitted, daemon bool
}

// admit lets in a minion that has proved its key, if the master says so.
func (r *Relay) admit(login bus.Login) (bus.Grant, bool) {
	role, id, err := wire.ParseName(login.Name)
	if err != nil || login.Key == "" {
		r.logger.Info("connection refused: a relay serves only minions", "from", login.Addr)
		return bus.Grant{}, false
	}
	// It is listed first, so that a revocation or an outage during the question cuts it too.
	m := minion{Applicant: wire.Applicant{ID: id, Key: login.Key, Addr: login.Addr}, connection: login.Connection}
	r.minions.add(m)
	answer, err := r.ask(m.Applicant)
	switch {
	case err != nil:
		r.logger.Info("a minion is sent away, as the master does not answer", "minion", id, "error", err)
		r.bus.Disconnect(m.connection) // without a refusal, which it would take for one of its key
	case answer.Outsider:
		r.troubles.Note(slog.LevelWarn, "outsider "+id, fmt.Sprintf("the minion %s is refused, as the master's sites do not list it among the minions of %s", id, r.self.Site))
	case answer.Admitted:
		m.admitted, m.daemon = true, role == wire.Daemon
		if displaced, ok := r.minions.admit(m, r.bus.Connected); ok {
			r.cut(displaced)
			publish, subscribe := r.self.Site.Subjects(role, id)
			return bus.Grant{Publish: publish, Subscribe: subscribe}, true
		}
		r.logger.Warn("connection refused: too many calls at once", "minion", id, "limit", maxCallers)
	}
	r.minions.remove(m)
	return bus.Grant{}, false
}

func (r *Relay) ask(a wire.Applicant) (wire.Admission, error) {
	if !r.open.Load() {
		return wire.Admission{}, errNoLink
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	return wire.RelayAdmit.Call(ctx, r.bus.Conn, r.self, a)
}

// recheck cuts off the minions whose keys no longer stand.
func (r *Relay) recheck(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, beatTimeout)
	defer cancel()
	for batch := range slices.Chunk(r.minions.all(), wire.MaxApplicants) {
		var asked wire.Applicants
		for _, m := range batch {
			asked.List = append(asked.List, m.Applicant)
		}
		revoked, err := wire.RelayCheck.Call(ctx, r.bus.Conn, r.self, asked)
		if err != nil {
			return err
		}
		r.cut(slices.DeleteFunc(batch, func(m minion) bool { return !slices.Contains(revoked.List, m.Applicant) }))
	}
	return nil
}

func (r *Relay) cut(minions []minion) {
	for _, m := range minions {
		r.bus.Disconnect(m.connection)
		r.minions.remove(m)
	}
}

// minions lists the connections by id. It is safe for concurrent use.
type minions struct {
	mu   sync.Mutex
	byID map[string][]minion
}

func (ms *minions) add(m minion) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.byID == nil {
		ms.byID = map[string][]minion{}
	}
	ms.byID[m.ID] = append(ms.byID[m.ID], m)
}

// admit notes that m is let in, unless its id has too many callers. A daemon
// displaces its old connection, which a NAT may have left hanging.
func (ms *minions) admit(m minion, connected func(uint64) bool) (displaced []minion, ok bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	own, callers := ms.byID[m.ID], 0
	for i, other := range own {
		switch {
		case other.connection == m.connection:
			own[i] = m
		case other.daemon && m.daemon:
			displaced = append(displaced, other)
		case other.admitted && !other.daemon && connected(other.connection):
			callers++
		}
	}
	return displaced, m.daemon || callers < maxCallers
}

func (ms *minions) remove(m minion) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	own := slices.DeleteFunc(ms.byID[m.ID], func(other minion) bool { return other.connection == m.connection })
	if len(own) == 0 {
		delete(ms.byID, m.ID)
	} else {
		ms.byID[m.ID] = own
	}
}

// prune forgets the connections that have ended.
func (ms *minions) prune(connected func(uint64) bool) {
	for _, m := range ms.all() {
		if !connected(m.connection) {
			ms.remove(m)
		}
	}
}

func (ms *minions) all() []minion {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(ms.byID))...)
}

// count returns the number of daemons.
func (ms *minions) count() int {
	return len(slices.DeleteFunc(ms.all(), func(m minion) bool { return !m.daemon }))
}
