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
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/troubles"
	"github.com/natron/natron/internal/wire"
)

const probeTimeout = 5 * time.Second

// masters decides whom the link trusts. The NATS server dials by itself, and says
// neither which address a certificate came from nor why a try failed. So while there
// is no link each address is probed, which pins its authority or finds the trouble.
type masters struct {
	addrs []string
	pins  pki.Pins
	log   *troubles.Log
}

func newMasters(s *config.Relay, log *troubles.Log) *masters {
	return &masters{s.MasterAddrs(), pki.Pins{Dir: filepath.Join(s.PKIDir(), "masters"), Required: s.MasterFingers, Setting: "syndic_finger"}, log}
}

// verify accepts an authority that the settings name, or that is pinned for any of the addresses.
func (m *masters) verify(state tls.ConnectionState) error {
	for _, addr := range m.addrs {
		if pin, err := m.pins.Read(addr); err == nil && !pin.Open() && pin.Verify(state) == nil {
			return nil
		}
	}
	return errors.New("the master's certificate is not pinned")
}

// watch probes the masters whenever there is no link, until ctx ends.
func (m *masters) watch(ctx context.Context, linked func() bool) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, addr := range m.addrs {
		wg.Go(func() {
			for tick := time.Tick(wire.RelayPace); ctx.Err() == nil; {
				if !linked() {
					m.report(ctx, addr, m.probe(ctx, addr))
				}
				select {
				case <-tick:
				case <-ctx.Done():
				}
			}
		})
	}
}

func (m *masters) report(ctx context.Context, addr string, err error) {
	switch _, stranger := errors.AsType[*pki.StrangerError](err); {
	case err == nil || ctx.Err() != nil:
	case stranger:
		m.log.Note(slog.LevelError, "stranger "+addr, fmt.Sprintf("%s is not the master that this relay knows: %v", addr, err))
	case errors.Is(err, errMinionsPort):
		m.log.Note(slog.LevelError, "port "+addr, fmt.Sprintf("%s %v", addr, err))
	default:
		m.log.Note(slog.LevelWarn, "away "+addr, fmt.Sprintf("the master cannot be reached at %s, where it listens only if it has sites: %v", addr, err))
	}
}

var errMinionsPort = errors.New("is a port for minions; set syndic_master_port to the master's publish_port, which is 4505 by default")

func (m *masters) probe(ctx context.Context, addr string) error {
	pin, err := m.pins.Read(addr)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*probeTimeout)
	defer cancel()
	conn, err := (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // nothing is written that could be lost
	banner, err := wire.ReadBanner(conn, probeTimeout)
	if err != nil {
		return err
	}
	if !banner.ForRelays {
		return errMinionsPort
	}
	if err := tls.Client(conn, pki.ClientConfig(pin.Verify)).HandshakeContext(ctx); err != nil {
		return err
	}
	return pin.Keep()
}
