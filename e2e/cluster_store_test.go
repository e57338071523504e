package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithoutAQuorumMastersRefuse(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := newLab(t)
		l.write("states/ask.sls", stepOf("ask", "natron.approval", "name: Go?")+onMinions("do", "m1", "echo done >> @LAB@/out/log", "timeout: 600"))
		r := newRig(l).up("m1")
		id := r.begin("ask")
		r.awaitStatus(id, waiting)
		for _, h := range r.hosts[1:] {
			for _, p := range h.processes() {
				p.stop(syscall.SIGKILL)
			}
		}
		assert.Equal(t, http.StatusServiceUnavailable, r.master.hook("unheard", "{}"))
		r.master.awaitReadiness(http.StatusServiceUnavailable)
		assert.Contains(t, r.refusal("runs", "approve", id, "--as", "ada"), "no quorum")
		assert.Contains(t, r.natron("cluster", "status").stdout, "no quorum")
		status, _ := r.master.request(http.MethodGet, "/healthz", "", "")
		assert.Equal(t, http.StatusOK, status)

		r.nth(1).awaitReady(r.nth(1).boot())
		r.master.awaitReadiness(http.StatusOK)
		r.ok("runs", "approve", id, "--as", "ada")
		r.awaitStatus(id, succeeded)
		assert.Equal(t, []string{"done"}, r.log())
	})
}

func TestAMasterThatWaitsForItsClusterIsNotTakenForAbsent(t *testing.T) {
	l := newLab(t)
	r := l.newRig(false)
	p := r.nth(0).boot()
	p.await("the command says that it waits", func() bool {
		return strings.Contains(r.natron("cluster", "status", "-t", "0").stderr, "waiting for its cluster")
	})
	l.write("m1/minion", "root_dir: .\nid: m1\nmaster: "+r.nth(0).clients+"\n")
	l.start(l.on("m1", "natron", "minion")).awaitText("is without its cluster")

	assert.Zero(t, p.stop(syscall.SIGTERM).code)
	assert.Contains(t, r.natron("cluster", "status", "-t", "0").stderr, "no master is running")
}

func TestALoneMastersDataFoundsACluster(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := newLab(t)
		lone, _ := l.read("master/master")
		restoreSample(l, filepath.Join(samples, "1")).master.stop(syscall.SIGTERM)
		require.NoError(t, os.Remove(l.path("master/master.d/ports.conf")))
		r := newRig(l)
		assert.Contains(t, r.refusal("master"), "has the data of a lone master")
		// The sample itself, as its timers are yet to fire.
		r.ok("restore", "--set-aside", sampleArchive)
		// Others that were quicker would found an empty cluster.
		founder := r.hosts[0].boot()
		founder.awaitText("a new cluster needs 3 servers")
		r.awaitMasters(founder, r.hosts[1].boot(), r.hosts[2].boot())
		r.awaitBalance()
		r.set("m1", "master: "+r.nth(1).clients)
		checkSampleHistory(r.fleet)
		checkSampleControls(r.fleet)
		finishSampleRuns(r.fleet)
		checkSampleTimers(r.fleet)

		r.write("states/ask.sls", stepOf("ask", "natron.approval", "name: Go?"))
		id := r.nth(2).ok("orch", "--async", "ask")
		r.awaitStatus(id, waiting)
		r.nth(1).ok("backup", "cluster.backup")
		for _, h := range r.hosts {
			h.stop(syscall.SIGKILL)
		}
		r.write("master/master", lone)
		assert.Contains(t, r.refusal("master"), "belongs to a cluster")
		r.ok("restore", "--set-aside", "cluster.backup")
		r.master = r.startMaster()
		checkSampleHistory(r.fleet)
		assert.EqualValues(t, "throttled", r.outcomeOf("sample/throttled").Outcome)
		r.ok("runs", "approve", id, "--as", "ada")
		r.awaitStatus(id, succeeded)
	})
}

func TestAClusterKeepsWhatItHas(t *testing.T) {
	l := newLab(t)
	l.startMaster().stop(syscall.SIGTERM)
	l.ok("backup", "other.backup")
	require.NoError(t, os.RemoveAll(l.path("master/var")))
	r := l.newRig(false).up()
	late := r.nth(2)
	assert.Equal(t, r.nth(0).ok("key", "-F"), late.ok("key", "-F"))
	late.stop(syscall.SIGTERM)
	assert.Contains(t, late.natron("backup", "stopped.backup").stderr, "back up one that runs")

	late.ok("restore", "--set-aside", "other.backup")
	assert.Contains(t, late.natron("master").stderr, "is not restored, as the cluster has data already")
	require.NoError(t, os.Remove(l.path("master3/var/lib/natron/master/restore.pending")))
	l.write("master3/etc/natron/pki/master/secrets.key", strings.Repeat("00", 32))
	assert.Contains(t, late.natron("master").stderr, "secrets.key here is another")

	// A master that has lost its disk gets all back from the others.
	id := r.id("emit", "meanwhile")
	require.NoError(t, errors.Join(os.RemoveAll(l.path("master3/etc")), os.RemoveAll(l.path("master3/var"))))
	late.awaitReady(late.boot())
	r.awaitBalance()
	assert.Contains(t, late.ok("why", id), "meanwhile")
}

func TestRetentionInACluster(t *testing.T) {
	l := storeLab(t, "keep_jobs_seconds: 2")
	r := l.newRig(false).up()
	open, ended := r.startByHook("ask", waiting).ID, r.startByHook("fail", failed).ID
	away := r.nth(2)
	away.stop(syscall.SIGTERM)
	later := r.nth(1).ok("orch", "--async", "child")
	r.awaitGone(later)
	away.awaitReady(away.boot())
	for _, h := range r.hosts {
		h.await("the run is gone on "+h.node, func() bool { return strings.Contains(h.natron("runs", "show", ended).stderr, "is gone") })
	}
	away.ok("runs", "approve", open, "--as", "ada")
	r.master.await("the open run has gone on", r.logged(1))
}

func TestAStrangerCannotJoinACluster(t *testing.T) {
	l := newLab(t)
	r := l.newRig(false).up()
	stranger := r.nth(2)
	stranger.stop(syscall.SIGTERM)
	l.write("wrong", strings.Repeat("x", 32))
	settings, _ := l.read("master3/master")
	l.write("master3/master", strings.Replace(settings, "../secret", "../wrong", 1))
	p := stranger.boot()
	p.awaitText("has another secret_file")
	assert.Len(t, r.nth(0).status().Masters, 2)
	assert.Zero(t, p.stop(syscall.SIGTERM).code)

	// Nothing comes in the clear but the greeting, and nothing at all to a client without the certificate.
	conn, err := net.Dial("tcp", r.nth(0).routes)
	require.NoError(t, err)
	defer conn.Close()
	secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	_, err = secure.Read(make([]byte, 1))
	assert.ErrorContains(t, err, "certificate required")
}

func TestMistakenIDsInAClusterAreNamed(t *testing.T) {
	l := newLab(t)
	r := l.newRig(false)
	settings, _ := l.read("master3/master")
	rename := func(id string) { l.write("master3/master", strings.Replace(settings, "id: master3", "id: "+id, 1)) }

	rename("master2")
	twins := []*process{r.nth(1).boot(), r.nth(2).boot()}
	twins[1].await("one of them tells of the other", func() bool {
		return strings.Contains(twins[0].stderr.String()+twins[1].stderr.String(), "two masters have one id")
	})
	for _, p := range twins {
		p.stop(syscall.SIGTERM)
	}

	rename("master3")
	r.up()
	r.nth(2).stop(syscall.SIGTERM)
	rename("other")
	refused := r.nth(2).natron("master")
	assert.Equal(t, 1, refused.code)
	assert.Contains(t, refused.stderr, `knows this master as "master3"`)
}

func TestUnfitNATSServersAreRefusedByName(t *testing.T) {
	for info, want := range map[string]string{
		`INFO {"server_name":"old-one","version":"2.9.10","jetstream":true}`: "the NATS server old-one at ADDR has version 2.9.10, and natron needs 2.11 or later",
		`INFO {"server_name":"bare","version":"2.15.3"}`:                     "the NATS server bare at ADDR has no JetStream",
		`INFO {"server_name":"open","version":"2.15.3","jetstream":true}`:    "`natron cluster nats-config` writes",
		`220 mail ready`: "ADDR is not a NATS server",
	} {
		t.Run(want, func(t *testing.T) {
			l := newLab(t)
			listener, port := listen(t)
			go func() {
				if conn, err := listener.Accept(); err == nil {
					fmt.Fprint(conn, info+"\r\n")
					_ = conn.Close()
				}
			}()
			l.write("secret", clusterSecret)
			l.set("master", "cluster: {secret_file: ../secret, nats: ['127.0.0.1:"+port+"']}")
			assert.Contains(t, l.refusal("master"), strings.ReplaceAll(want, "ADDR", "127.0.0.1:"+port))
			assert.NoDirExists(t, l.path("master/var/lib/natron/master/cluster"), "which would keep the master from going on alone")
		})
	}
}

func TestFaultyClusterSettings(t *testing.T) {
	l := newLab(t)
	l.write("short", "hunter2\n")
	const three = "masters: [127.0.0.1:1, 127.0.0.1:2, 127.0.0.1:3]"
	for block, want := range map[string]string{
		"masters: [a, b], secret_file: s":          "masters lists 2, and takes 3 to 5",
		"masters: [a, b, a], secret_file: s":       "a:4507 is there twice",
		three:                                      "secret_file is missing",
		three + ", secret_file: ../short":          "has 7 characters, and needs at least 32",
		three + ", secret_file: ../absent":         "openssl rand",
		three + ", nats: n, secret_file: s":        "not both",
		"nats: ['nats://me:pw@n'], secret_file: s": "takes no login",
		"master: [a, b, c], secret_file: s":        `unknown setting "cluster.master"`,
		three + ", secret_file: s}\nsalt_bridge: {url: 'http://127.0.0.1:1', username: u, password_file: p": "a cluster cannot have one",
	} {
		l.write("master/master.d/cluster.conf", "cluster: {"+block+"}")
		said := l.refusal("master")
		assert.Contains(t, said, want)
		assert.Contains(t, said, "cluster.conf:")
	}
}
