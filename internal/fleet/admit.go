package fleet

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/wire"
)

// maxCallers is how many `natron call`s one minion may have connected at once.
const maxCallers = 64

// Admit says what a connection with a minion's key may do. A daemon's new
// connection replaces its old one, which a NAT may have left hanging.
func (f *Fleet) Admit(login bus.Login) (bus.Grant, bool) {
	role, id, err := wire.ParseName(login.Name)
	if err != nil {
		f.Logger.Info("connection refused", "from", login.Addr, "cause", err)
		return bus.Grant{}, false
	}
	if !f.Keys.Admit(f.life, id, login.Key, login.Addr) || !f.register(role, id, login.Connection) {
		return bus.Grant{}, false
	}
	publish, subscribe := wire.Subjects(role, id)
	// Had the key been revoked or replaced before register, nobody would have cut this connection.
	return bus.Grant{Publish: publish, Subscribe: subscribe}, f.Keys.Admit(f.life, id, login.Key, login.Addr)
}

func (f *Fleet) register(role wire.Role, id string, connection uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.minion(id)
	if role == wire.Daemon {
		f.disconnect(m.daemon)
		m.daemon = connection
		return true
	}
	m.callers = slices.DeleteFunc(m.callers, func(c uint64) bool { return !f.Connections.Connected(c) })
	if len(m.callers) == maxCallers {
		f.Logger.Warn("connection refused: too many calls at once", "minion", id, "limit", maxCallers)
		return false
	}
	m.callers = append(m.callers, connection)
	return true
}

// disconnect closes a connection. That may wait for a dead peer, so it is done aside.
func (f *Fleet) disconnect(connection uint64) {
	if connection != 0 {
		f.later("disconnect", func(context.Context) error {
			f.Connections.Disconnect(connection)
			return nil
		})
	}
}

// Revoke cuts a minion off, gives up its jobs and forgets it, as its key no longer stands.
func (f *Fleet) Revoke(id string) {
	f.revoking.Lock()
	defer f.revoking.Unlock()
	f.mu.Lock()
	m := f.minion(id)
	for _, a := range m.jobs {
		f.giveUp(m, a, a.fate(), "its key was revoked")
	}
	f.absent(m)
	delete(f.minions, id)
	f.mu.Unlock()
	for _, connection := range append(m.callers, m.daemon) {
		f.Connections.Disconnect(connection)
	}
	if f.Sites != nil {
		f.Sites.Revoke(id)
	}
	if err := f.Roster.Forget(f.life, id); err != nil {
		f.Logger.Error("cannot drop what is stored about a minion", "minion", id, "error", err)
	}
}
