package bus

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

const (
	// The oldest NATS server whose messages can expire one by one, as those of deleted keys do.
	oldestMajor, oldestMinor = 2, 11

	dialTimeout = 2 * time.Second
)

// ErrAway is wrapped by the error for servers that may yet come up.
var ErrAway = errors.New("no NATS server answers")

// Keys are those with which masters use NATS servers that are not their own.
type Keys struct {
	// Master may do anything in natron's account, and System is in the servers' own.
	Master, System nkeys.KeyPair
	// Issuer signs what a client may do.
	Issuer nkeys.KeyPair
}

// RemoteConfig says how to reach NATS servers that are not the master's own.
type RemoteConfig struct {
	// Servers are each host:port.
	Servers []string
	Name    string
	TLS     *tls.Config
	Keys    Keys
	// Reconnected is called when messages to or from clients may have been lost. It must not wait.
	Reconnected func()
	Logger      *slog.Logger
}

// Remote is a master's hold on such servers.
type Remote struct {
	// Conn and Front are as a [Server]'s.
	Conn, Front *nats.Conn

	config RemoteConfig
	system *nats.Conn
	inbox  string // of system
	logins atomic.Uint64
}

// Dial connects to one of the servers, having checked the version of each that answers.
func Dial(ctx context.Context, config RemoteConfig) (*Remote, error) {
	var away []error
	for _, addr := range config.Servers {
		if err := checkServer(ctx, addr); errors.Is(err, ErrAway) {
			away = append(away, err)
		} else if err != nil {
			return nil, err
		}
	}
	if len(away) == len(config.Servers) {
		return nil, away[0]
	}
	r := &Remote{config: config}
	var err error
	if r.Conn, err = r.connect(config.Keys.Master); err == nil {
		r.Front, err = r.connect(config.Keys.Master, nats.ReconnectHandler(func(*nats.Conn) { config.Reconnected() }))
	}
	if err == nil {
		r.system, err = r.connect(config.Keys.System)
	}
	if err == nil {
		err = r.listenAsSystem()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// checkServer reads the line with which a server greets. It comes before any login, which an old server may not even understand.
func checkServer(ctx context.Context, addr string) error {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAway, err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(dialTimeout)) // a TCP connection has deadlines
	line, err := bufio.NewReaderSize(conn, 64<<10).ReadSlice('\n')
	if err != nil {
		return fmt.Errorf("%w: %s does not greet: %w", ErrAway, addr, err)
	}
	var info server.Info
	var major, minor int
	if text, ok := bytes.CutPrefix(line, []byte("INFO ")); !ok || json.Unmarshal(text, &info) != nil {
		return fmt.Errorf("%s is not a NATS server", addr)
	}
	_, _ = fmt.Sscanf(info.Version, "%d.%d", &major, &minor) // one that cannot be read counts as too old
	switch {
	case cmp.Or(major-oldestMajor, minor-oldestMinor) < 0:
		return fmt.Errorf("the NATS server %s at %s has version %s, and natron needs %d.%d or later", info.Name, addr, info.Version, oldestMajor, oldestMinor)
	case !info.JetStream:
		return fmt.Errorf("the NATS server %s at %s has no JetStream", info.Name, addr)
	case !info.TLSRequired && !info.TLSAvailable || info.Nonce == "":
		return fmt.Errorf("the NATS server %s at %s lacks TLS, or natron's logins; `natron cluster nats-config` writes what to include in its settings", info.Name, addr)
	}
	return nil
}

func (r *Remote) connect(key nkeys.KeyPair, more ...nats.Option) (*nats.Conn, error) {
	public, err := key.PublicKey()
	if err != nil {
		return nil, err
	}
	logger := r.config.Logger
	conn, err := nats.Connect("tls://"+strings.Join(r.config.Servers, ",tls://"), append(more,
		nats.Name("natron master "+r.config.Name), nats.Nkey(public, key.Sign), nats.Secure(r.config.TLS), nats.CustomInboxPrefix(ownInbox),
		nats.Timeout(dialTimeout), nats.FlusherTimeout(2*dialTimeout), nats.PingInterval(routePingInterval/2), nats.MaxPingsOutstanding(3),
		// Nothing is kept for later: it could come after another master has taken over.
		nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.ReconnectJitter(0, 100*time.Millisecond), nats.ReconnectBufSize(-1),
		nats.IgnoreAuthErrorAbort(), nats.IgnoreDiscoveredServers(), nats.ErrorHandler(warnOf(logger)),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				logger.Warn("a connection to NATS has broken, and is made again", "cause", err)
			}
		}),
	)...)
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, errors.New("the NATS servers refuse this master; their settings must include those that `natron cluster nats-config` writes for this secret_file")
	case untrusted:
		return nil, fmt.Errorf("%w; the servers need the certificate that `natron cluster nats-config` writes for this secret_file, or else set ca_file", err)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrAway, err)
	}
	return conn, nil
}

// Connected implements what a [Server] does. The servers do not say, and bound their connections themselves.
func (r *Remote) Connected(uint64) bool { return false }

// Disconnect leaves a connection to the servers' pings. One that must end is ended by [Remote.Expel].
func (r *Remote) Disconnect(uint64) {}

// Move goes on to other servers, as one that answers may itself be cut off from the rest.
func (r *Remote) Move() {
	for _, conn := range []*nats.Conn{r.Conn, r.Front, r.system} {
		if conn.IsConnected() {
			_ = conn.ForceReconnect() // fails only on a closed connection
		}
	}
}

// Close closes the connections.
func (r *Remote) Close() error {
	for _, conn := range []*nats.Conn{r.system, r.Front, r.Conn} {
		if conn != nil {
			conn.Close()
		}
	}
	return nil
}
