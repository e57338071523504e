package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
)

// newConsoleLab has the rule "ship", whose runbook waits at the gate, asks, and then works on a minion.
func newConsoleLab(t *testing.T) *lab {
	chromium(t)
	l := makeLab(t) // not in parallel, as a browser needs the machine
	l.rules(`
- name: ship
  tag: salt/netapi/hook/ship
  when: data.post.branch == "main"
  pillar: {version: "$[[ data.post.version ]]"}
  params:
    version: {}
    canaries: {type: integer, default: 1}
    zones: {type: list, default: [east], choices: [east, west]}
  orchestrate: ship
`)
	l.write("states/ship.sls", `
build:
  cmd.run:
    - name: `+gate+`; echo built >> @LAB@/out/log
ask:
  natron.approval:
    - name: Ship {{ pillar['version'] }}?
    - require: [build]
roll:
  salt.state:
    - tgt: web*
    - sls: app
    - pillar: $[[ pillar ]]
    - require: [ask]
`)
	l.write("states/app.sls", `
health:
  cmd.run:
    - name: test ! -e @LAB@/out/sick || { echo the index is missing >&2; exit 1; }
settings:
  file.managed:
    - name: @LAB@/out/app.conf
    - contents: release = {{ pillar['version'] }}
    - require: [health]
`)
	return l
}

func (l *lab) admin() string { return l.newToken("ada", "admin").Text }

func TestConsoleFromLoginToRetry(t *testing.T) {
	l := newConsoleLab(t)
	l.set("master", "sharedsecret: open-sesame", "external_auth: {sharedsecret: {ada: [{'@natron': [read, approve, retry]}]}}")
	l.write("out/sick", "")
	l.write("out/app.conf", "release = v1\n")
	m := l.startFleet("web1").master
	b := l.browse(m.httpURL)

	b.open("/ui/runs")
	b.fill("[name=username]", "ada\twrong\r")
	b.sees("[role=alert]", "Not authenticated")
	b.press(strings.Repeat("\b", len("wrong")) + "open-sesame\r")
	b.sees(".empty", "Nothing has run yet")

	require.Equal(t, http.StatusOK, m.hook("ship", `{"branch": "main", "version": "v2"}`))
	b.click("a.main", "ship")
	b.sees("h1", "running")
	assert.Equal(t, 3, b.count(".node"))
	assert.False(t, b.shows("button", "Cancel"), "she may not cancel")
	l.openGate()
	b.sees(".approval", "Ship v2?")
	b.fill("[name=reason]", "looks fine\r")
	b.click("button", "Approve")

	b.sees(".trail", "health: the index is missing")
	b.sees(".answer", "web1")
	id := l.runs("--rule", "ship")[0].ID
	assert.Contains(t, l.ok("runs", "show", id), "looks fine")
	require.NoError(t, os.Remove(l.path("out/sick")))
	b.click("button", "Retry")
	b.click("dialog button", "Retry the run")
	b.sees("h1", "succeeded")
	b.sees(".removed", "-release = v1")
	b.sees(".added", "+release = v2")
	assert.Equal(t, []string{"built"}, l.log())

	b.click(".tabs a", "Rendered SLS")
	b.sees(".data", "Ship v2?")
	b.open("/ui/runs/" + id + "/causes")
	b.sees(".chain", "salt/netapi/hook/ship")
	b.click("[aria-label='Log out']", "")
	b.sees("button", "Log in")
	assert.JSONEq(t, "[]", l.ok("token", "list", "--out=json"))
}

func TestConsoleShowsEventsAsText(t *testing.T) {
	const hostile = `<script>window.ran = 1</script><img src=x onerror="window.ran = 1">`
	l := newConsoleLab(t)
	l.openGate()
	m := l.startMaster()
	b := l.console(m, "/ui/events", l.admin())
	assert.Empty(t, eval[string](b, "location.hash + document.cookie"), "no script can read the token")

	require.Equal(t, http.StatusOK, m.hook("ship", fmt.Sprintf(`{"branch": "main", "version": %q, "title": "abc\u202e\u001b"}`, hostile)))
	require.Equal(t, http.StatusOK, m.hook("ship", `{"branch": "draft"}`))
	b.sees(".reaction", `data.post.branch is "draft"`)
	b.fill("[name=text]", "ONERROR")
	b.await("one event", func() bool { return b.count(".events > li") == 1 })
	assert.Equal(t, "?text=ONERROR", eval[string](b, "location.search"))
	b.click("a.main", "hook/ship")
	b.sees(".data", hostile)
	b.sees(".data", `abc\u202e\u001b`)
	b.click(".chain a[href^='/ui/runs/']", "ship")
	b.sees(".approval", hostile)
	assert.Zero(t, b.count("#app script, main img"))
	assert.False(t, eval[bool](b, "'ran' in window"))
	assert.Equal(t, "TypeError", eval[string](b, "(() => { try { document.body.innerHTML = 'x' } catch (e) { return e.name } })()"), "the policy bars markup")
}

func TestConsoleRules(t *testing.T) {
	l := newConsoleLab(t)
	m := l.startFleet("web1").master
	b := l.console(m, "/ui/rules", l.admin())

	b.fill("textarea", `{"tag": "salt/netapi/hook/ship", "data": {"post": {"branch": "main", "version": "v7"}}}`)
	b.click("button", "See what would run")
	b.sees(".try", "salt.state on web1")
	assert.Empty(t, l.runs())
	assert.Empty(t, l.events("salt/netapi/*"))

	b.click("button", "Pause")
	b.sees(".badge", "paused")
	assert.Equal(t, "ada", l.listedRules()[0].PausedBy)
	b.click("a.main", "ship")
	b.sees("h1", "ship")
	b.click("button", "Resume")
	b.sees("h1", "active")

	b.fill("#param0", "v3\t5")
	l.ok("emit", "something/else") // a live update must leave the form as it is
	b.click(".chips label", "west")
	b.click("button", "Start ship")
	b.sees("h1", "running")
	run := l.show(l.runs()[0].ID)
	assert.JSONEq(t, `{"version": "v3", "canaries": 5, "zones": ["east", "west"]}`, run.Pillar.String())
	b.click("button", "Cancel")
	b.click("dialog button", "Cancel the run")
	b.sees(".notice", "Cancelled by ada")
}

func TestConsoleMinions(t *testing.T) {
	l := newConsoleLab(t)
	l.write("master/master.d/keys.conf", shortGrace) // after which a silent minion is down
	f := l.startFleet("web1", "web2")
	f.minions["web1"].stop(syscall.SIGTERM)
	b := l.console(f.master, "/ui/", l.admin())
	b.sees(".tile", "1 down")

	f.master.stop(syscall.SIGTERM)
	b.sees(".live", "Offline")
	l.write("master/master.d/keys.conf", "auto_accept: False\n")
	f.master = l.startMaster()
	b.sees(".live", "Live")
	l.ok("key", "delete", "web2", "-y")
	b.press("gm")
	b.click("button", "Accept")
	b.click("dialog button", "Accept the key")
	b.sees("tr", "up\tweb2")
	job := l.async("web2", "cmd.run", gate)
	b.sees("tr", "1 job")
	b.press("jj\r")
	b.sees(".data", "id: web2")
	b.click("a.main", "cmd.run")
	b.sees(".facts", job)
	b.sees(".answer", "awaited")
	assert.False(t, b.shows(".answer", "null"))
	l.openGate()
	b.sees("h1", "succeeded")
	b.open("/ui/minions/web2")
	b.sees(".items li:has(.good)", "cmd.run")
}

func TestConsoleKeepsToScopes(t *testing.T) {
	l := newConsoleLab(t)
	l.openGate()
	m := l.startMaster()
	l.write("states/other.sls", "a: test.nop")
	other := l.id("orch", "other", "--async")
	require.Equal(t, http.StatusOK, m.hook("ship", `{"branch": "main", "version": "v2"}`))
	token := l.newToken("bob", "approve:ship")
	b := l.console(m, "/ui/", token.Text)
	assert.Equal(t, 2, b.count(".sections a"))
	b.sees("tr", "needs approval")
	assert.Equal(t, 1, b.count("tr.row"))

	b.open("/ui/runs/" + other)
	b.sees(".empty", "You may not see this")
	for _, path := range []string{"outline", "context", "steps/0"} {
		status, _ := m.request(http.MethodGet, "/api/v1/runs/"+other+"/"+path, token.Text, "")
		assert.Equal(t, http.StatusForbidden, status, path)
	}
	l.ok("token", "revoke", token.ID)
	b.sees("[role=alert]", "Your session has ended")

	b.open("/ui/#token=" + l.newToken("eve", "pause:ship").Text)
	b.sees("h1", "Rules")
	assert.Equal(t, 1, b.count(".sections a"))
}

func TestConsoleRefusesOtherSites(t *testing.T) {
	l := newConsoleLab(t)
	m := l.startMaster()
	b := l.console(m, "/ui/rules", l.admin())
	// Another port of the same host gets past SameSite.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>elsewhere") }))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	const pause = `fetch(%s, {method: 'POST', credentials: 'include', body: '{"rule": "ship"}', ...%s}).then(r => r.type, e => e.name)`
	url := m.httpURL + "/api/v1/rules/pause"
	assert.Equal(t, "opaque", eval[string](b, pause, url, map[string]string{"mode": "no-cors"}))
	assert.Equal(t, "TypeError", eval[string](b, pause, url, map[string]map[string]string{"headers": {"Natron-Console": "1"}}))
	assert.False(t, l.listedRules()[0].Paused)
}

func TestConsoleWithALargeRun(t *testing.T) {
	l := newConsoleLab(t)
	l.write("states/large.sls", `
{% for i in range(499) %}
step {{ i }}: test.nop
{% endfor %}
everywhere:
  salt.function:
    - name: test.ping
    - tgt: [web1{% for i in range(9999) %}, absent{{ i }}{% endfor %}]
    - tgt_type: list
`)
	m := l.startFleet("web1").master
	l.natron("orch", "large")
	run := l.runs()[0]
	require.Equal(t, orchestrate.StatusFailed, run.Status)
	b := l.console(m, "/ui/runs/"+run.ID, l.admin())
	b.sees(".pager", "1–50 of 10,000")
	assert.False(t, b.shows(".comment", "absent"), "the step's comment does not list them all again")
	assert.Equal(t, 500, b.count(".timeline li"))
	b.click(".choice a", "1 ok")
	b.sees(".answer", "web1")
	assert.Equal(t, 1, b.count(".answer"))
	b.fill("[name=find]", "step 49")
	b.await("ten steps", func() bool { return b.count(".timeline li") == 10 })
}

func TestServingDemoFitsAPhone(t *testing.T) {
	chromium(t)
	l := newLab(t)
	demo := l.start(l.command("natron", "demo", "--serve"))
	demo.awaitText("Ctrl-C")
	link := regexp.MustCompile(`(http://\S+)(/ui/\S+)`).FindStringSubmatch(demo.stdout.String())
	require.NotNil(t, link)
	b := l.browse(link[1])
	b.do(chromedp.EmulateViewport(360, 740))
	b.open(link[2])
	b.sees(".trail", "the DNS record is not visible yet")
	b.sees(".tile", "1 down, 1 key waiting")
	run := eval[string](b, "document.querySelector('a.main').pathname")
	for _, path := range []string{"/ui/", "/ui/runs", run, run + "/context", run + "/sls", run + "/causes", "/ui/events", "/ui/rules", "/ui/rules/deploy", "/ui/minions", "/ui/minions/web1"} {
		b.open(path)
		b.sees("main h1", "")
		assert.Equal(t, 360, eval[int](b, "document.documentElement.scrollWidth"), path)
	}
	r := demo.stop(os.Interrupt)
	assert.Zero(t, r.code)
	assert.Empty(t, r.stderr)
	left, err := os.ReadDir(l.path("tmp"))
	require.NoError(t, err)
	for _, entry := range left {
		assert.NotContains(t, entry.Name(), "natron")
	}
}
