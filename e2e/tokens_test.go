package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

func (l *lab) newToken(args ...string) api.Token {
	l.t.Helper()
	return decode[api.Token](l.t, l.ok(append([]string{"token", "create", "--out=json"}, args...)...))
}

// afar runs a command that has a URL and a token, and no settings.
func (l *lab) afar(m *master, token string, args ...string) result {
	l.t.Helper()
	cmd := l.command("natron", args...)
	cmd.Env = append(cmd.Env, "NATRON_URL="+m.httpURL, "NATRON_TOKEN="+token, "NATRON_CONFIG_DIR="+l.path("home"))
	return l.run(cmd)
}

func TestATokenForOneRule(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: greet, orchestrate: greet, params: {who: {type: string}}}\n- {name: other, orchestrate: other}\n")
	l.write("states/greet.sls", step("greet", "echo {{ pillar.who }} >> @LAB@/out/log"))
	l.write("states/other.sls", logs("other"))
	m := l.startMaster()
	other := l.id("trigger", "other")
	m.await("the other rule has run", l.logged(1))
	ci := l.newToken("ci", "trigger:greet").Text

	r := l.afar(m, ci, "trigger", "greet", "who=a;true", "--wait")
	require.Zero(t, r.code, r.stderr)
	assert.Equal(t, []string{"other", "a;true"}, l.log(), "a parameter is outside text")
	runs := decode[[]api.RunSummary](t, l.afar(m, ci, "runs", "list", "--out=json").stdout)
	require.Len(t, runs, 1)
	assert.Equal(t, "ci", runs[0].User)
	assert.NotContains(t, l.afar(m, ci, "rules", "list").stdout, "other")

	for _, args := range [][]string{
		{"trigger", "other"}, {"events", other}, {"runs", "show", l.runs("--rule", "other")[0].ID},
		{"rules", "pause", "greet"}, {"orch", "greet"}, {"emit", "a"}, {"token", "create", "ci", "admin"},
	} {
		assert.Contains(t, l.afar(m, ci, args...).stderr, "not permitted", args)
	}
}

func TestApproversComeFromTheToken(t *testing.T) {
	l := newLab(t)
	l.rules("- {name: ship, orchestrate: ship}\n")
	l.write("states/ship.sls", stepOf("ask", "natron.approval", "name: Go?", "approvers: [ops]"))
	m := l.startMaster()
	starter := l.newToken("sam", "trigger", "approve", "-g", "ops").Text
	require.Zero(t, l.afar(m, starter, "trigger", "ship").code)
	m.await("the run waits", func() bool { return len(l.runs("--status", "waiting")) == 1 })
	id := l.runs()[0].ID
	owner := l.newToken("x", "read").CreatedBy
	for token, want := range map[string]string{
		starter: "someone else must approve",
		l.newToken("ada", "approve:other", "-g", "ops").Text: "lacks the scope approve:ship",
		l.newToken(owner, "approve").Text:                    "not among the approvers",
	} {
		assert.Contains(t, l.afar(m, token, "runs", "approve", id).stderr, want)
	}
	r := l.afar(m, l.newToken("ada", "approve:ship", "-g", "ops").Text, "runs", "approve", id)
	require.Zero(t, r.code, r.stderr)
	assert.Contains(t, l.ok("runs", "show", id, "--out=json"), "ada")
}

func TestExecKeepsToItsTarget(t *testing.T) {
	l := newLab(t)
	f := l.startFleet("web1", "db1")
	token := l.newToken("ada", "exec:web*:test.*", "exec:web*:cmd.run", "runner:manage.*", "wheel:key.list*").Text
	r := l.afar(f.master, token, "exec", "w*", "cmd.run", "echo $MINION", "--out=json")
	assert.JSONEq(t, `{"web1": "web1"}`, r.stdout, r.stderr)
	run := decode[api.Run](t, l.ok("runs", "show", l.runs()[0].ID, "--out=json"))
	assert.Equal(t, "ada", run.User)
	assert.Contains(t, run.Request.Job.String(), `"tgt":["web1"]`)
	assert.Contains(t, l.afar(f.master, token, "runner", "manage.up").stdout, "db1")
	assert.Contains(t, l.afar(f.master, token, "key", "-L").stdout, "db1")
	for _, args := range [][]string{{"exec", "*", "test.ping"}, {"exec", "-L", "web1,db1", "test.ping"}, {"exec", "web1", "grains.items"}, {"runner", "jobs.list_jobs"}} {
		assert.Contains(t, l.afar(f.master, token, args...).stderr, "not permitted", args)
	}
}

func TestSendersKeepToTheirTags(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	app := l.newToken("shop", "emit:app/*", "emit:salt/netapi/hook/shop")
	send := func(token, path, tag string) int {
		status, _ := m.request(http.MethodPost, path, token, `{"tag": "`+tag+`"}`)
		return status
	}
	assert.Equal(t, http.StatusOK, send(app.Text, "/api/v1/events", "app/a"))
	assert.Equal(t, http.StatusOK, send(app.Text, "/hook/shop", ""))
	assert.Equal(t, http.StatusForbidden, send(app.Text, "/hook/bank", ""))
	assert.Equal(t, http.StatusForbidden, send(app.Text, "/api/v1/events", "db/a"))
	for _, tag := range []string{"salt/netapi/hook/shop", "salt/auth", "salt/job/1/ret/m", "salt/minion/m/start", "natron/trigger/x"} {
		assert.Equal(t, http.StatusForbidden, send(m.token, "/api/v1/events", tag), tag)
	}

	conn, refusals, err := l.connect(m, app.Text)
	require.NoError(t, err)
	publish := func(tag string) string {
		answer, err := conn.Request("natron.emit."+app.ID, []byte(`{"tag": "`+tag+`"}`), patience)
		require.NoError(t, err)
		return string(answer.Data)
	}
	assert.Equal(t, "nats:shop", l.event(decode[api.Created](t, publish("app/b")).ID).Source)
	assert.Contains(t, publish("db/b"), "not permitted")
	assert.Contains(t, publish("salt/netapi/hook/shop"), "not permitted")
	require.NoError(t, conn.Publish("natron.emit", []byte(`{"tag": "db/c"}`)))
	m.await("the shared subject is refused", func() bool { return len(refusals) > 0 })

	l.ok("token", "revoke", app.ID)
	m.await("the connection is closed", conn.IsClosed)
	_, _, err = l.connect(m, l.newToken("ada", "read").Text)
	require.Error(t, err)
}

func TestTokensOutlastARestartUntilRevoked(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	token := l.newToken("ada", "read")
	m.crash()
	m = l.startMaster()
	assert.Contains(t, l.ok("token", "list"), token.ID)

	request, err := http.NewRequest(http.MethodGet, m.httpURL+"/api/v1/events/stream", nil)
	require.NoError(t, err)
	request.Header.Set("X-Auth-Token", token.Text)
	response, err := (&http.Client{Timeout: patience}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	l.ok("token", "revoke", token.ID)
	_, err = io.ReadAll(response.Body)
	require.NoError(t, err, "the stream ends")
	assert.Contains(t, l.ok("events", "--since", "1h"), "natron/token/"+token.ID+"/revoked")

	m.crash()
	m = l.startMaster()
	assert.Contains(t, l.afar(m, token.Text, "runs", "list").stderr, "not valid")
	secret := token.Text[strings.LastIndexByte(token.Text, '_'):]
	m.crash()
	require.NoError(t, filepath.WalkDir(l.path("master"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), secret) {
			t.Errorf("the token is in %s", path)
		}
		return err
	}))
}

func TestLogin(t *testing.T) {
	l := newLab(t)
	l.set("master", "sharedsecret: open-sesame", "external_auth: {sharedsecret: {ada: ['@jobs']}}")
	m := l.startMaster()
	login := func(password string) (int, string) {
		return m.request(http.MethodPost, "/api/v1/login", "", `{"eauth": "sharedsecret", "username": "ada", "password": "`+password+`"}`)
	}
	_, body := login("open-sesame")
	session := decode[api.Session](t, body)
	assert.JSONEq(t, `["@jobs"]`, session.Perms.String())
	r := l.afar(m, session.Token, "runner", "jobs.list_jobs")
	assert.Zero(t, r.code, r.stderr)
	assert.Contains(t, l.afar(m, session.Token, "runner", "manage.up").stderr, "not permitted")
	status, _ := m.request(http.MethodPost, "/api/v1/logout", session.Token, "")
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, l.afar(m, session.Token, "runner", "jobs.list_jobs").stderr, "not valid")
	m.await("guesses are throttled", func() bool { status, _ := login("guess"); return status == http.StatusTooManyRequests })
}

func TestAnUnknownBackEndStopsTheMaster(t *testing.T) {
	l := newLab(t)
	l.set("master", "external_auth: {auto: {'*': ['.*']}}")
	assert.Contains(t, l.natron("master").stderr, "test.conf:1: external_auth: auto: natron has only")
}

func TestTheCommandLineOverTLS(t *testing.T) {
	l := newLab(t)
	donor := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, which names 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	l.write("master/tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	l.write("master/tls.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	l.set("master", "http: {host: 127.0.0.1, port: 0, ssl_crt: tls.crt, ssl_key: tls.key}")
	m := l.startMaster()
	l.write("out/token", l.ok("token", "create", "ada", "emit"))
	emit := []string{"emit", "hello", "--token-file", "out/token"}
	assert.Contains(t, l.afar(m, "", emit...).stderr, "certificate")
	r := l.afar(m, "", append(emit, "--ca-file", "master/tls.crt")...)
	require.Zero(t, r.code, r.stderr)
	assert.Equal(t, "api:ada", l.event(strings.TrimSpace(r.stdout)).Source)
	assert.Contains(t, l.natron(emit...).stderr, "--token-file needs --url")
}
