package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/wire"
)

const (
	dialTimeout = 5 * time.Second
	// A master that ten thousand minions greet at once is slow to shake hands. Someone
	// is waiting for a call, though.
	daemonHandshake, callHandshake = 20 * time.Second, 5 * time.Second
)

type connection struct {
	addr string
	nats *nats.Conn
	// ctx ends with the connection, and ending it closes the socket.
	ctx context.Context
	end context.CancelCauseFunc
}

func (c *connection) close() {
	c.end(net.ErrClosed) // first, as the client may be stuck in a write
	c.nats.Close()
}

// dial makes one try at one master.
func (l *Link) dial(ctx context.Context, addr string) (*connection, error) {
	pin, err := l.readPin(addr)
	if err != nil {
		return nil, err
	}
	plain, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, l.explain(addr, err)
	}
	c := &connection{addr: addr}
	c.ctx, c.end = context.WithCancelCause(ctx)
	c.nats, err = nats.Connect("tls://"+pki.ServerName, l.options(c, plain, pin)...)
	// Only a master that has proved to hold its key gets as far as either.
	if err == nil || errors.Is(err, nats.ErrAuthorization) {
		err = cmp.Or(l.keep(pin), err)
	}
	if err != nil {
		c.close()
		return nil, l.explain(addr, err)
	}
	return c, nil
}

func (l *Link) options(c *connection, plain net.Conn, pin *pin) []nats.Option {
	handshake := daemonHandshake
	if l.config.Role == wire.Caller {
		handshake = callHandshake
	}
	return []nats.Option{
		nats.SetCustomDialer(watch(c, plain, l.silence)), nats.SkipHostLookup(), nats.Timeout(handshake),
		nats.Secure(&tls.Config{
			ServerName: pki.ServerName, MinVersion: tls.VersionTLS13,
			InsecureSkipVerify: true, VerifyConnection: pin.verify, // the pin stands in for the system's authorities
		}),
		nats.Name(wire.Name(l.config.Role, l.config.ID)), nats.Nkey(l.public, l.config.Key.Sign),
		nats.CustomInboxPrefix(wire.Inbox(l.config.ID)),
		nats.NoReconnect(), nats.PingInterval(l.silence / 3), nats.MaxPingsOutstanding(10),
		nats.ClosedHandler(func(nc *nats.Conn) { c.end(cmp.Or(nc.LastError(), net.ErrClosed)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if c.ctx.Err() == nil {
				l.config.Logger.Warn("the connection to the master: " + err.Error())
			}
		}),
	}
}

// socket ends its connection when nothing has come for too long. The client's own
// count of pings cannot: it waits for a lock that a stuck write holds.
type socket struct {
	net.Conn
	silence time.Duration
	alarm   *time.Timer
}

func watch(c *connection, plain net.Conn, silence time.Duration) *socket {
	s := &socket{plain, silence, time.AfterFunc(silence, func() {
		c.end(fmt.Errorf("nothing has come for %s", silence))
	})}
	context.AfterFunc(c.ctx, func() {
		_ = plain.Close() // the client may have done so
		s.alarm.Stop()
	})
	return s
}

// Dial implements [nats.CustomDialer] with the one connection that it has.
func (s *socket) Dial(string, string) (net.Conn, error) { return s, nil }

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.alarm.Reset(s.silence)
	}
	return n, err
}
