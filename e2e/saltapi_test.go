package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

const saltPassword = "open-sesame"

// saltLab has the logins ada, who may do all that Salt's lists can say, and bob, who may ping web*.
func saltLab(t *testing.T) *lab {
	l := newLab(t)
	l.set("master", "sharedsecret: "+saltPassword,
		`external_auth: {sharedsecret: {ada: ['.*', '@runner', '@wheel', {'@natron': [read]}], bob: [{'web*': [test.ping]}]}}`)
	return l
}

// pepperPath looks under Debian's name for the command, and then under its makers'.
func pepperPath(t *testing.T) string {
	for _, name := range []string{"salt-pepper", "pepper"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("neither salt-pepper nor pepper is on PATH; Debian's package is salt-pepper")
	return ""
}

type pepper struct {
	*fleet
	path string
}

func startPepper(t *testing.T, minions ...string) pepper {
	path := pepperPath(t)
	return pepper{saltLab(t).startFleet(minions...), path}
}

func (p pepper) try(args ...string) result {
	cmd := p.command(p.path, args...)
	cmd.Env = append(cmd.Env, "SALTAPI_URL="+p.master.httpURL+"/", "SALTAPI_EAUTH=sharedsecret", "SALTAPI_USER=ada", "SALTAPI_PASS="+saltPassword)
	return p.run(cmd)
}

func (p pepper) says(args ...string) string {
	p.t.Helper()
	r := p.try(args...)
	require.Zero(p.t, r.code, "pepper %q:\n%s%s", args, r.stdout, r.stderr)
	return r.stdout
}

// firstReturn decodes the one item in Salt's envelope.
func firstReturn[T any](t testing.TB, body string) T {
	t.Helper()
	items := decode[struct{ Return []T }](t, body).Return
	require.Len(t, items, 1, body)
	return items[0]
}

type saltJob struct {
	JID, Tag string
	Minions  []string
}

type saltEvent struct {
	Tag  string
	Data struct {
		Fun, JID, User string
		Success        bool
		Return         api.Any
	}
}

func TestPepperOnMinions(t *testing.T) {
	p := startPepper(t, "web1", "db1")
	assert.JSONEq(t, `{"return": [{"db1": true, "web1": true}]}`, p.says("*", "test.ping"))
	assert.JSONEq(t, `{"return": [{"db1": "db1 here"}]}`, p.says("-E", `d.\d`, "cmd.run", "echo $MINION $WORD", "env={WORD: here}"))
	assert.JSONEq(t, `{"return": [{"db1": true}, {"web1": true}]}`, p.says("--batch", "1", "*", "test.ping"))
	assert.JSONEq(t, `{"return": [{"web1": true}]}`, p.says("--run-uri", "-L", "web1", "test.ping"))

	job := firstReturn[saltJob](t, p.says("--client", "local_async", "web1", "cmd.run", gate+"; echo through"))
	assert.Equal(t, []string{"web1"}, job.Minions)
	p.openGate()
	p.awaitEvent("salt/job/" + job.JID + "/ret/web1")
	assert.JSONEq(t, `{"return": [{"web1": "through"}]}`, p.says("--client", "runner", "jobs.lookup_jid", "jid="+job.JID))
	for _, run := range p.runs() {
		assert.Equal(t, "ada", run.User)
	}
}

func TestPepperOnTheMaster(t *testing.T) {
	p := startPepper(t, "web1")
	assert.JSONEq(t, `{"return": [["web1"]]}`, p.says("--client", "runner", "manage.up"))

	p.write("states/greet.sls", step("greet", gate+"; echo hello >> @LAB@/out/log"))
	job := firstReturn[saltJob](t, p.says("--client", "runner_async", "state.orchestrate", "greet"))
	assert.Equal(t, "salt/run/"+job.JID, job.Tag)
	lookUp := []string{"--client", "runner", "jobs.lookup_jid", job.JID}
	assert.JSONEq(t, `{"return": [{}]}`, p.says(lookUp...))
	p.openGate()
	p.awaitEvent(job.Tag + "/ret")
	assert.Equal(t, []string{"hello"}, p.log())
	assert.Equal(t, true, firstReturn[map[string]map[string]any](t, p.says(lookUp...))["master"]["success"])

	keys := firstReturn[saltEvent](t, p.says("--client", "wheel", "key.name_match", "match=web1"))
	assert.Equal(t, []string{"salt/wheel/" + keys.Data.JID, "wheel.key.name_match", "ada"}, []string{keys.Tag, keys.Data.Fun, keys.Data.User})
	assert.True(t, keys.Data.Success)
	assert.JSONEq(t, `{"minions": ["web1"]}`, fmt.Sprint(keys.Data.Return.Value))
}

func TestPepperSeesFailures(t *testing.T) {
	p := startPepper(t, "web1", "db1")
	for _, args := range [][]string{{"--password", "guess", "*", "test.ping"}, {"--username", "bob", "*", "test.ping"}} {
		r := p.try(args...)
		assert.Equal(t, 1, r.code, args)
		assert.Contains(t, r.stderr, "Authentication denied", args)
	}
	assert.Empty(t, p.runs())
	assert.JSONEq(t, `{"return": [{"web1": true}]}`, p.says("--username", "bob", "w*", "test.ping"))

	p.killMinion("db1")
	const ping = `[{"client": "local", "tgt": "db1", "fun": "test.ping", "timeout": 0.1}]`
	assert.JSONEq(t, `{"return": [{"db1": false}]}`, p.says("--json", ping))
	lost := p.runs()[0].ID
	assert.JSONEq(t, `{"return": [{}]}`, p.says("--client", "runner", "jobs.lookup_jid", lost), "a poller must not take the minion for one that returned")
	assert.JSONEq(t, `{}`, string(firstReturn[json.RawMessage](t, p.master.saltOK(http.MethodGet, "/jobs/"+lost, p.master.saltLogin(), ""))))
	incomplete := p.try("--fail-if-incomplete", "--timeout", "1", "--json", ping)
	assert.Equal(t, 1, incomplete.code)
	assert.Contains(t, incomplete.stdout, "Failed: ['db1']")
}
