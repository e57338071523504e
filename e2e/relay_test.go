package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/pki"
)

// site is a fleet whose master has the sites oslo, with the relays r1 and r2, and rome.
type site struct {
	*fleet
	// hub is where relays reach the master.
	hub string
}

// relayNode is a relay that listens.
type relayNode struct {
	*process
	addr, finger string
}

var (
	hubLine   = regexp.MustCompile(`relays on tls://(\S+),`)
	relayLine = regexp.MustCompile(`(?s)listens on tls://(\S+),.*master_finger: (\S+)\n`)
)

// startSite starts the master. The YAML in oslo is added to that site's settings.
func (l *lab) startSite(oslo string) *site {
	l.t.Helper()
	l.set("master", "publish_port: "+sparePort(l.t), fmt.Sprintf("sites:\n  oslo: {minions: ['oslo-*'], relays: ['%s', '%s'], %s}\n  rome: {minions: ['rome-*']}",
		l.relayFinger("r1"), l.relayFinger("r2"), oslo))
	f := l.startFleet()
	return &site{f, hubLine.FindStringSubmatch(f.master.stderr.String())[1]}
}

func (l *lab) relayKey(node string) (key nkeys.KeyPair, public string) {
	l.t.Helper()
	key, err := pki.OpenKey(l.t.Context(), l.path(node+"/etc/natron/pki/relay/relay.nkey"), "relay")
	require.NoError(l.t, err)
	public, err = key.PublicKey()
	require.NoError(l.t, err)
	return key, public
}

func (l *lab) relayFinger(node string) string {
	_, public := l.relayKey(node)
	return pki.Fingerprint([]byte(public))
}

// launchRelay starts a relay of oslo, and does not wait for its link.
func (s *site) launchRelay(node, masters string, settings ...string) *relayNode {
	s.t.Helper()
	s.write(node+"/relay", fmt.Sprintf("root_dir: .\nid: %s\nsite: oslo\ninterface: 127.0.0.1\nret_port: 0\nlog_level: info\nsyndic_master: [%s]\n%s\n",
		node, masters, strings.Join(settings, "\n")))
	p := s.start(s.on(node, "natron", "relay"))
	p.await("the relay listens", func() bool { return relayLine.MatchString(p.stderr.String()) })
	said := relayLine.FindStringSubmatch(p.stderr.String())
	return &relayNode{p, said[1], said[2]}
}

func (s *site) startRelay(node, masters string) *relayNode {
	s.t.Helper()
	r := s.launchRelay(node, masters)
	r.awaitText("the link to the master is up")
	return r
}

// behind starts a minion behind relays, and does not wait for it.
func (s *site) behind(id string, relays ...*relayNode) *process {
	s.t.Helper()
	var addrs, fingers []string
	for _, r := range relays {
		addrs, fingers = append(addrs, r.addr), append(fingers, "'"+r.finger+"'")
	}
	s.set(id, "log_level: info", "master: ["+strings.Join(addrs, ", ")+"]", "master_finger: ["+strings.Join(fingers, ", ")+"]")
	return s.launch(id)
}

func (s *site) startBehind(id string, relays ...*relayNode) *process {
	s.t.Helper()
	p := s.behind(id, relays...)
	p.await(id+" has started", func() bool { return s.starts(id) > 0 })
	return p
}

// gatedJob starts a job that sends no sign until the gate opens, and returns the command that waits for it.
func (s *site) gatedJob() *process {
	const id = "oslo-1"
	s.t.Helper()
	p := s.start(s.on("master", "natron", "exec", id, "cmd.run", "echo began >> @LAB@/out/log; "+gate+"; echo ended | tee -a @LAB@/out/log"))
	p.await("the job has begun", s.logged(1))
	// Orders are acknowledged in turn, so the master now knows that the job is taken.
	s.ok("exec", id, "test.ping")
	return p
}

// siteLink is a TCP proxy that can fail.
type siteLink struct {
	addr string
	// While down, new connections are closed. While deaf, what passes is lost.
	down, deaf atomic.Bool
	swallowed  atomic.Int64

	mu   sync.Mutex
	open []net.Conn
}

func (l *lab) newLink(to string) *siteLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(l.t, err)
	link := &siteLink{addr: listener.Addr().String()}
	l.t.Cleanup(func() { _ = listener.Close(); link.cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			link.mu.Lock()
			link.open = append(link.open, near, far)
			link.mu.Unlock()
			go link.pass(near, far)
			go link.pass(far, near)
		}
	}()
	return link
}

func (l *siteLink) pass(to io.WriteCloser, from io.ReadCloser) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || l.down.Load() {
			return
		}
		if l.deaf.Load() {
			l.swallowed.Add(int64(n))
		} else if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *siteLink) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.open {
		_ = conn.Close()
	}
}

func TestRelayCarriesJobsFilesAndPillar(t *testing.T) {
	l := newLab(t)
	l.write("pillar/top.sls", "base: {'oslo-1': [word]}")
	l.write("pillar/word.sls", "word: fjord")
	l.write("states/large", strings.Repeat("0123456789abcdef", 200_000))
	l.write("states/copy.sls", "@LAB@/out/{{ pillar.word }}:\n  file.managed:\n    - source: salt://large\n")
	l.set("master", "minion_grace: 60")
	s := l.startSite("")
	// The first master of the list is not there.
	gone := s.newLink(s.hub)
	gone.down.Store(true)
	r := s.startRelay("r1", gone.addr+", "+s.hub)
	s.startBehind("oslo-1", r)
	s.startMinions("web1", "oslo-direct")

	assert.JSONEq(t, `{"oslo-1": true, "oslo-direct": true, "web1": true}`, s.ok("exec", "*", "test.ping", "--static", "--out=json"))
	s.ok("exec", "oslo-1", "state.apply", "copy")
	copied, _ := s.read("out/fjord")
	assert.Len(t, copied, 3_200_000)
	assert.Contains(t, s.run(s.on("oslo-1", "salt-call", "pillar.get", "word")).stdout, "fjord")

	s.restartMaster()
	s.ok("exec", "oslo-1", "test.ping", "-t", "10") // sooner than its next heartbeat is due

	s.minions["oslo-1"].stop(syscall.SIGTERM)
	s.master.await("the master knows that the minion has left its relay", func() bool {
		return strings.Contains(s.natron("exec", "oslo-1", "test.ping", "-t", "1").stdout, "not attempted")
	})
	assert.Zero(t, r.stop(syscall.SIGTERM).code)
}

func TestRelayAsksTheMasterAboutKeys(t *testing.T) {
	l := newLab(t)
	l.set("master", "auto_accept: False")
	s := l.startSite("")
	r := s.startRelay("r1", s.hub)
	for _, id := range []string{"oslo-1", "oslo-2"} {
		s.behind(id, r).awaitText("natron key -a " + id)
		s.ok("key", "accept", "-y", id)
		s.awaitEvent("salt/minion/" + id + "/start")
	}

	s.ok("key", "reject", "-y", "--include-accepted", "oslo-1")
	s.minions["oslo-1"].awaitText("has ended")
	s.ok("exec", "oslo-2", "test.ping")
	assert.NotContains(t, s.minions["oslo-2"].stderr.String(), "has ended")

	// Another machine takes the id over, so that id stays accepted throughout.
	s.write("twin/minion", "root_dir: .\nid: oslo-2\nmaster: "+r.addr+"\n")
	twin := s.start(s.on("twin", "salt-minion"))
	twin.awaitText("natron key -a oslo-2")
	twin.stop(syscall.SIGTERM)
	s.ok("key", "accept", "-y", "--include-denied", "oslo-2")
	s.minions["oslo-2"].awaitText("has ended")

	for _, id := range []string{"rome-1", "web1"} {
		s.behind(id, r).awaitText("among the minions of the site oslo")
		r.awaitText("the minion " + id + " is refused")
		assert.NotContains(t, s.ok("key", "-L"), id)
	}
}

func TestMinionsFailOverBetweenRelays(t *testing.T) {
	for name, fail := range map[string]func(*process){"killed": func(p *process) { p.stop(syscall.SIGKILL) }, "stopped": (*process).pause} {
		t.Run(name, func(t *testing.T) {
			s := newLab(t).startSite("")
			r1, r2 := s.startRelay("r1", s.hub), s.startRelay("r2", s.hub)
			s.startBehind("oslo-1", r1, r2).awaitText("master=" + r1.addr)
			job := s.gatedJob()

			fail(r1.process)
			s.openGate()
			// This one starts while its first relay is of no use.
			s.startBehind("oslo-2", r1, r2)
			ended := job.wait()
			assert.Zero(t, ended.code, ended.stdout)
			assert.Contains(t, ended.stdout, "ended")
			assert.Equal(t, []string{"began", "ended"}, s.log())
			s.ok("exec", "oslo-*", "test.ping")
		})
	}
}

func TestEventsAndReturnsWaitThroughAnOutage(t *testing.T) {
	l := newLab(t)
	l.set("master", "minion_grace: 2")
	s := l.startSite("")
	link := s.newLink(s.hub)
	r := s.startRelay("r1", link.addr)
	minion := s.startBehind("oslo-1", r)
	job := s.gatedJob()

	link.down.Store(true)
	link.cut()
	r.awaitText("minions are sent away")
	s.openGate()
	minion.await("the job has ended", s.logged(2))
	sent := s.run(s.on("oslo-1", "salt-call", "event.send", "during/outage"))
	require.Zero(t, sent.code, sent.stderr)
	minion.awaitText("has no link to its master")
	assert.NotContains(t, minion.stderr.String(), "has not accepted")
	assert.Contains(t, s.natron("exec", "oslo-1", "test.ping", "-t", "1").stdout, "not attempted: it is not connected; no relay of the site oslo is heard")
	assert.True(t, job.running(), "the job is awaited long after the grace")
	assert.Empty(t, s.events("during/outage"))

	link.down.Store(false)
	ended := job.wait()
	assert.Zero(t, ended.code, ended.stdout)
	s.awaitEvent("during/outage")
	s.ok("exec", "oslo-1", "test.ping")
	assert.Len(t, s.events("during/outage"), 1)
	assert.Len(t, s.events("salt/job/*/ret/oslo-1"), 3, "the job and two pings")
	assert.Equal(t, []string{"began", "ended"}, s.log())
}

func TestAReturnThatTheLinkSwallowedIsRepeatedAtOnce(t *testing.T) {
	s := newLab(t).startSite("")
	link := s.newLink(s.hub)
	minion := s.startBehind("oslo-1", s.startRelay("r1", link.addr))
	const size = 100_000
	job := s.start(s.on("master", "natron", "exec", "oslo-1", "cmd.run", fmt.Sprintf("echo began >> @LAB@/out/log; %s; yes | head -c %d", gate, size)))
	job.await("the job has begun", s.logged(1))

	link.deaf.Store(true)
	s.openGate()
	job.await("the return is lost", func() bool { return link.swallowed.Load() > size })
	link.cut()
	link.deaf.Store(false)
	began := time.Now()
	assert.Zero(t, job.wait().code)
	assert.Less(t, time.Since(began), 20*time.Second, "the call's own time-out is 30 s")
	assert.NotContains(t, minion.stderr.String(), "has ended", "a short break costs no connection")
}

func TestJobsAtASiteAreLostInTheEnd(t *testing.T) {
	for name, reason := range map[string]string{"relay": "no relay of the site oslo is heard", "minion": "has been silent"} {
		t.Run("without its "+name, func(t *testing.T) {
			l := newLab(t)
			l.set("master", "minion_grace: 2")
			s := l.startSite(map[string]string{"relay": "outage_timeout: 5s", "minion": "outage_timeout: 1h"}[name])
			r := s.startRelay("r1", s.hub)
			minion := s.startBehind("oslo-1", r)
			job := s.gatedJob()
			map[string]*process{"relay": r.process, "minion": minion}[name].stop(syscall.SIGKILL)
			assert.Regexp(t, `lost: .*`+reason, job.wait().stdout)
		})
	}
}

func TestRelaySaysWhyItHasNoLink(t *testing.T) {
	s := newLab(t).startSite("")
	s.launchRelay("unknown", s.hub).awaitText("sites: {oslo: {relays: ['" + s.relayFinger("unknown") + "']}}")
	s.master.awaitText(s.relayFinger("unknown"))
	s.launchRelay("r1", s.busAddr()).awaitText("is a port for minions; set syndic_master_port")
	wary := s.launchRelay("r2", s.hub, "syndic_finger: '"+s.relayFinger("r1")+"'")
	wary.awaitText("is not the master that this relay knows")
	wary.awaitText("certificate is not pinned")
	assert.NotContains(t, wary.stderr.String(), "is up")
	assert.Contains(t, s.run(s.on("r2", "natron", "relay")).stderr, "stop that relay first")

	s.set("web1", "master: "+s.hub)
	s.launch("web1").awaitText("which is for relays")
}

func TestSettingsOfSitesAndRelays(t *testing.T) {
	l := newLab(t)
	const own = "root_dir: .\ninterface: 127.0.0.1\nret_port: 0\n"
	for _, c := range []struct{ file, text, want string }{
		{"relay", "syndic_master: 127.0.0.1:1", "site: it is missing"},
		{"relay", "site: oslo", "syndic_master: it is missing"},
		{"relay", "site: os.lo\nsyndic_master: 127.0.0.1:1", `relay:4: config: site: got "os.lo"`},
		{"relay", "site: oslo\nsyndic_master: 'a b'", `relay:5: config: syndic_master: got "a b"`},
		{"master", "syndic_master: 127.0.0.1:1", "site: it is missing"},
		{"master", "sites: {'a b': {minions: [x]}}", `master:4: config: sites.a b: got "a b"`},
		{"master", "sites: {oslo: [x]}", "sites.oslo: got a list, want a map"},
		{"master", "sites:\n  oslo: {relays: []}", "master:5: config: sites.oslo: minions is missing"},
		{"master", "sites:\n  oslo:\n    minion: [x]", `master:6: config: unknown setting "sites.oslo.minion"`},
		{"master", "sites: {oslo: {minions: [x], relays: [abc]}}", `sites.oslo: relays: got "abc"`},
		{"master", "sites: {oslo: {minions: [x], outage_timeout: 0}}", "sites.oslo.outage_timeout: got 0"},
	} {
		node := "bad" + rand.Text()
		l.write(node+"/"+c.file, own+c.text+"\n")
		r := l.run(l.on(node, "natron", "check"))
		assert.NotZero(t, r.code, c.text)
		assert.Contains(t, r.stdout+r.stderr, c.want)
	}

	nobody := l.newLink("") // leading nowhere, it closes every connection
	l.write("syndic/master", own+"file_roots: {base: [../states]}\npillar_roots: {base: [../pillar]}\nsite: oslo\nsyndic_master: "+nobody.addr+"\n")
	checked := l.run(l.on("syndic", "natron", "check"))
	assert.Zero(t, checked.code, checked.stdout)
	assert.NotContains(t, checked.stdout, "ignores")
	l.start(l.on("syndic", "salt-syndic")).awaitText("the master cannot be reached at " + nobody.addr)
}
