// Package wiretest runs the master's end of the wire on a real bus, for tests of the other end.
package wiretest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/wire"
)

// Patience is how long a test waits for what must happen.
const Patience = 30 * time.Second

// Receive returns what comes next on a channel, or fails the test.
func Receive[T any](t testing.TB, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(Patience):
		require.FailNow(t, "nothing came", "waiting for a %T", v)
	}
	return v
}

// Master listens on loopback, and admits every minion that it has not been told to refuse.
type Master struct {
	*wire.Server
	// Keys is the directory of its authority, which is read at each start.
	Keys   string
	Addr   string
	Finger string
	// Acks has the answers to orders that were sent with a label other than "x".
	Acks chan wire.Ack

	t     testing.TB
	dir   string
	port  int
	serve func(*wire.Server)
	bus   *bus.Server
	stop  func()

	mu      sync.Mutex
	refused map[string]bool
	logins  []bus.Login
}

// Start starts a master, whose handlers serve sets. It stops with the test.
func Start(t testing.TB, serve func(*wire.Server)) *Master {
	m := &Master{t: t, dir: t.TempDir(), Keys: t.TempDir(), serve: serve, refused: map[string]bool{}, Acks: make(chan wire.Ack, 100)}
	m.Start()
	t.Cleanup(func() { m.stop() })
	return m
}

// Start starts a stopped master again, on its port.
func (m *Master) Start() {
	authority, err := pki.Open(m.Keys)
	require.NoError(m.t, err)
	listen := &bus.Listen{Host: "127.0.0.1", Port: m.port, Admit: m.admit}
	listen.TLS, err = authority.ServerConfig()
	require.NoError(m.t, err)
	b, err := bus.Start(bus.Config{Dir: m.dir, Listen: listen, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(m.t, err)
	m.bus, m.Addr, m.port, m.Finger = b, b.Addr().String(), b.Addr().(*net.TCPAddr).Port, authority.Fingerprint()

	server, err := wire.NewServer(b.Conn)
	require.NoError(m.t, err)
	m.Server, server.Accepted = server, m.accepted
	server.Acknowledged = func(ack wire.Ack) {
		if ack.Label != "x" {
			m.Acks <- ack
		}
	}
	m.serve(server)
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { server.Run(ctx) })
	require.NoError(m.t, b.Conn.Flush())
	m.stop = sync.OnceFunc(func() {
		cancel()
		wg.Wait()
		require.NoError(m.t, b.Close())
	})
}

// Stop stops the master.
func (m *Master) Stop() { m.stop() }

func (m *Master) admit(login bus.Login) (grant bus.Grant, ok bool) {
	role, id, err := wire.ParseName(login.Name)
	grant.Publish, grant.Subscribe = wire.Subjects(role, id)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logins = append(m.logins, login)
	return grant, err == nil && !m.refused[id]
}

func (m *Master) accepted(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.refused[id]
}

// Refuse says whether a minion is turned away from now on.
func (m *Master) Refuse(id string, refused bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refused[id] = refused
}

// Logins lists every try to connect so far.
func (m *Master) Logins() []bus.Login {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.logins)
}

// Drop breaks every minion's connection.
func (m *Master) Drop() {
	for _, login := range m.Logins() {
		m.bus.Disconnect(login.Connection)
	}
}

// Order sends an order whose acknowledgement does not matter.
func (m *Master) Order(id string, order wire.Order) {
	require.NoError(m.t, m.Send(id, "x", m.Encode(order)))
}

// Dial returns a connection, which is closed with the test. Without options it is a daemon's, and is not made again.
func (m *Master) Dial(id string, options ...nats.Option) *nats.Conn {
	ca, err := os.ReadFile(filepath.Join(m.Keys, pki.CertFile))
	require.NoError(m.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	if len(options) == 0 {
		options = []nats.Option{nats.Name(wire.Name(wire.Daemon, id)), nats.NoReconnect()}
	}
	conn, err := nats.Connect(m.Addr, append(options, nats.Secure(&tls.Config{RootCAs: roots, ServerName: pki.ServerName}),
		nats.CustomInboxPrefix(wire.Direct.Inbox(id)), nats.Timeout(Patience))...)
	require.NoError(m.t, err)
	m.t.Cleanup(conn.Close)
	return conn
}
