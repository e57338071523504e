package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const bridgePassword = "s3cret-of-the-bridge"

// realSalt is Salt's own master, salt-api and minions, on loopback. Its state tree is salt/states.
type realSalt struct {
	*lab
	bin, url string
	client   *http.Client // which trusts salt-api
	daemons  map[string]*process
}

// customRunner is a runner that natron cannot have.
const customRunner = `import os, time

def note(word, *more, hold=None):
    with open("@LAB@/out/log", "a") as log:
        log.write(word + "\n")
    while hold and os.path.isdir("@LAB@/out") and not os.path.exists("@LAB@/out/" + hold):
        time.sleep(0.05)
    return {"word": word, "more": more}

def boom():
    raise ValueError("the runner broke")
`

// startRealSalt skips the test unless Salt's commands are on PATH. natron has no link named salt-api.
// tokenLife is in seconds.
func startRealSalt(t *testing.T, tokenLife int, minions ...string) *realSalt {
	t.Helper()
	s := prepareRealSalt(t, tokenLife, minions...)
	s.startDaemons()
	for _, id := range minions {
		s.launch("salt-minion", id)
	}
	for _, id := range minions {
		s.daemons["salt-minion "+id].awaitText(minionReady)
	}
	return s
}

const minionReady = "Minion is ready to receive requests!"

// prepareRealSalt is [startRealSalt] up to the settings.
func prepareRealSalt(t *testing.T, tokenLife int, minions ...string) *realSalt {
	t.Helper()
	api, err := exec.LookPath("salt-api")
	if err != nil {
		t.Skip("needs Salt's salt-master, salt-api and salt-minion on PATH")
	}
	account, err := user.Current()
	require.NoError(t, err)
	s := &realSalt{lab: makeLab(t), bin: filepath.Dir(api), daemons: map[string]*process{}}
	ports := []string{sparePort(t), sparePort(t), sparePort(t)}
	s.url = "https://127.0.0.1:" + ports[2]
	s.writeCertificate()
	s.write("salt/runners/custom.py", customRunner)
	s.write("salt/states/top.sls", "")
	common := "user: " + account.Username + "\nenable_fqdns_grains: False\n"
	s.write("salt/master/master", common+fmt.Sprintf(`id: saltmaster
root_dir: @LAB@/salt/master
interface: 127.0.0.1
publish_port: %s
ret_port: %s
worker_threads: 3
timeout: 30
token_expire: %d
auto_accept: True
file_roots: {base: [@LAB@/salt/states]}
pillar_roots: {base: [@LAB@/salt/pillar]}
runner_dirs: [@LAB@/salt/runners]
sharedsecret: %s
external_auth:
  sharedsecret:
    natron: ['.*', '@runner', '@wheel']
    guest: [test.ping]
netapi_enable_clients: [local_async, runner, runner_async, wheel]
rest_cherrypy: {host: 127.0.0.1, port: %s, ssl_crt: @LAB@/salt/api.crt, ssl_key: @LAB@/salt/api.key}
`, ports[0], ports[1], tokenLife, bridgePassword, ports[2]))
	for _, id := range minions {
		s.write("salt/"+id+"/minion", common+fmt.Sprintf(`id: %s
root_dir: @LAB@/salt/%[1]s
master: 127.0.0.1
master_port: %s
grains: {role: web}
acceptance_wait_time: 1
random_reauth_delay: 1
recon_max: 500
return_retry_tries: 20
`, id, ports[1]))
	}
	return s
}

// writeCertificate gives salt-api the certificate of Go's test servers, which is good for loopback.
func (s *realSalt) writeCertificate() {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(s.t, err)
	s.write("salt/api.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.write("salt/api.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.client = server.Client()
}

func (s *realSalt) program(name, node string, args ...string) *exec.Cmd {
	cmd := s.command("env", append([]string{"MINION=" + node, filepath.Join(s.bin, name), "-c", s.path("salt/" + node)}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 1 // a runner that has left the group may hold the output open
	return cmd
}

func (s *realSalt) launch(name, node string) *process {
	p := s.start(s.program(name, node, "-l", "info"))
	s.t.Cleanup(func() {
		if p.running() {
			_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // it may end meanwhile
		}
	})
	s.daemons[name+" "+node] = p
	return p
}

func (s *realSalt) startDaemons() {
	s.launch("salt-master", "master").awaitText("Worker binding to socket")
	s.launch("salt-api", "master").awaitText("Bus STARTED")
}

// crash kills a daemon with all its processes.
func (s *realSalt) crash(name, node string) {
	p := s.daemons[name+" "+node]
	require.NoError(s.t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL))
	p.wait()
}

// fire has a Salt minion send an event.
func (s *realSalt) fire(minion, tag, data string) {
	r := s.run(s.program("salt-call", minion, "event.send", tag, data))
	require.Zero(s.t, r.code, r.stdout+r.stderr)
}

// startBridged starts a master with a bridge, and returns once that hears Salt.
func (l *lab) startBridged(settings string, own ...string) *fleet {
	l.t.Helper()
	l.write("master/salt.pw", bridgePassword+"\n")
	l.write("master/master.d/bridge.conf", "salt_bridge: {eauth: sharedsecret, username: natron, password_file: salt.pw, "+settings+"}\n")
	f := l.startFleet(own...)
	f.awaitEvent("natron/bridge/up")
	return f
}

// answers returns how a run's first job ended, by minion.
func (r shownRun) answers() map[string]string {
	all := map[string]string{}
	for _, a := range r.Jobs[0].Answers {
		all[a.Minion] = strings.TrimSuffix(string(a.Status)+": "+a.Reason, ": ")
	}
	return all
}
