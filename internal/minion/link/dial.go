package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/wire"
)

const (
	dialTimeout = 5 * time.Second
	// bannerTimeout is all that a master gets to say its first word, if there is another to try.
	bannerTimeout = 5 * time.Second
	// A master that ten thousand minions greet at once is slow to shake hands. Someone
	// is waiting for a call, though.
	daemonHandshake, callHandshake = silenceLimit, 5 * time.Second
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
		return nil, l.explain(addr, wire.Direct, err)
	}
	c := &connection{addr: addr}
	c.ctx, c.end = context.WithCancelCause(ctx)
	s := watch(c, plain, l.silence)
	site, err := l.readBanner(s)
	if err == nil {
		c.nats, err = nats.Connect("tls://"+pki.ServerName, l.options(c, s, site, pin)...)
		s.client.Store(c.nats)
	}
	// Only a master that has proved to hold its key gets as far as either.
	if err == nil || errors.Is(err, nats.ErrAuthorization) {
		err = cmp.Or(l.keep(pin), err)
	}
	if err != nil {
		c.close()
		return nil, l.explain(addr, site, err)
	}
	return c, nil
}

// readBanner returns the site that the server relays, on which the client's subjects depend.
func (l *Link) readBanner(s *socket) (wire.Site, error) {
	within := l.handshake()
	if len(l.config.Masters) > 1 {
		within = bannerTimeout
	}
	banner, err := wire.ReadBanner(s, within)
	if banner.ForRelays {
		err = errors.New("that is its publish_port, which is for relays; minions connect to its ret_port")
	}
	s.unread = banner.Raw
	return wire.SiteOf(banner.Name), err
}

func (l *Link) handshake() time.Duration {
	if l.config.Role == wire.Caller {
		return callHandshake
	}
	return daemonHandshake
}

func (l *Link) options(c *connection, s *socket, site wire.Site, pin *pki.Pin) []nats.Option {
	return []nats.Option{
		nats.SetCustomDialer(s), nats.SkipHostLookup(), nats.Timeout(l.handshake()), nats.Secure(pki.ClientConfig(pin.Verify)),
		nats.Name(wire.Name(l.config.Role, l.config.ID)), nats.Nkey(l.public, l.config.Key.Sign),
		nats.CustomInboxPrefix(site.Inbox(l.config.ID)),
		nats.NoReconnect(), nats.PingInterval(0), // the socket pings, and only when it is quiet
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
	nudge   *time.Timer
	client  atomic.Pointer[nats.Conn]
	unread  []byte // the banner, which the client has yet to see
}

func watch(c *connection, plain net.Conn, silence time.Duration) *socket {
	s := &socket{Conn: plain, silence: silence, alarm: time.AfterFunc(silence, func() {
		c.end(fmt.Errorf("nothing has come for %s", silence))
	})}
	s.nudge = time.AfterFunc(silence/2, func() {
		if client := s.client.Load(); client != nil {
			_ = client.FlushTimeout(silence) // without an answer the alarm goes off
		}
	})
	context.AfterFunc(c.ctx, func() {
		_ = plain.Close() // the client may have done so
		s.alarm.Stop()
		s.nudge.Stop()
	})
	return s
}

// Dial implements [nats.CustomDialer] with the one connection that it has.
func (s *socket) Dial(string, string) (net.Conn, error) { return s, nil }

func (s *socket) Read(p []byte) (int, error) {
	if len(s.unread) > 0 {
		n := copy(p, s.unread)
		s.unread = s.unread[n:]
		return n, nil
	}
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.alarm.Reset(s.silence)
		s.nudge.Reset(s.silence / 2)
	}
	return n, err
}
