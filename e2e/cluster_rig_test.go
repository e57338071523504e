package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
)

const clusterSecret = "0123456789abcdef0123456789abcdef"

// rig is a lab with a cluster of three masters. The first has the node "master", and so is
// the one that the lab's commands reach. All read the settings that [lab.set] gives that one.
type rig struct {
	*fleet
	hosts    [3]*host
	external bool
}

// host is one machine of a cluster: a master, and beside it a NATS server if those are separate.
type host struct {
	*master
	rig  *rig
	node string
	nats *process
	// Each address is host:port.
	clients, routes, relays, http string
	// links lead from this host to the others, and from those to it.
	links []*siteLink
}

var refusals = regexp.MustCompile(`.*request refused.*\n`)

// eachKind runs a test with masters that are their own NATS servers, and with separate servers.
func eachKind(t *testing.T, test func(t *testing.T, newRig func(*lab) *rig)) {
	t.Helper()
	for name, external := range map[string]bool{"embedded": false, "external": true} {
		t.Run(name, func(t *testing.T) { test(t, func(l *lab) *rig { return l.newRig(external) }) })
	}
}

// newRig writes the settings, and starts nothing. Hosts reach each other only through links
// that can fail. They listen on an address of their own, as servers that have met through a
// link would otherwise find the direct way.
func (l *lab) newRig(external bool) *rig {
	l.t.Helper()
	r := &rig{fleet: &fleet{lab: l, minions: map[string]*process{}}, external: external}
	free := l.freeAddresses()
	for i, node := range []string{"master", "master2", "master3"} {
		r.hosts[i] = &host{rig: r, node: node, clients: free(), routes: free(), relays: free(), http: free()}
	}
	l.write("secret", clusterSecret+"\n")
	for _, h := range r.hosts {
		h.writeSettings()
	}
	if external {
		l.ok("cluster", "nats-config", l.path("nats"))
	}
	return r
}

// freeAddresses hands out ports on a loopback address that nothing else is likely to use.
func (l *lab) freeAddresses() func() string {
	ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 2+rand.N(250))
	given := map[string]bool{}
	return func() string {
		for {
			listener, err := net.Listen("tcp", ip+":0")
			if errors.Is(err, syscall.EADDRNOTAVAIL) {
				l.t.Skip("this system has only one loopback address")
			}
			require.NoError(l.t, err)
			require.NoError(l.t, listener.Close())
			if addr := listener.Addr().String(); !given[addr] {
				given[addr] = true
				return addr
			}
		}
	}
}

// reach returns an address of each host as this one gets there, its own first.
func (h *host) reach(addr func(*host) string) []string {
	addrs := []string{addr(h)}
	for _, other := range h.rig.hosts {
		if other != h {
			link := h.rig.newLink(addr(other))
			h.links, other.links, addrs = append(h.links, link), append(other.links, link), append(addrs, link.addr)
		}
	}
	return addrs
}

func (h *host) writeSettings() {
	r, port := h.rig, func(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }
	ip, _, _ := strings.Cut(h.clients, ":")
	routes := h.reach(func(h *host) string { return h.routes })
	cluster := fmt.Sprintf("masters: [%s], port: %s", strings.Join(routes, ", "), port(h.routes))
	if r.external {
		cluster = "nats: [" + strings.Join(h.reach(func(h *host) string { return h.clients }), ", ") + "]"
		r.write(h.node+"/nats.conf", fmt.Sprintf(`server_name: nats-%s
listen: %s
jetstream {store_dir: "@LAB@/%[1]s/nats", sync_interval: always}
cluster {name: test, listen: %[3]s, routes: ["nats://%s"], no_advertise: true, ping_interval: 1s, ping_max: 3}
include ../nats/natron.conf
leafnodes {listen: %s, no_advertise: true, tls {cert_file: "@LAB@/nats/server.crt", key_file: "@LAB@/nats/server.key"}}
`, h.node, h.clients, h.routes, strings.Join(routes, `", "nats://`), h.relays))
	}
	r.write(h.node+"/master", fmt.Sprintf(`root_dir: .
default_include: ../master/master.d/*.conf
file_roots: {base: [../states]}
pillar_roots: {base: [../pillar]}
id: %s
auto_accept: True
interface: %s
ret_port: %s
publish_port: %s
http: {host: %[2]s, port: %[5]s}
cluster: {secret_file: ../secret, %s}
`, h.node, ip, port(h.clients), port(h.relays), port(h.http), cluster))
}

// boot starts what is not running, and does not wait for it.
func (h *host) boot() *process {
	if h.rig.external && (h.nats == nil || !h.nats.running()) {
		h.nats = h.start("the NATS server of "+h.node, h.rig.command(natsServer(h.rig.t), "-c", h.rig.path(h.node+"/nats.conf")))
	}
	return h.start(h.node, h.rig.on(h.node, "natron", "master"))
}

// start has a failed test show what the process said, as the cause may be on any host.
func (h *host) start(name string, cmd *exec.Cmd) *process {
	p := h.rig.start(cmd)
	h.rig.t.Cleanup(func() {
		if h.rig.t.Failed() {
			h.rig.t.Logf("%s said:\n%s", name, refusals.ReplaceAllString(p.stderr.String(), ""))
		}
	})
	return p
}

func (h *host) awaitReady(p *process) {
	h.rig.t.Helper()
	if h.master = p.ready(); h == h.rig.hosts[0] {
		h.rig.master = h.master
	}
}

// natsServer returns the path of the server, built from the module that natron embeds.
func natsServer(t testing.TB) string {
	path := filepath.Join(os.Getenv(binVariable), "nats", "nats-server")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	unlock, err := lockfile.Wait(context.WithoutCancel(t.Context()), path+".lock")
	require.NoError(t, err)
	defer func() { require.NoError(t, unlock()) }()
	if _, err := os.Stat(path); err != nil {
		out, err := exec.Command("go", "build", "-o", path, "github.com/nats-io/nats-server/v2").CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return path
}

func (r *rig) startMasters() {
	r.t.Helper()
	var started []*process
	for _, h := range r.hosts {
		started = append(started, h.boot())
	}
	r.awaitMasters(started...)
}

// awaitMasters takes a process for each host.
func (r *rig) awaitMasters(started ...*process) {
	r.t.Helper()
	for i, h := range r.hosts {
		h.awaitReady(started[i])
	}
}

// up starts all masters, and then minions, and returns once those can take jobs.
func (r *rig) up(minions ...string) *rig {
	r.t.Helper()
	r.startMasters()
	r.awaitBalance()
	for i, id := range minions {
		var addrs []string
		for j := range r.hosts {
			addrs = append(addrs, r.hosts[(i+j)%len(r.hosts)].clients)
		}
		r.set(id, "master: ["+strings.Join(addrs, ", ")+"]")
	}
	r.startMinions(minions...)
	return r
}

func (h *host) client() *client.Client {
	settings, err := config.LoadMaster(h.rig.path(h.node))
	require.NoError(h.rig.t, err)
	return client.New(client.Config{Socket: settings.Socket(), Patience: patience})
}

// natron runs a command on this host.
func (h *host) natron(args ...string) result {
	h.rig.t.Helper()
	return h.rig.run(h.rig.on(h.node, "natron", args...))
}

// ok is [host.natron] for a command that must succeed. It returns the output.
func (h *host) ok(args ...string) string {
	h.rig.t.Helper()
	r := h.natron(args...)
	require.Zero(h.rig.t, r.code, "natron %q on %s:\n%s%s", args, h.node, r.stdout, r.stderr)
	return strings.TrimSpace(r.stdout)
}

func (h *host) status() api.Cluster {
	h.rig.t.Helper()
	status, err := h.client().Cluster(h.rig.t.Context())
	require.NoError(h.rig.t, err)
	return status
}

// awaitBalance waits until nothing is amiss, and each master has its two partitions.
func (r *rig) awaitBalance() {
	r.t.Helper()
	for _, h := range r.hosts {
		h.await("the cluster is in balance", func() bool {
			status := h.status()
			return len(status.Problems) == 0 && len(status.Masters) == len(r.hosts) &&
				!slices.ContainsFunc(status.Masters, func(m api.ClusterMaster) bool { return len(m.Partitions) != 2 })
		})
	}
}

func (r *rig) others(h *host) []*host {
	return slices.DeleteFunc(slices.Clone(r.hosts[:]), func(other *host) bool { return other == h })
}

func (h *host) processes() []*process {
	if h.nats == nil {
		return []*process{h.process}
	}
	return []*process{h.process, h.nats}
}

// sever has all that passes between this host and the others get lost, until mend is called.
func (h *host) sever() (mend func()) {
	for _, link := range h.links {
		link.deaf.Store(true)
	}
	return func() {
		for _, link := range h.links {
			link.cut() // what is left of a stream is of no use
			link.deaf.Store(false)
		}
	}
}
