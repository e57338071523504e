package sites

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/wire"
)

// queue has one master of several answer a question about keys.
const queue = "masters"

// Run answers relays until ctx ends.
func (s *Sites) Run(ctx context.Context) error {
	if len(s.sites) == 0 {
		return nil
	}
	conn := s.config.Conn
	// Each subscription has a goroutine of its own, so no key that waits for the disk delays a heartbeat.
	admits, admitErr := wire.RelayAdmit.Subscribe(conn, queue, func(call wire.ControlCall[wire.Applicant, wire.Admission]) {
		if site := s.listing(call.From); site != nil && ctx.Err() == nil {
			call.Answer(s.admit(ctx, site, call.Request))
		}
	})
	checks, checkErr := wire.RelayCheck.Subscribe(conn, queue, func(call wire.ControlCall[wire.Applicants, wire.Applicants]) {
		if site := s.listing(call.From); site != nil && len(call.Request.List) <= wire.MaxApplicants && ctx.Err() == nil {
			call.Answer(s.check(ctx, site, call.Request))
		}
	})
	// Last, as a relay lets its minions in once it is answered.
	beats, beatErr := wire.RelayBeat.Subscribe(conn, "", func(call wire.ControlCall[wire.RelayHeartbeat, wire.KeyEpoch]) {
		if site := s.listing(call.From); site != nil {
			call.Answer(s.hear(site, call.From, call.Request))
		}
	})
	err := errors.Join(admitErr, checkErr, beatErr)
	if err == nil {
		<-ctx.Done()
	}
	for _, sub := range []*nats.Subscription{beats, checks, admits} {
		_ = sub.Unsubscribe() // fails only for nil, or on a closed connection
	}
	return err
}

// admit offers a key to the store, unless the relay has no say over that id.
func (s *Sites) admit(ctx context.Context, site *site, a wire.Applicant) wire.Admission {
	if !a.WellFormed() || s.Of(a.ID) != wire.Site(site.Name) {
		return wire.Admission{Outsider: true}
	}
	s.mu.Lock()
	before := site.revocations
	s.mu.Unlock()
	admitted := s.config.Keys.Admit(ctx, a.ID, a.Key, clip(a.Addr)+" at site "+site.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if admitted && site.revocations == before {
		site.proven[a.ID] = a.Key
	}
	return wire.Admission{Admitted: admitted}
}

// check returns those whose keys no longer stand. It offers the store only what it
// must, as an offer sends salt/auth, and would bring a deleted key back.
func (s *Sites) check(ctx context.Context, site *site, connected wire.Applicants) (revoked wire.Applicants) {
	for _, a := range connected.List {
		s.mu.Lock()
		key, known := site.proven[a.ID]
		s.mu.Unlock()
		if !s.config.Keys.IsAccepted(a.ID) || (!known || key != a.Key) && !s.admit(ctx, site, a).Admitted {
			revoked.List = append(revoked.List, a)
		}
	}
	return revoked
}

// Revoke has the relays of a minion's site cut it off, as its key no longer stands.
func (s *Sites) Revoke(id string) {
	name := s.Of(id)
	site := s.named(name)
	if site == nil {
		return
	}
	s.mu.Lock()
	site.revocations++
	delete(site.proven, id)
	s.mu.Unlock()
	_ = s.config.Conn.Publish(name.Revocations(), nil) // the answer to the next heartbeat says the same
}
