// Package master assembles a master: the bus, the engine, and the ways in.
package master

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/forward"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/saltbridge"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/sites"
	"github.com/natron/natron/internal/sources"
)

// TokenFile is in the directory of keys, and holds the token with which to send events.
const TokenFile = "emit.token"

// Master is a master that has recovered and has its ports.
type Master struct {
	settings    *config.Master
	logger      *slog.Logger
	token       string
	hooks       atomic.Pointer[hooks.Set]
	reloadError atomic.Pointer[string]
	// recovered is closed when Start ends, and the fields below are then fixed.
	recovered chan struct{}

	authority *pki.Authority
	bus       *bus.Server
	fleet     *fleet.Fleet
	sites     *sites.Sites
	bridge    *saltbridge.Bridge // nil without one
	minions   api.Fleet
	access    *access.Authority
	senders   *access.Connections
	monitor   *monitor
	driver    *driver.Driver
	forwarder *forward.Forwarder
	pillar    *pillar.Compiler
	sources   []*sources.Source
	events    ingest.Subscriptions
	network   net.Listener
	local     net.Listener
}

// Start checks the settings, recovers what the log holds and opens the ports.
// Call [Master.Run] next, which is also what closes them.
func Start(ctx context.Context, settings *config.Master, logger *slog.Logger) (*Master, error) {
	m := &Master{settings: settings, logger: logger, recovered: make(chan struct{})}
	err := m.start(ctx)
	close(m.recovered)
	if err != nil {
		return nil, errors.Join(err, m.abandon())
	}
	return m, nil
}

func (m *Master) start(ctx context.Context) error {
	rules, err := Rules(m.settings)
	senders, hooksErr := hooks.Load(m.settings)
	var sourcesErr error
	m.sources, sourcesErr = sources.Load(m.settings)
	if err = errors.Join(err, hooksErr, sourcesErr, m.settings.CheckUser()); err != nil {
		return err
	}
	m.hooks.Store(senders)
	if m.monitor, err = newMonitor(m.settings, m.logger); err != nil {
		return err
	}
	if err := m.startBus(); err != nil {
		return err
	}
	if err := m.openEngine(ctx, rules); err != nil {
		return err
	}
	cursors := filepath.Join(m.settings.DataDir(), "returners")
	if m.forwarder, err = forward.Open(ctx, &m.settings.Forwarding, cursors, m.driver.History(), m.logger); err != nil {
		return err
	}
	if m.events, err = ingest.SubscribePublishers(m.bus.Front, m.access, m.driver, m.logger); err != nil {
		return err
	}
	m.events.OnUnreadable(m.monitor.unreadable)
	if m.local, err = listenLocal(m.settings); err != nil {
		return err
	}
	m.network, err = listenHTTP(m.settings.HTTP)
	return err
}

func (m *Master) startBus() error {
	token, err := seal.Keep(filepath.Join(m.settings.PKIDir(), TokenFile), func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil })
	if err != nil {
		return fmt.Errorf("%w; the setting root_dir chooses where natron stores its data", err)
	}
	m.token = strings.TrimSpace(string(token))
	if m.authority, err = pki.Open(m.settings.PKIDir()); err != nil {
		return err
	}
	secure, err := m.authority.ServerConfig()
	if err != nil {
		return err
	}
	m.bus, err = bus.Start(bus.Config{Dir: m.settings.DataDir(), Logger: m.logger, Listen: &bus.Listen{
		Host: m.settings.Interface, Port: m.settings.RetPort, TLS: secure, Admit: m.admit,
		Leaves: len(m.settings.Sites) > 0, LeafPort: m.settings.PublishPort,
	}})
	return err
}

// abandon closes what a failed start had opened.
func (m *Master) abandon() error {
	var errs []error
	if m.local != nil {
		errs = append(errs, m.local.Close())
	}
	if m.driver != nil {
		errs = append(errs, m.driver.Abandon())
	}
	return errors.Join(append(errs, m.close())...)
}

func (m *Master) close() error {
	if m.pillar != nil {
		m.pillar.Close()
	}
	if m.bus == nil {
		return nil
	}
	return m.bus.Close()
}

// HTTPAddr returns the address of the HTTP listener.
func (m *Master) HTTPAddr() net.Addr { return m.network.Addr() }

// BusAddr returns the address on which NATS clients connect.
func (m *Master) BusAddr() net.Addr { return m.bus.Addr() }

// RelayAddr returns the address on which relays connect. It is nil without sites.
func (m *Master) RelayAddr() net.Addr { return m.bus.LeafAddr() }

// Sites lists the sites, and how their relays stand.
func (m *Master) Sites() []sites.Status { return m.sites.List() }

// Token returns the token with which to send events.
func (m *Master) Token() string { return m.token }

// Run serves until ctx ends or something fails, and returns once all has stopped.
func (m *Master) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	// Requests outlive ctx for as long as the engine does, so that a caller who
	// follows a run sees the steps that finish during the stop.
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer endRequests()
	handlers := api.Config{Driver: m.driver, Access: m.access, OpenWebhooks: m.settings.HTTP.WebhookDisableAuth, Owner: owner(), Logger: m.logger}
	handlers.ReloadError, handlers.Hooks = m.lastReloadError, m.hooks.Load
	handlers.Metrics, handlers.Refused = m.monitor.handler(m.driver, m.fleet, m.lastReloadError), m.monitor.Refused
	defer m.monitor.trace(ctx)()
	for _, source := range m.sources {
		group.Go(func() error { source.Run(ctx, m.driver, m.logger); return nil })
	}
	group.Go(func() error { m.watchRules(ctx); return nil })
	group.Go(func() error { m.runOnStart(ctx); return nil })
	handlers.Backup, handlers.Settings, handlers.Fleet = m.backup, m.settings, m.minions
	group.Go(func() error { defer endRequests(); return m.driver.Run(ctx) })
	group.Go(func() error { return m.bus.Watch(ctx) })
	group.Go(func() error { m.fleet.Run(ctx); return nil })
	group.Go(func() error { return m.sites.Run(ctx) })
	if m.bridge != nil {
		defer m.bridge.Close()
		group.Go(func() error { m.bridge.Run(ctx); return nil })
	}
	group.Go(func() error { m.forwarder.Run(ctx); return nil })
	group.Go(func() error { m.events.Run(ctx); return nil })
	group.Go(func() error {
		return serve(ctx, requests, m.network, m.withConsole(m.withSaltAPI(api.Network(handlers))), m.logger)
	})
	group.Go(func() error { return serve(ctx, requests, m.local, api.Local(handlers), m.logger) })
	return errors.Join(group.Wait(), m.close())
}

func owner() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Getuid())
}
