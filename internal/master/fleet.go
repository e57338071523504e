package master

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/fileserver"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/keys"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/sites"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
)

// openFleet assembles the master's side of its minions, and returns its functions.
func (m *Master) openFleet(ctx context.Context, files *tree.Tree) ([]orchestrate.Function, error) {
	s := m.settings
	accepted, err := keys.Open(ctx, m.store, keys.Options{
		AutoAccept: s.AutoAccept, Logger: m.logger, Revoked: m.revoke, Emit: m.emit,
	})
	if err != nil {
		return nil, err
	}
	sealer, err := seal.Open(m.secretsKeyFile())
	if err != nil {
		return nil, err
	}
	minions, err := roster.Open(ctx, m.store, roster.Options{
		Keys: accepted, Pillar: m.pillar, Nodegroups: s.Nodegroups, Tree: wire.TreeSettings{Opts: s.TreeSettings()}, Seal: sealer, Logger: m.logger,
		Elsewhere: m.forgetPillarElsewhere,
	})
	if err != nil {
		return nil, err
	}
	server, err := wire.NewServer(m.front)
	if err != nil {
		return nil, err
	}
	minions.Serve(server)
	fileserver.Serve(server, files)
	m.sites = sites.New(sites.Config{Sites: s.Sites, Conn: m.front, Keys: accepted, Logger: m.logger})
	var others fleet.Cluster
	if m.member != nil {
		others = share{m.member, m.driver}
	}
	m.fleet = fleet.New(fleet.Config{
		Cluster: others,
		Server:  server, Connections: m.bus, Keys: accepted, Roster: minions, Engine: m.driver, Sites: m.sites, Grace: s.MinionGrace, Logger: m.logger,
	})
	m.revoker.Store(m.fleet)
	targets, reach, err := m.openBridge(ctx, minions, accepted.IsAccepted)
	if err != nil {
		return nil, err
	}
	if err := m.openAccess(ctx, targets); err != nil {
		return nil, err
	}
	m.driver.UseFleet(reach)
	m.minions = api.Fleet{Keys: accepted, Roster: minions, Presence: m.fleet}
	return slices.Concat(
		keys.Functions(accepted, m.authority.Fingerprint()), roster.Functions(minions), fileserver.Functions(files),
		runners.FleetFunctions(targets, reach, jobs{m.driver.History(), m.driver}, s.CheckReturner),
	), nil
}

// jobs finds past jobs in history, and present ones in the partitions.
type jobs struct {
	*history.History
	driver *driver.Driver
}

func (j jobs) OpenJobs(ctx context.Context) ([]core.OpenJob, error) { return j.driver.OpenJobs(ctx) }

// admit lets in minions and relays by their keys, and senders of events by their tokens. It
// has them wait until the master has recovered, as a refusal would look like a bad key.
func (m *Master) admit(login bus.Login) (bus.Grant, bool) {
	if <-m.recovered; m.network == nil || m.member != nil && m.member.Trouble() != nil {
		return bus.Grant{}, false
	}
	if login.Kind == bus.Leaf {
		return m.sites.Admit(login)
	}
	if login.Key != "" {
		return m.fleet.Admit(login)
	}
	return m.admitPublisher(login)
}
