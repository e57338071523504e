package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/client"
)

// standIns take the place of every program that the examples use to change a machine.
// Each notes its call in out/calls, and fails if out/broken-NODE-PROGRAM exists.
// A node's packages are the lines NAME|VERSION of its file "packages", and the repositories have 2 of each.
const standIns = `#!/bin/sh
program=${0##*/} packages=@LAB@/$MINION/packages
echo "$MINION: $program $*" >> @LAB@/out/calls
[ -e "@LAB@/out/broken-$MINION-$program" ] && exit 1
install() { for name; do case $name in chrony* | rsync* | nginx*) echo "${name%%[=-]*}|2" >> "$packages" ;; esac; done; }
case "$program $*" in
dpkg-query*) sed 's/|\(.*\)/|all|\1|install ok installed|/' "$packages" ;;
rpm*) sed 's/|\(.*\)/|noarch|0:\1|installed|/' "$packages" ;;
apt-cache*) for name; do printf '%s:\n  Candidate: 2\n     2 500\n' "$name"; done ;;
*repoquery*) for name; do case $name in -*) ;; *) echo "$name|noarch|0:2" ;; esac; done ;;
*--simulate*) sed -n 's/^\(.*\)|1$/Inst \1 [1] (2 main)/p' "$packages" ;;
*check-update*) sed -n 's/^\(.*\)|1$/\1.noarch 2 main/p' "$packages" | grep . && exit 100 ;;
*' upgrade'*) sed 's/|1$/|2/' "$packages" > "$packages.new" && mv "$packages.new" "$packages" ;;
*' install '*) install "$@" ;;
esac
exit 0
`

const exampleSecret = "not-so-secret"

// example is a fleet whose master has a tree of ../examples.
type example struct{ *fleet }

func newExample(t *testing.T, name string) example {
	t.Helper()
	l := newLab(t)
	require.NoError(t, os.RemoveAll(l.path("master")))
	require.NoError(t, os.CopyFS(l.path("master"), os.DirFS("../examples/"+name)))
	require.NoError(t, os.RemoveAll(l.path("master/.natron")), "left by whoever has tried the example")
	l.set("master", "ret_port: 0", "http: {host: 127.0.0.1, port: 0}", "auto_accept: True")
	l.write("bin/stand-in", standIns)
	require.NoError(t, os.Chmod(l.path("bin/stand-in"), 0o755))
	for program := range strings.FieldsSeq("apt-cache apt-get curl dnf docker dpkg-query journalctl logger rpm shutdown systemctl") {
		require.NoError(t, os.Symlink("stand-in", l.path("bin/"+program)))
	}
	return example{&fleet{lab: l, minions: map[string]*process{}}}
}

// fillIn changes a value in the tree's pillar, as its README says to.
func (e example) fillIn(file, sample, own string) {
	e.t.Helper()
	text, _ := e.read("master/pillar/" + file)
	require.Contains(e.t, text, sample)
	e.write("master/pillar/"+file, strings.Replace(text, sample, own, 1))
}

func (e example) daemon(node, kind string) *exec.Cmd {
	cmd := e.on(node, "natron", kind)
	cmd.Env = append(cmd.Env, "PATH="+e.path("bin")+":"+os.Getenv("PATH"), "MINION="+node,
		"GITHUB_WEBHOOK_SECRET="+exampleSecret, "ALERTMANAGER_TOKEN="+exampleSecret)
	return cmd
}

func (e example) serve() { e.master = e.start(e.daemon("master", "master")).ready() }

// boot starts a web server, for the first time or again.
func (e example) boot(id string) {
	e.t.Helper()
	before := e.starts(id)
	e.write(id+"/minion", fmt.Sprintf("root_dir: .\nid: %s\nmaster: %s\ngrains: {role: web}\n", id, e.busAddr()))
	e.minions[id] = e.start(e.daemon(id, "minion"))
	e.minions[id].await(id+" has started", func() bool { return e.starts(id) > before })
}

// calls returns the calls of a stand-in, on all nodes.
func (e example) calls(program string) []string {
	text, _ := e.read("out/calls")
	return slices.DeleteFunc(strings.Split(text, "\n"), func(call string) bool { return !strings.Contains(call, ": "+program+" ") })
}

// nthRun returns the id of a rule's nth run, from 1, once there is one.
func (e example) nthRun(rule string, n int) string {
	e.t.Helper()
	var ids []string
	e.master.await(fmt.Sprintf("%s has %d runs", rule, n), func() bool {
		runs, err := e.client().Runs(e.t.Context(), client.RunFilter{Rule: rule})
		require.NoError(e.t, err)
		ids = nil
		for _, run := range runs {
			if run.Parent == "" {
				ids = append(ids, run.ID)
			}
		}
		return len(ids) >= n
	})
	slices.Sort(ids)
	return ids[n-1]
}

func (e example) text(name string) string {
	text, _ := e.read(name)
	return text
}

func TestExampleDeploy(t *testing.T) {
	e := newExample(t, "deploy")
	e.fillIn("shop.sls", "/srv/shop", "@LAB@/{{ grains['id'] }}/shop")
	e.serve()
	for _, id := range []string{"web1", "web2"} {
		e.write(id+"/shop/compose.yaml", "")
		e.boot(id)
	}
	ada := e.newToken("ada", "approve:deploy", "--group", "ops").Text
	release := func(n int, sha string) string {
		body := `{"ref": "refs/heads/main", "deleted": false, "after": "` + sha + `"}`
		e.master.taken("github", body, "Content-Type: application/json", "X-GitHub-Event: push", "X-Hub-Signature-256: sha256="+signature(exampleSecret, body))
		id := e.awaitStatus(e.nthRun("deploy", n), waiting).ID
		assert.NotContains(t, e.text("web1/shop/.env"), sha, "nothing ships before the approval")
		r := e.afar(e.master, ada, "runs", "approve", id)
		require.Zero(t, r.code, r.stderr)
		return id
	}
	assert.Equal(t, http.StatusUnauthorized, e.master.hook("github", "{}"))

	e.awaitStatus(release(1, "4f2a9c1"), succeeded)
	const up = ": docker compose up --detach"
	assert.Equal(t, []string{
		"master: docker build --push --tag registry.example.com/shop:4f2a9c1 https://github.com/example/shop.git#4f2a9c1", "web1" + up, "web2" + up,
	}, e.calls("docker"))

	e.breaks("web2-curl")
	e.awaitStatus(release(2, "b7e03d5"), failed)
	assert.ElementsMatch(t, []string{"web1" + up, "web2" + up, "web1" + up, "web2" + up}, e.calls("docker")[4:])
	for _, id := range []string{"web1", "web2"} {
		assert.Equal(t, "IMAGE=registry.example.com/shop:4f2a9c1\n", e.text(id+"/shop/.env"))
	}
}

func TestExampleAlerts(t *testing.T) {
	e := newExample(t, "alerts")
	pages := make(chan string, 8)
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what did arrive is compared
		pages <- string(body)
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(pager.Close)
	e.fillIn("pager.sls", "https://pager.example.com", pager.URL)
	e.fillIn("pager.sls", "your-key", strings.TrimSpace(e.piped("master", password, "secret", "encrypt").stdout))
	e.serve()
	e.boot("web1")
	alert := func(status, name, fingerprint string) {
		body := fmt.Sprintf(`{"version": "4", "alerts": [{"status": %q, "labels": {"alertname": %q, "host": "web1"}, "fingerprint": %q}]}`, status, name, fingerprint)
		e.master.taken("alerts", body, "Content-Type: application/json", "Authorization: Bearer "+exampleSecret)
	}

	alert("firing", "NginxDown", "1234e5")
	id := e.awaitStatus(e.nthRun("remediate", 1), waiting).ID
	assert.Equal(t, []string{"web1: systemctl restart nginx"}, e.calls("systemctl"))
	alert("resolved", "NginxDown", "1234e5")
	e.awaitStatus(id, succeeded)
	assert.Empty(t, pages)

	e.fillIn("remedies.sls", "10m", "0.05")
	alert("firing", "DiskFilling", "0123456")
	e.awaitStatus(e.nthRun("remediate", 2), failed)
	assert.Equal(t, []string{"web1: journalctl --vacuum-size=500M"}, e.calls("journalctl"))
	require.Len(t, pages, 1)
	assert.JSONEq(t, `{"routing_key": "`+password+`", "event_action": "trigger", "dedup_key": "0123456",
		"payload": {"summary": "DiskFilling on web1 outlasts its remedy", "source": "natron", "severity": "critical"}}`, <-pages)
}

func TestExampleProvision(t *testing.T) {
	e := newExample(t, "provision")
	e.fillIn("base.sls", "/etc/motd", "@LAB@/out/motd")
	e.write("web1/packages", "bash|2\n")
	e.serve()
	e.boot("web1")
	e.awaitStatus(e.nthRun("provision", 1), succeeded)
	assert.ElementsMatch(t, []string{"bash|2", "chrony|2", "rsync|2", "nginx|2"}, strings.Fields(e.text("web1/packages")))
	assert.Contains(t, e.text("out/motd"), "web1 is managed by natron")
	assert.Len(t, e.events("provision/web1/done"), 1)

	e.minions["web1"].stop(syscall.SIGTERM)
	e.boot("web1")
	e.settle()
	assert.Len(t, e.runs("--rule", "provision"), 1, "a restart provisions nothing")
	assert.JSONEq(t, `{"web1": true}`, e.returns("-G", "provisioned:True", "test.ping"))
}

func TestExamplePatching(t *testing.T) {
	e := newExample(t, "patching")
	e.write("web1/packages", "openssl|1\n")
	e.write("web2/packages", "openssl|2\n")
	e.serve()
	e.boot("web1")
	e.boot("web2")
	require.Equal(t, 2, strings.Count(e.returns("*", "cmd.which", "shutdown"), e.path("bin/shutdown")), "only a stand-in may be asked to reboot")

	e.ok("trigger", "patch")
	id := e.nthRun("patch", 1)
	e.master.await("web1 is awaited", func() bool { return len(e.events("natron/run/*/waiting")) > 0 || e.show(id).Status.Ended() })
	require.Equal(t, []string{"web1: shutdown -r now"}, e.calls("shutdown"))
	assert.NotContains(t, e.text("out/calls"), "web2:")
	e.minions["web1"].stop(syscall.SIGTERM)
	e.boot("web1")
	e.awaitStatus(id, succeeded)
	assert.Equal(t, "openssl|2\n", e.text("web1/packages"))
	assert.Len(t, e.calls("shutdown"), 1, "web2 got no upgrade")
	assert.Equal(t, []string{"web1: systemctl is-system-running --wait", "web2: systemctl is-system-running --wait"}, e.calls("systemctl"))

	e.breaks("web1-systemctl")
	e.ok("trigger", "patch")
	id = e.awaitStatus(e.nthRun("patch", 2), failed).ID
	e.settle()
	assert.Equal(t, []string{"master: logger -t natron patching failed in run " + id}, e.calls("logger"))
}
