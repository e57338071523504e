package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/natron/natron/value"
)

// Master holds the settings of a master.
type Master struct {
	Common
	Store
	Access
	Interface      string        `setting:"interface" default:"0.0.0.0" help:"The address on which minions are served."`
	RetPort        int           `setting:"ret_port,port" default:"4506" help:"The port that minions connect to. 0 picks a free one."`
	PublishPort    int           `setting:"publish_port,port" default:"4505" help:"The port that relays connect to. It is open only if there are sites. 0 picks a free one."`
	SiteSettings   value.Map     `setting:"sites" help:"Groups of minions behind relays, by name. See sites.md."`
	HTTP           HTTP          `setting:"http|rest_cherrypy|rest_tornado" help:"The HTTP listener. Of several such blocks, the one named first here counts."`
	AutoAccept     bool          `setting:"auto_accept" help:"Accept the key of any new minion."`
	MinionGrace    time.Duration `setting:"minion_grace" default:"30" help:"How long a minion may be silent before its job counts as lost."`
	Reactor        []Located     `setting:"reactor" help:"The rules. The lists of all files add up."`
	Webhooks       value.Map     `setting:"webhooks" help:"How each webhook proves its sender, by its path."`
	NATSSources    []Located     `setting:"nats_sources" help:"Subjects and streams of your own NATS to take events from."`
	TrustEventText bool          `setting:"trust_event_text" help:"Treat the text of events as if you had written it, as Salt does."`
	MaxSteps       int           `setting:"max_steps,positive" default:"512" help:"How many steps may work on the master at once."`
	Cluster        Cluster       `setting:"cluster" help:"Other masters to share the work with. See cluster.md."`
	Tracing        Tracing       `setting:"tracing" help:"OpenTelemetry traces. See monitoring.md."`
	SaltBridge     SaltBridge    `setting:"salt_bridge" help:"A link to a running Salt. See bridge.md."`
	Forwarding

	// WebhookPlaces are where Webhooks is given, in the order of the files.
	WebhookPlaces []Located
	// Sites are read from SiteSettings, in their order.
	Sites []Site
}

// HTTP holds the settings of the HTTP listener.
type HTTP struct {
	Host               string `setting:"host|address" default:"127.0.0.1" help:"The address to listen on. Beyond loopback it needs ssl_crt and ssl_key, or disable_ssl."`
	Port               int    `setting:"port,port" default:"8000" help:"The port to listen on. 0 picks a free one."`
	SSLCrt             string `setting:"ssl_crt,path" help:"The certificate chain, in PEM."`
	SSLKey             string `setting:"ssl_key,path" help:"The certificate's key, in PEM."`
	DisableSSL         bool   `setting:"disable_ssl" help:"Serve plain HTTP, on any address."`
	WebhookDisableAuth bool   `setting:"webhook_disable_auth" help:"Take webhooks from anyone who can connect."`
}

// LoadMaster reads dir/master and the files that it includes. Beside an error
// it returns what could be read, with a default in place of each faulty setting.
func LoadMaster(dir string) (*Master, error) {
	m := new(Master)
	l := load(dir, "master", m, &m.Common)
	m.WebhookPlaces = l.places("webhooks")
	if m.ID == "" {
		m.ID = hostName() + "_master"
	}
	m.settleAge(l)
	m.readBackends(l)
	m.readSites(l)
	if m.Cluster.On() && m.SaltBridge.On() {
		l.faultAt("salt_bridge", errors.New("a cluster cannot have one; finish the move from Salt on a lone master, and then found the cluster from its backup"))
	}
	l.checkForwarding(&m.Forwarding)
	return m, l.finish()
}

// Addr returns the address to listen on, as host:port.
func (h HTTP) Addr() string { return net.JoinHostPort(h.Host, strconv.Itoa(h.Port)) }

// TLS reports whether the listener serves HTTPS.
func (h HTTP) TLS() bool { return h.SSLCrt != "" && !h.DisableSSL }

// IsLoopback reports whether what is sent to a host stays on this machine. It looks up no name.
func IsLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || host == "localhost"
}

func (h *HTTP) check() error {
	switch {
	case h.DisableSSL:
	case (h.SSLCrt == "") != (h.SSLKey == ""):
		return errors.New("ssl_crt and ssl_key go together, and only one is set")
	case !h.TLS() && !IsLoopback(h.Host):
		return fmt.Errorf("host %q is open to the network; set ssl_crt and ssl_key, or disable_ssl: True", h.Host)
	}
	return nil
}

// maxSocketPath is the longest path that a Unix socket may have on every system.
const maxSocketPath = 103

// Socket returns the path of the master's Unix socket. Where root_dir is too
// long for that, it is a short path derived from it, the same in every process
// of this user. Call [Master.SecureSocketDir] before listening on it.
func (m *Master) Socket() string {
	path := filepath.Join(m.RootDir, "var/run/natron/master.sock")
	if len(path) <= maxSocketPath {
		return path
	}
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("/tmp/natron-%d/%x.sock", os.Geteuid(), sum[:12])
}

// SecureSocketDir makes the socket's directory, and sees to it that it is this
// user's alone.
func (m *Master) SecureSocketDir() error {
	dir := filepath.Dir(m.Socket())
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if st, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(st.Uid) != os.Geteuid() {
		return fmt.Errorf("%s, which is to hold the master's socket, is not a directory of this user's", dir)
	}
	return os.Chmod(dir, 0o700)
}
