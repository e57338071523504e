// Package master assembles a master: the bus, the engine, and the ways in.
package master

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/forward"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/saltbridge"
	"github.com/natron/natron/internal/sites"
	"github.com/natron/natron/internal/sources"
	"github.com/natron/natron/internal/store"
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
	loaded      atomic.Pointer[config.Master] // the last settings without a fault
	// recovered is closed when Start ends, and the fields below are then fixed.
	recovered chan struct{}

	authority *pki.Authority
	secure    *tls.Config
	store     store.Store
	front     *nats.Conn // for what clients send
	bus       transport
	server    *bus.Server  // nil where the NATS servers are not the master's own
	remote    *bus.Remote  // nil where they are
	unlock    func() error // nil unless remote is set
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

	member     *cluster.Member // nil outside a cluster
	partitions int             // of a new log
	first      bool            // no other master was at work when this one joined
	quorum     quorum
	fileSums   fileSums
	differing  atomic.Int64
	revoker    atomic.Pointer[fleet.Fleet]
	dropping   sync.WaitGroup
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
	m.loaded.Store(m.settings)
	if m.monitor, err = newMonitor(m.settings, m.logger); err != nil {
		return err
	}
	if err := m.openBus(ctx); err != nil {
		return err
	}
	if err := m.openEngine(ctx, rules); err != nil {
		return err
	}
	if m.member == nil {
		if m.forwarder, err = m.openForwarder(ctx); err != nil {
			return err
		}
	}
	if m.first, err = m.join(ctx); err != nil {
		return err
	}
	if m.events, err = ingest.SubscribePublishers(m.front, m.access, m.driver, m.logger); err != nil {
		return err
	}
	m.events.OnUnreadable(m.monitor.unreadable)
	if m.local, err = listenLocal(m.settings); err != nil {
		return err
	}
	m.network, err = listenHTTP(m.settings.HTTP)
	return err
}

// abandon closes what a failed start had opened.
func (m *Master) abandon() error {
	var errs []error
	m.leave()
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
	var errs []error
	if m.bus != nil {
		errs = append(errs, m.bus.Close())
	}
	if m.dropping.Wait(); m.unlock != nil {
		errs = append(errs, m.unlock())
	}
	return errors.Join(errs...)
}

func (m *Master) leave() {
	if m.member != nil {
		m.member.Close()
	}
}

// openForwarder keeps a cluster's places in its store, as the forwarding moves from master to master.
func (m *Master) openForwarder(ctx context.Context) (_ *forward.Forwarder, err error) {
	var places forward.Places = forward.Dir(filepath.Join(m.settings.DataDir(), "returners"))
	if m.member != nil {
		if places, err = bucket.Open[forward.Place](ctx, m.store, returnersBucket, "place", nil); err != nil {
			return nil, err
		}
	}
	return forward.Open(ctx, &m.settings.Forwarding, places, m.driver.History(), m.logger)
}

// HTTPAddr returns the address of the HTTP listener.
func (m *Master) HTTPAddr() net.Addr { return m.network.Addr() }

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
	handlers.Metrics, handlers.Refused = m.monitor.Handler(m.state), m.monitor.Refused
	defer m.monitor.trace(ctx)()
	for _, source := range m.sources {
		if m.member == nil || !source.Stored() {
			group.Go(func() error { source.Run(ctx, m.driver, m.logger); return nil })
		}
	}
	group.Go(func() error { m.watchRules(ctx); return nil })
	if m.first {
		group.Go(func() error { m.runOnStart(ctx); return nil })
	}
	if handlers.Cluster = m.status; m.member != nil {
		handlers.Quorum = m.withQuorum
		group.Go(func() error { m.compareFiles(ctx); return nil })
	} else {
		group.Go(func() error { m.forwarder.Run(ctx); return nil })
	}
	handlers.Backup, handlers.Settings, handlers.Fleet = m.backup, m.settings, m.minions
	group.Go(func() error { defer endRequests(); return m.driver.Run(ctx) })
	if m.server != nil {
		group.Go(func() error { return m.server.Watch(ctx) })
	} else {
		group.Go(func() error { return m.guardServers(ctx) })
	}
	group.Go(func() error { m.fleet.Run(ctx); return nil })
	group.Go(func() error { return m.sites.Run(ctx) })
	if m.bridge != nil {
		defer m.bridge.Close()
		group.Go(func() error { m.bridge.Run(ctx); return nil })
	}
	group.Go(func() error { m.events.Run(ctx); return nil })
	group.Go(func() error {
		return serve(ctx, requests, m.network, m.withConsole(m.withSaltAPI(api.Network(handlers))), m.logger)
	})
	group.Go(func() error { return serve(ctx, requests, m.local, api.Local(handlers), m.logger) })
	err := group.Wait()
	m.leave()
	return errors.Join(err, m.close())
}

func owner() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Getuid())
}
