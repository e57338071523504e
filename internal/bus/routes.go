package bus

import (
	"crypto/tls"
	"math"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// RoutedDir holds the store of a server that is one of several. It is apart from that of a
	// lone one, whose streams a cluster would delete as strays.
	RoutedDir = "cluster"
	// A server that answers no ping is taken for gone within 4 intervals.
	routePingInterval = time.Second
)

// Routes make a server one of a cluster, whose JetStream is replicated.
type Routes struct {
	// Name is this server's, which must stay the same, and differ from the others'.
	Name string
	Host string
	Port int
	// Servers are all of them, each as host:port.
	Servers []string
	// TLS is all that authenticates a server, so it must verify both ends.
	TLS *tls.Config
}

func (r *Routes) apply(options *server.Options) {
	options.ServerName = strings.Join(strings.Fields(r.Name), "_")
	options.StoreDir = filepath.Join(options.StoreDir, RoutedDir)
	options.Cluster = server.ClusterOpts{
		Name: "natron", Host: r.Host, Port: r.Port, TLSConfig: r.TLS, TLSTimeout: tlsSeconds, AuthTimeout: authSeconds,
		NoAdvertise: true, PingInterval: routePingInterval, MaxPingsOut: 3, Compression: uncompressed(),
	}
	for _, addr := range r.Servers {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: addr})
	}
}

// DropClients closes every connection but the owner's, so that minions and relays look for another master.
func (s *Server) DropClients() {
	if clients, err := s.nats.Connz(&server.ConnzOptions{Limit: math.MaxInt32}); err == nil {
		for _, c := range clients.Conns {
			if c.TLSVersion != "" {
				s.Disconnect(c.Cid)
			}
		}
	}
	if leaves, err := s.nats.Leafz(nil); err == nil {
		for _, leaf := range leaves.Leafs {
			s.Disconnect(leaf.ID)
		}
	}
}

// noteStranger picks out the log lines of a server that cannot be one of this cluster, and says once a minute what they mean.
func (l *logger) noteStranger(line string) {
	var meaning string
	switch {
	case strings.Contains(line, "TLS route handshake error") && strings.Contains(line, "certificate"):
		meaning = "a master of the list has another secret_file, or is no master"
	case strings.Contains(line, "Remote server has a duplicate name"):
		meaning = "two masters have one id, and cannot both join; give each its own"
	default:
		return
	}
	if now, last := time.Now().Unix(), l.warned.Load(); now-last >= 60 && l.warned.CompareAndSwap(last, now) {
		l.to.Warn(meaning, "detail", line)
	}
}
