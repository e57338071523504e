package master

import (
	"context"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/ingest"
)

func (m *Master) openAccess(ctx context.Context, minions access.Roster) (err error) {
	m.senders = access.NewConnections(m.bus)
	m.access, err = access.Open(ctx, m.store, access.Options{
		EmitToken: m.token, Backends: m.settings.Backends, LoginLife: m.settings.TokenExpire, Roster: minions, Logger: m.logger,
		Emit: m.emit,
	})
	return err
}

// admitPublisher lets a token that may send events publish on its own subject.
func (m *Master) admitPublisher(login bus.Login) (bus.Grant, bool) {
	id, err := m.access.Identify(login.Token, login.Addr)
	if err != nil || !id.Has(policy.Emit) {
		return bus.Grant{}, false
	}
	m.senders.Add(login.Connection, id)
	return bus.Grant{Publish: []string{ingest.SubjectFor(id.TokenID)}, Subscribe: []string{ingest.Inboxes + ">"}}, true
}
