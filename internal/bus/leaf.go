package bus

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// A link that answers no ping is dropped within 3 intervals.
	leafPingInterval = 3 * time.Second
	leafRetry        = 250 * time.Millisecond
	// leafPatience is how long a hub may take over each step of a new connection.
	leafPatience = 5 * time.Second

	// NATS has one limit for clients and leaves, and a leaf brings two subscriptions for each minion.
	maxHubSubscriptions = 32 << 10
)

func (l *Listen) acceptLeaves(options *server.Options) {
	options.MaxSubs = maxHubSubscriptions
	options.LeafNode = server.LeafNodeOpts{
		Host: l.Host, Port: cmp.Or(l.LeafPort, server.RANDOM_PORT), TLSConfig: l.TLS, TLSTimeout: tlsSeconds, AuthTimeout: authSeconds,
		NoAdvertise: true, IsolateLeafnodeInterest: true, PingInterval: leafPingInterval, MaxPingsOut: 2, Compression: uncompressed(),
	}
}

// uncompressed keeps the size of a message from telling of the secrets in another.
func uncompressed() server.CompressionOpts {
	return server.CompressionOpts{Mode: server.CompressionOff}
}

// LeafAddr returns the address on which leaf nodes connect, or nil.
func (s *Server) LeafAddr() net.Addr { return s.leaves }

// LeafConfig is what a server needs that stores nothing, and is a leaf of another.
type LeafConfig struct {
	// Name is shown to clients and to the hub. No two leaves may share one.
	Name   string
	Listen Listen
	// Inbox is the inbox prefix of the owner's connection.
	Inbox string
	// Hubs, each as host:port, are tried in turn for ever.
	Hubs []string
	TLS  *tls.Config
	// Seed is that of the nkey which it proves to the hub.
	Seed string
	// Refused is called each time that a hub refuses the key. It must not wait.
	Refused func()
	Logger  *slog.Logger
}

// StartLeaf starts a server, and does not wait for its link. It has no Front.
func StartLeaf(config LeafConfig) (*Server, error) {
	remote := &server.RemoteLeafOpts{
		Nkey: config.Seed, NoRandomize: true, IgnoreDiscoveredServers: true, Compression: uncompressed(),
		TLS: true, TLSConfig: config.TLS, TLSTimeout: leafPatience.Seconds(), FirstInfoTimeout: leafPatience, DialTimeout: leafPatience,
	}
	for _, hub := range config.Hubs {
		remote.URLs = append(remote.URLs, &url.URL{Scheme: "tls", Host: hub})
	}
	gate := &gate{owner: rand.Text(), admit: config.Listen.Admit, turns: newTurnstile()}
	options := &server.Options{
		ServerName: config.Name, NoSigs: true, NoSystemAccount: true,
		CustomClientAuthentication: gate, AlwaysEnableNonce: true, PingInterval: pingInterval, MaxPingsOut: maxPingsOut, MaxSubs: maxSubscriptions,
		LeafNode: server.LeafNodeOpts{
			Remotes: []*server.RemoteLeafOpts{remote}, ReconnectInterval: leafRetry, PingInterval: leafPingInterval, MaxPingsOut: 2,
		},
	}
	config.Listen.apply(options)
	gate.turns.guard(options)
	s := &Server{unlock: func() error { return nil }}
	err := s.launch(options, &logger{to: config.Logger, refused: config.Refused})
	if err == nil {
		s.Conn, err = s.connect(gate.owner, config.Inbox, config.Logger)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Uplink identifies a leaf's present connection to its hub. It is 0 while there is none.
func (s *Server) Uplink() uint64 {
	if links, err := s.nats.Leafz(nil); err == nil && len(links.Leafs) > 0 {
		return links.Leafs[0].ID
	}
	return 0
}

// noteRefusal picks out the log line of a hub's refusal, as the server tells nobody otherwise.
func (l *logger) noteRefusal(line string) {
	if l.refused != nil && strings.Contains(line, "Leafnode Error") && strings.Contains(line, "Authorization Violation") {
		l.refused()
	}
}

// warn leaves out the warning about InsecureSkipVerify, for which a pin stands in, and those with which every cluster starts.
func (l *logger) warn(line string) {
	for _, harmless := range []string{"will not be verified", "Waiting for routing", "has not established contact", "Metalayer"} {
		if strings.Contains(line, harmless) {
			return
		}
	}
	l.to.Warn("bus: " + line)
}
