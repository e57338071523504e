package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

const formBody = "Content-Type: application/x-www-form-urlencoded"

func (m *master) salt(method, path, token, body string, headers ...string) (int, string) {
	return m.request(method, path, "", body, append(headers, "X-Auth-Token: "+token)...)
}

func (m *master) saltOK(method, path, token, body string, headers ...string) string {
	m.t.Helper()
	status, answer := m.salt(method, path, token, body, headers...)
	require.Equal(m.t, http.StatusOK, status, answer)
	return answer
}

func saltCredentials(user, password string) string {
	return "eauth=sharedsecret&username=" + user + "&password=" + password
}

func (m *master) saltLogin() string {
	m.t.Helper()
	return firstReturn[struct{ Token string }](m.t, m.saltOK(http.MethodPost, "/login", "", saltCredentials("ada", saltPassword), formBody)).Token
}

func TestSaltRoutesRefuseBadCredentials(t *testing.T) {
	const get, post = http.MethodGet, http.MethodPost
	type route struct {
		method, path, client string
		anyToken             bool
	}
	routes := []route{
		{get, "/", "", true}, {post, "/logout", "", true}, {get, "/events", "", false}, {get, "/events?token=@", "", false},
		{get, "/minions", "", false}, {get, "/minions/web1", "", false}, {post, "/minions", "", false},
		{get, "/jobs", "", false}, {get, "/jobs/20300102030405060708", "", false}, {get, "/keys", "", false}, {get, "/keys/web1", "", false},
	}
	for _, client := range []string{"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"} {
		routes = append(routes, route{post, "/", client, false}, route{post, "/run", client, false})
	}
	l := saltLab(t)
	m := l.startMaster()
	// A token with the scope trigger may follow runs, but start and read none.
	short, lapsing := l.newToken("sam", "trigger", "emit").Text, l.newToken("old", "admin", "--expires", "1ms")
	m.await("the token has expired", func() bool { return time.Now().After(lapsing.Expires) })
	for i, route := range routes {
		if i%10 == 9 { // a new master has forgotten the wrong tokens, and so throttles none
			m.crash()
			m = l.startMaster()
		}
		for token, why := range map[string]string{"": "needs", "wrong": "not valid", lapsing.Text: "expired", short: "not permitted"} {
			if token == short && route.anyToken {
				continue
			}
			path, header, body := route.path, token, "client="+route.client+"&tgt=*&fun=test.ping"
			if path == "/run" {
				header, body = "", body+"&token="+token
			} else if strings.Contains(path, "@") {
				header, path = "", strings.ReplaceAll(path, "@", token)
			}
			status, answer := m.salt(route.method, path, header, body, formBody)
			assert.Equal(t, http.StatusUnauthorized, status, "%+v: %s", route, answer)
			assert.Contains(t, answer, why, "%+v", route)
		}
	}
	for _, path := range []string{"/login", "/token", "/run"} {
		for _, given := range []string{"", saltCredentials("ada", "guess"), saltCredentials("nobody", saltPassword)} {
			status, answer := m.salt(post, path, "", "client=runner&fun=manage.up&"+given, formBody)
			assert.Equal(t, http.StatusUnauthorized, status, "%s with %q: %s", path, given, answer)
		}
	}
	assert.Empty(t, l.runs())
	assert.Contains(t, m.saltOK(get, "/metrics", m.saltLogin(), ""), `route="POST /run"`, "refusals are counted")
}

func TestSaltGuessesAreThrottled(t *testing.T) {
	m := saltLab(t).startMaster()
	for _, guess := range [][2]string{{"/login", saltCredentials("ada", "guess")}, {"/run", "token=guess"}} {
		refused := 0
		m.await("guesses at "+guess[0]+" are throttled", func() bool {
			status, _ := m.salt(http.MethodPost, guess[0], "", guess[1], formBody)
			if status == http.StatusUnauthorized {
				refused++
			}
			return status == http.StatusTooManyRequests
		})
		assert.GreaterOrEqual(t, refused, 10)
	}
	status, _ := m.request(http.MethodPost, "/api/v1/login", "", `{"eauth": "sharedsecret", "username": "eve", "password": "guess"}`)
	assert.Equal(t, http.StatusTooManyRequests, status, "both APIs count against the caller's address")
}

func TestSaltLowstate(t *testing.T) {
	f := saltLab(t).startFleet("web1")
	m, token := f.master, f.master.saltLogin()
	for _, c := range []struct{ path, header, body, want string }{
		{"/", formBody, "client=local&tgt=*&fun=cmd.run&arg=echo a;echo 5%", `[{"web1": "a\n5%"}]`},
		{"/", "Content-Type: application/x-yaml", "- {client: local, tgt: web1, fun: test.ping}\r\n- {client: runner, fun: manage.up}\r\n", `[{"web1": true}, ["web1"]]`},
		{"/", "Accept: */*", `{"client": "local", "tgt": ["web1", "gone"], "tgt_type": "list", "fun": "test.ping"}`, `[{"web1": true, "gone": false}]`},
		{"/", formBody, "client=local_subset&subset=1&tgt=*&fun=test.ping", `[{"web1": true}]`},
		{"/", formBody, "client=local&tgt=none&fun=test.ping", `[{}]`},
		{"/", formBody, "client=local_async&tgt=none&fun=test.ping", `[{}]`},
		{"/", formBody, "client=local_batch&tgt=none&fun=test.ping", `[]`},
	} {
		assert.JSONEq(t, `{"return": `+c.want+`}`, m.saltOK(http.MethodPost, c.path, token, c.body, c.header), c.body)
	}
	assert.Equal(t, "return:\n- web1: true\n", m.saltOK(http.MethodPost, "/", token, "client=local&tgt=*&fun=test.ping", formBody, "Accept: application/x-yaml"))

	failed := m.saltOK(http.MethodPost, "/", token, "client=local&tgt=*&fun=cmd.run&arg=echo no; exit 3&full_return=True", formBody)
	id := f.runs()[0].ID
	assert.JSONEq(t, `{"return": [{"web1": {"ret": "no", "retcode": 3, "jid": "`+id+`"}}]}`, failed)
	unknown := firstReturn[saltEvent](t, m.saltOK(http.MethodPost, "/", token, "client=runner&fun=manage.upp&full_return=true", formBody))
	assert.False(t, unknown.Data.Success)
	assert.Contains(t, fmt.Sprint(unknown.Data.Return.Value), "manage.upp")
}

func TestSaltBadRequests(t *testing.T) {
	l := saltLab(t)
	m := l.startMaster()
	token := m.saltLogin()
	const good = `{"client": "runner", "fun": "manage.up"}`
	refused := func(path, header, body string, want int, why string) {
		t.Helper()
		status, answer := m.salt(http.MethodPost, path, token, body, header)
		assert.Equal(t, want, status, answer)
		assert.Contains(t, answer, why)
	}
	refused("/", "Accept: */*", `[`+good+`, {"client": "ssh"}]`, http.StatusBadRequest, "chunk 2: client is")
	refused("/", "Accept: */*", `[`+strings.Repeat(good+",", 1000)+good+`]`, http.StatusBadRequest, "the limit is 1000")
	refused("/", "Accept: text/csv", good, http.StatusNotAcceptable, "Accept must allow")
	refused("/", "Content-Type: text/csv", good, http.StatusNotAcceptable, "Content-Type is")
	refused("/login", formBody, strings.Repeat("a", 17<<10), http.StatusRequestEntityTooLarge, "16 KiB")
	refused("/keys", formBody, "mid=web1", http.StatusMethodNotAllowed, "only GET")
	assert.Empty(t, l.runs())

	refused("/", formBody, "client=local_async&tgt=*&tgt_type=globe&fun=test.ping", http.StatusBadRequest, "globe")
	l.write("states/slow.sls", step("slow", gate))
	refused("/", formBody, "client=runner&fun=state.orchestrate&mods=slow&timeout=0.05", http.StatusGatewayTimeout, "goes on")
	l.openGate()
	m.await("the run has ended", func() bool { return len(l.runs("--status", "succeeded")) == 1 })
}

func TestSaltRunKeepsNoLogin(t *testing.T) {
	l := saltLab(t)
	m := l.startMaster()
	assert.JSONEq(t, `{"return": [[]]}`, m.saltOK(http.MethodPost, "/run", "", "client=runner&fun=manage.up&"+saltCredentials("ada", saltPassword), formBody))
	assert.Equal(t, "ada", l.runs()[0].User)
	assert.Empty(t, decode[[]api.Token](t, l.ok("token", "list", "--out=json")))
	assert.NotContains(t, l.ok("events", "--since", "1h", "--out=json")+l.ok("runs", "show", l.runs()[0].ID, "--out=json")+m.stderr.String(), saltPassword)
}

func TestSaltMinionsJobsAndKeys(t *testing.T) {
	f := saltLab(t).startFleet("web1", "db1")
	m, token := f.master, f.master.saltLogin()
	get := func(path string) string { return m.saltOK(http.MethodGet, path, token, "") }
	assert.Contains(t, get("/"), `"local_batch"`)
	assert.Len(t, firstReturn[map[string]any](t, get("/minions/")), 2)
	assert.Equal(t, map[string]struct{ ID string }{"web1": {"web1"}}, firstReturn[map[string]struct{ ID string }](t, get("/minions/web1")))

	status, body := m.salt(http.MethodPost, "/minions", token, `{"tgt": "web1,gone", "tgt_type": "list", "fun": "test.echo", "arg": "hi"}`)
	require.Equal(t, http.StatusAccepted, status, body)
	jid := firstReturn[saltJob](t, body).JID
	assert.JSONEq(t, `{"return": [{"jid": "`+jid+`", "minions": ["web1"]}], "_links": {"jobs": [{"href": "/jobs/`+jid+`"}]}}`, body)
	f.awaitEvent("salt/job/" + jid + "/ret/web1")
	type info struct{ Function, User string }
	assert.Equal(t, info{"test.echo", "ada"}, firstReturn[map[string]info](t, get("/jobs"))[jid])
	assert.Equal(t, map[string]string{"web1": "hi"}, firstReturn[map[string]string](t, get("/jobs/"+jid)))
	assert.Equal(t, []info{{"test.echo", "ada"}}, decode[struct{ Info []info }](t, get("/jobs/"+jid)).Info)
	status, _ = m.salt(http.MethodGet, "/jobs/20300102030405060708", token, "")
	assert.Equal(t, http.StatusNotFound, status)

	wheel := firstReturn[saltJob](t, m.saltOK(http.MethodPost, "/", token, `{"client": "wheel_async", "fun": "key.list_all"}`))
	f.awaitEvent(wheel.Tag + "/ret")
	assert.Equal(t, []info{{"wheel.key.list_all", "ada"}}, decode[struct{ Info []info }](t, get("/jobs/"+wheel.JID)).Info)
	assert.Equal(t, []string{"db1", "web1"}, decode[struct{ Return struct{ Minions []string } }](t, get("/keys")).Return.Minions)
	finger := decode[struct {
		Return struct{ Minions map[string]string }
	}](t, get("/keys/web1")).Return.Minions["web1"]
	require.NotEmpty(t, finger)
	assert.Contains(t, f.ok("key", "-f", "web1"), finger)
}

func TestSaltEventsEndWithTheLogin(t *testing.T) {
	l := saltLab(t)
	m := l.startMaster()
	token := m.saltLogin()
	response, err := (&http.Client{Timeout: patience}).Get(m.httpURL + "/events?token=" + token)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	l.ok("emit", "app/deployed", `{"n": 1}`)
	stream, text := bufio.NewReader(response.Body), ""
	for !strings.HasSuffix(text, "\n\n") {
		line, err := stream.ReadString('\n')
		require.NoError(t, err)
		text += line
	}
	assert.Regexp(t, `^retry: 400\ntag: app/deployed\ndata: {"tag":"app/deployed","data":{"n":1,"_stamp":"[-\d]{10}T[:\d]{8}\.\d{6}"}}\n\n$`, text)

	assert.JSONEq(t, `{"return": "Your token has been cleared"}`, m.saltOK(http.MethodPost, "/logout", token, ""))
	_, err = io.ReadAll(stream)
	require.NoError(t, err, "the stream ends")
	status, _ := m.salt(http.MethodGet, "/", token, "")
	assert.Equal(t, http.StatusUnauthorized, status)
}

func TestSaltCookieServesNoOtherSite(t *testing.T) {
	l := saltLab(t)
	m := l.startMaster()
	response, err := http.Post(m.httpURL+"/login", "application/x-www-form-urlencoded", strings.NewReader(saltCredentials("ada", saltPassword)))
	require.NoError(t, err)
	defer response.Body.Close()
	require.Len(t, response.Cookies(), 1)
	set := response.Cookies()[0]
	assert.Equal(t, response.Header.Get("X-Auth-Token"), set.Value)
	assert.True(t, set.HttpOnly)
	assert.Equal(t, http.SameSiteStrictMode, set.SameSite)

	cookie, body := "Cookie: session_id="+set.Value, "client=runner&fun=manage.up&"+saltCredentials("ada", saltPassword)
	for _, from := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: http://other.example", "Origin: null"} {
		for _, route := range []string{"POST /", "POST /login", "POST /logout", "POST /run", "GET /jobs", "GET /minions", "GET /events"} {
			method, path, _ := strings.Cut(route, " ")
			status, _ := m.request(method, path, "", body, formBody, cookie, from)
			assert.Equal(t, http.StatusForbidden, status, "%s, %s", route, from)
		}
	}
	status, _ := m.request(http.MethodGet, "/api/v1/runs", "", "", cookie)
	assert.Equal(t, http.StatusUnauthorized, status, "the cookie is for Salt's routes alone")
	assert.Empty(t, l.runs())
	m.saltOK(http.MethodPost, "/", "", body, formBody, cookie)
	m.saltOK(http.MethodPost, "/", "", body, formBody, cookie, "Origin: "+m.httpURL)
}

func TestABrowserIsSentToTheConsole(t *testing.T) {
	request, err := http.NewRequest(http.MethodGet, newLab(t).startMaster().httpURL+"/", nil)
	require.NoError(t, err)
	request.Header.Set("Accept", "text/html,application/xhtml+xml,*/*;q=0.8")
	request.Header.Set("Sec-Fetch-Site", "cross-site")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusFound, response.StatusCode)
	assert.Equal(t, "/ui/", response.Header.Get("Location"))
}
