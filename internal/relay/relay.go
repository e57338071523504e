// Package relay holds a site's minions, and one connection to their master.
//
// It is a NATS server whose link is a leaf node, so messages cross by themselves, and
// none is stored here: what cannot cross waits in a minion's spool. The relay's own
// work is to ask the master who may connect, and to send its minions elsewhere while
// it has no link.
package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/troubles"
	"github.com/natron/natron/internal/wire"
)

// KeyFile is the relay's identity, in its directory of keys.
const KeyFile = "relay.nkey"

var errNoLink = errors.New("the relay has no link to its master")

// Relay is a relay that has its port.
type Relay struct {
	settings  *config.Relay
	logger    *slog.Logger
	troubles  *troubles.Log
	self      wire.Relay
	authority *pki.Authority
	masters   *masters
	bus       *bus.Server
	unlock    func() error

	// open is set while minions are let in, and first when bus has been set.
	open    atomic.Bool
	minions minions
}

// Start makes the relay's keys if there are none, and opens its port. Call
// [Relay.Run] next, which is also what closes it.
func Start(ctx context.Context, settings *config.Relay, logger *slog.Logger) (_ *Relay, err error) {
	if err := settings.CheckUser(); err != nil {
		return nil, err
	}
	r, dir := &Relay{settings: settings, logger: logger, troubles: troubles.NewLog(logger)}, settings.PKIDir()
	if r.authority, err = pki.Open(dir); err != nil {
		return nil, fmt.Errorf("%w; the setting root_dir chooses where natron stores its data", err)
	}
	// Two relays with one key would keep cutting each other off.
	if r.unlock, err = lockfile.Claim(filepath.Join(dir, "lock")); err != nil {
		return nil, err
	}
	if err := r.start(ctx); err != nil {
		return nil, errors.Join(err, r.unlock())
	}
	return r, nil
}

func (r *Relay) start(ctx context.Context) error {
	s := r.settings
	key, err := pki.OpenKey(ctx, filepath.Join(s.PKIDir(), KeyFile), "relay")
	if err != nil {
		return err
	}
	public, publicErr := key.PublicKey()
	seed, seedErr := key.Seed()
	secure, err := r.authority.ServerConfig()
	if err := errors.Join(publicErr, seedErr, err); err != nil {
		return err
	}
	// A refusal in TLS is not taken for one of the minion's key.
	secure.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if !r.open.Load() {
			return nil, errNoLink
		}
		return nil, nil
	}
	r.self, r.masters = wire.Relay{Site: wire.Site(s.Site), Key: public}, newMasters(s, r.troubles)
	r.bus, err = bus.StartLeaf(bus.LeafConfig{
		Name: r.self.Name(), Inbox: r.self.Inbox(), Logger: r.logger,
		Listen: bus.Listen{Host: s.Interface, Port: s.RetPort, TLS: secure, Admit: r.admit},
		Hubs:   s.MasterAddrs(), TLS: pki.ClientConfig(r.masters.verify), Seed: string(seed), Refused: r.refused,
	})
	return err
}

func (r *Relay) refused() {
	r.troubles.Note(slog.LevelWarn, "refused", fmt.Sprintf(
		"the master refuses this relay's key; add it to the master's settings, and restart that: sites: {%s: {relays: ['%s']}}", r.self.Site, r.KeyFinger()))
}

// Addr returns the address on which minions connect.
func (r *Relay) Addr() net.Addr { return r.bus.Addr() }

// KeyFinger returns the fingerprint by which the master's sites list the relay.
func (r *Relay) KeyFinger() string { return pki.Fingerprint([]byte(r.self.Key)) }

// AuthorityFinger returns the relay's fingerprint as its minions' master_finger takes it.
func (r *Relay) AuthorityFinger() string { return r.authority.Fingerprint() }

// Run serves until ctx ends, and returns once all has stopped. A master that is away is no error.
func (r *Relay) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { r.masters.watch(ctx, func() bool { return r.bus.Uplink() != 0 }) })
	err := r.keepLink(ctx)
	stop()
	wg.Wait()
	return errors.Join(err, r.bus.Close(), r.unlock())
}
