package master

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/wire"
)

// dialServers connects to a cluster's NATS servers that are not the masters themselves, and waits for them to come up.
func (m *Master) dialServers(ctx context.Context, secret cluster.Secret) (err error) {
	s := m.settings
	if err := os.MkdirAll(s.DataDir(), 0o700); err != nil {
		return err
	}
	if m.unlock, err = lockfile.Claim(filepath.Join(s.DataDir(), "lock")); err != nil {
		return err
	}
	remote := bus.RemoteConfig{Servers: s.Cluster.Servers(), Name: s.ID, Reconnected: m.shaken, Logger: m.logger}
	if remote.Keys, err = secret.Logins(); err != nil {
		return err
	}
	if m.authority, err = secret.Authority(); err != nil {
		return err
	}
	if remote.TLS = m.authority.ClientConfig(); s.Cluster.CAFile != "" {
		remote.TLS.ServerName = ""
		if remote.TLS.RootCAs, err = pki.ReadRoots(s.Cluster.CAFile); err != nil {
			return s.FaultAt(fmt.Errorf("ca_file: %w", err), "cluster")
		}
	}
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		switch m.remote, err = bus.Dial(ctx, remote); {
		case err == nil:
			m.bus, m.store.Conn, m.front = m.remote, m.remote.Conn, m.remote.Front
			// The directory marks this master as a cluster's, as an own server's store would.
			return os.MkdirAll(filepath.Join(s.DataDir(), bus.RoutedDir), 0o700)
		case !errors.Is(err, bus.ErrAway):
			return s.FaultAt(err, "cluster")
		case pause > time.Second:
			m.logger.Warn("waiting for the cluster", "cause", err)
		}
		if !sleep.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

// guardServers says who may be on those servers, until ctx ends. A link there outlasts
// the restart with which a relay is taken from the settings, so it is cut here.
func (m *Master) guardServers(ctx context.Context) error {
	if err := m.remote.ExpelLeaves(m.sites.Lists); err != nil {
		m.logger.Error("cannot cut off the relays that are no longer listed; restart this master to try again", "error", err)
	}
	return m.remote.Admit(ctx, m.admit)
}

// revoke cuts off a minion whose key no longer stands.
func (m *Master) revoke(id string) {
	if m.remote != nil {
		m.remote.Expel(wire.Name(wire.Daemon, id))
		m.remote.Expel(wire.Name(wire.Caller, id))
	}
	// Another master may revoke a key while this one starts.
	if f := m.revoker.Load(); f != nil {
		f.Revoke(id)
	}
}

// WriteNATSConfig writes what NATS servers need to serve the cluster of these settings. It returns
// the file for them to include, and the fingerprint that they then show.
func WriteNATSConfig(settings *config.Master, dir string) (file, finger string, err error) {
	if !settings.Cluster.External() {
		return "", "", errors.New("this is for a cluster on NATS servers of your own; name those under cluster, as nats, with a secret_file")
	}
	secret, err := cluster.ReadSecret(settings.Cluster.SecretFile)
	if err != nil {
		return "", "", settings.FaultAt(fmt.Errorf("secret_file: %w", err), "cluster")
	}
	keys, keysErr := secret.Logins()
	authority, authorityErr := secret.Authority()
	dir, dirErr := filepath.Abs(dir)
	if err := errors.Join(keysErr, authorityErr, dirErr); err != nil {
		return "", "", err
	}
	var hosts []string
	for _, addr := range settings.Cluster.Servers() {
		host, _, _ := net.SplitHostPort(addr) // the settings have been checked
		hosts = append(hosts, host)
	}
	file, certFile, keyFile := filepath.Join(dir, "natron.conf"), filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key")
	cert, key, certErr := authority.ServerPEM(hosts)
	text, textErr := bus.ServerSettings(keys, certFile, keyFile)
	if err := errors.Join(certErr, textErr, os.MkdirAll(dir, 0o755)); err != nil {
		return "", "", err
	}
	return file, authority.Fingerprint(), errors.Join(
		atomicfile.Write(keyFile, key, 0o600), atomicfile.Write(certFile, cert, 0o644), atomicfile.Write(file, []byte(text), 0o644),
	)
}
