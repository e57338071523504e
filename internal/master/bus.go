package master

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/secrets"
)

// transport is the master's hold on its NATS servers, be they its own or not.
type transport interface {
	fleet.Connections
	Close() error
}

// openBus gives the master its store, its keys and its ways to clients.
func (m *Master) openBus(ctx context.Context) error {
	if err := m.checkKindOfData(); err != nil {
		return err
	}
	if m.settings.Cluster.On() {
		return m.openCluster(ctx)
	}
	if err := m.loadKeys(); err != nil {
		return err
	}
	return m.startServer(nil)
}

// checkKindOfData keeps a change of the setting cluster from hiding what is stored.
func (m *Master) checkKindOfData() error {
	s := m.settings
	own, shared := Site(s, m.logger).Holds()
	switch {
	case s.Cluster.On() && own:
		return s.FaultAt(fmt.Errorf("%s has the data of a lone master. To found the cluster with it, run `natron backup FILE` and "+
			"`natron restore --set-aside FILE`; to join without it, move that directory away", s.DataDir()), "cluster")
	case !s.Cluster.On() && shared:
		return fmt.Errorf("%s belongs to a cluster, and the setting cluster is gone. Put that back, "+
			"or `natron restore --set-aside` a backup of the cluster", s.DataDir())
	}
	return nil
}

// sharedKeys names the files that the masters of a cluster have in common. With another of the
// binding ones, a master would be a stranger to minions, or could not read the log.
func sharedKeys() (all, binding []string) {
	return []string{pki.KeyFile, secretsKeyFile, pki.CertFile, TokenFile, filepath.Base(string(secrets.IdentityIn("")))}, []string{pki.KeyFile, secretsKeyFile}
}

func makeKeys(dir string) error {
	_, tokenErr := keepToken(dir)
	_, authorityErr := pki.Open(dir)
	_, sealErr := seal.Open(filepath.Join(dir, secretsKeyFile))
	return errors.Join(tokenErr, authorityErr, sealErr, secrets.IdentityIn(dir).Ensure())
}

func keepToken(dir string) (string, error) {
	token, err := seal.Keep(filepath.Join(dir, TokenFile), func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil })
	return strings.TrimSpace(string(token)), err
}

func (m *Master) loadKeys() (err error) {
	if m.token, err = keepToken(m.settings.PKIDir()); err != nil {
		return fmt.Errorf("%w; the setting root_dir chooses where natron stores its data", err)
	}
	if m.authority == nil {
		if m.authority, err = pki.Open(m.settings.PKIDir()); err != nil {
			return err
		}
	}
	m.secure, err = m.authority.ServerConfig()
	return err
}

func (m *Master) startServer(routes *bus.Routes) (err error) {
	s, secure := m.settings, m.secure
	if routes != nil {
		secure = &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: m.shakeHands}
	}
	m.server, err = bus.Start(bus.Config{Dir: s.DataDir(), Routes: routes, Logger: m.logger, Listen: &bus.Listen{
		Host: s.Interface, Port: s.RetPort, TLS: secure, Admit: m.admit, Leaves: len(s.Sites) > 0, LeafPort: s.PublishPort,
	}})
	if err == nil {
		m.bus, m.store.Conn, m.front = m.server, m.server.Conn, m.server.Front
	}
	return err
}

// shakeHands turns minions away while this master of a cluster is of no use to them, so that
// they try the next. Any later, that would look like a refusal of their key.
func (m *Master) shakeHands(*tls.ClientHelloInfo) (*tls.Config, error) {
	if !m.hasStarted() {
		return nil, errors.New("this master has not joined its cluster yet")
	}
	return m.secure, m.member.Trouble()
}

func (m *Master) hasStarted() bool {
	select {
	case <-m.recovered:
		return m.network != nil
	default:
		return false
	}
}

// BusAddr returns where NATS clients connect, as host:port: for servers that are not the master's own, the first.
func (m *Master) BusAddr() string {
	if m.server == nil {
		return m.settings.Cluster.Servers()[0]
	}
	return m.server.Addr().String()
}

// RelayAddr returns the address on which relays connect to this master, or nil.
func (m *Master) RelayAddr() net.Addr {
	if m.server == nil {
		return nil
	}
	return m.server.LeafAddr()
}
