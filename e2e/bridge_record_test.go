package e2e

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var recordSalt = flag.Bool("record-salt", false, "write "+exchangesFile+" anew, from the Salt on PATH") //nolint:gochecknoglobals // a flag

const exchangesFile = "testdata/salt-api.json"

// exchange is a request to a real salt-api, its answer, and the events that followed.
type exchange struct {
	Request json.RawMessage   `json:"request,omitempty"`
	Status  int               `json:"status,omitempty"`
	Body    string            `json:"body,omitempty"`
	Events  []json.RawMessage `json:"events,omitempty"`
}

func readExchanges(t testing.TB) map[string]exchange {
	t.Helper()
	text, err := os.ReadFile(exchangesFile)
	require.NoError(t, err)
	return decode[map[string]exchange](t, string(text))
}

// recorder speaks to salt-api without any of natron's code.
type recorder struct {
	*realSalt
	token  string
	stream capture
	read   int
	all    map[string]exchange
}

func (r *recorder) post(name, path, token, body string) exchange {
	request, err := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(r.expand(body)))
	require.NoError(r.t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "X-Auth-Token": {token}}
	response, err := r.client.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	r.all[name] = exchange{Request: json.RawMessage(body), Status: response.StatusCode, Body: string(answer)}
	return r.all[name]
}

func (r *recorder) login(name, user, password string) string {
	e := r.post(name, "/login", "", fmt.Sprintf(`{"eauth": "sharedsecret", "username": %q, "password": %q}`, user, password))
	return firstGroup(`"token": "(\w+)"`, e.Body)
}

func firstGroup(pattern, text string) string {
	return append(regexp.MustCompile(pattern).FindStringSubmatch(text), "", "")[1]
}

// call records a call, with its events up to one whose tag ends so. It returns the job's id.
func (r *recorder) call(name, low, last string) string {
	jid := firstGroup(`"jid": "(\d+)"`, r.post(name, "/", r.token, "["+low+"]").Body)
	r.hear(name, last)
	return jid
}

func (r *recorder) hear(name, last string) {
	e := r.all[name]
	r.daemons["salt-api master"].await("the event "+last+" of "+name, func() bool {
		for line := range strings.Lines(r.stream.String()[r.read:]) {
			if last == "" || !strings.HasSuffix(line, "\n") {
				break
			}
			r.read += len(line)
			if data, ok := strings.CutPrefix(line, "data: "); ok && !strings.Contains(data, `"tag": "salt/auth"`) {
				e.Events = append(e.Events, json.RawMessage(data))
				if strings.HasSuffix(decode[struct{ Tag string }](r.t, data).Tag, last) {
					return true
				}
			}
		}
		return last == ""
	})
	r.all[name] = e
}

func (r *recorder) listen() {
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.url+"/events", nil)
	require.NoError(r.t, err)
	request.Header.Set("X-Auth-Token", r.token)
	response, err := r.client.Do(request) //nolint:bodyclose // it ends with the test
	require.NoError(r.t, err)
	lines := bufio.NewReader(response.Body)
	first, err := lines.ReadString('\n')
	require.NoError(r.t, err)
	r.all["events"] = exchange{Status: response.StatusCode, Body: first}
	go func() { _, _ = io.Copy(&r.stream, lines) }()
}

func (r *recorder) record() {
	job := func(jid, fun, arg string) string {
		return fmt.Sprintf(`{"client": "local_async", "tgt": ["s1"], "tgt_type": "list", "jid": %q, "fun": %q, "arg": [%q], "metadata": {"natron": "master"}}`, jid, fun, arg)
	}
	cached := func(jid string) string {
		return fmt.Sprintf(`{"client": "runner", "fun": "jobs.list_job", "arg": [], "kwarg": {"jid": %q}}`, jid)
	}
	const jid = "20240101120000000001"
	r.login("login refused", "natron", "wrong")
	r.token = r.login("login", "natron", bridgePassword)
	r.listen()
	r.post("stale token", "/", strings.Repeat("0", 40), "["+job("", "test.echo", "hi")+"]")
	r.call("client disabled", `{"client": "local", "tgt": "s1", "fun": "test.ping"}`, "")
	r.call("no minions", strings.Replace(job("", "test.echo", "hi"), "s1", "nobody", 1), "")
	r.call("runner absent", `{"client": "runner_async", "fun": "custom.absent"}`, "")
	r.fire("s1", "app/deploy", `{"version": "v1"}`)
	r.hear("minion event", "/ret/s1")
	r.call("keys", `{"client": "wheel", "fun": "key.list", "arg": [], "kwarg": {"match": "accepted"}}`, "/ret")
	r.hear("keys", "/ret")
	r.call("job", job(jid, "test.echo", "hi"), "/ret/s1")
	r.call("idle", job("", "saltutil.find_job", jid), "/ret/s1")
	r.call("cached job", cached(jid), "/ret")
	r.call("cached nothing", cached("20240101120000000009"), "/ret")
	r.call("held job", job("20240101120000000002", "cmd.run", held), "/new")
	r.daemons["salt-minion s1"].await("the job is at work", r.logged(1))
	r.call("at work", job("", "saltutil.find_job", "20240101120000000002"), "/ret/s1")
	r.call("kill", job("", "saltutil.kill_job", "20240101120000000002"), "/ret/s1")
	r.call("cached runner", cached(r.call("runner", `{"client": "runner_async", "fun": "custom.note", "arg": ["\"word\""], "kwarg": {}}`, "/ret")), "/ret")
	r.post("forbidden", "/", r.login("guest", "guest", bridgePassword), "["+job("20240101120000000003", "test.echo", "hi")+"]")
	r.hear("forbidden", "/error")
	delete(r.all, "guest")
}

// The other tests of the bridge rest on the recording, so this one holds it against a real Salt.
func TestRecordedExchangesAreSalts(t *testing.T) {
	r := &recorder{realSalt: startRealSalt(t, 43200, "s1"), all: map[string]exchange{}}
	r.record()
	if *recordSalt {
		text, err := json.MarshalIndent(r.all, "", " ")
		require.NoError(t, err)
		clean := strings.NewReplacer(r.root, "/lab", "@LAB@", "/lab", bridgePassword, "password").Replace(string(text))
		clean = regexp.MustCompile(`("(?:token|key)\\?": \\?")[^"\\]+`).ReplaceAllString(clean, "${1}0123456789abcdef")
		require.NoError(t, os.WriteFile(exchangesFile, []byte(clean+"\n"), 0o644))
	}
	recorded := readExchanges(t)
	assert.Len(t, recorded, len(r.all))
	for name, e := range r.all {
		assert.Subset(t, e.outline(), recorded[name].outline(), name)
	}
}

// outline lists an exchange's status, its tags, and the names of the keys in it.
func (e exchange) outline() []string {
	parts, text := []string{fmt.Sprint(e.Status)}, e.Body
	for _, event := range e.Events {
		text += string(event)
		parts = append(parts, regexp.MustCompile(`\d{20}`).ReplaceAllString(firstGroup(`"tag": "([^"]+)"`, string(event)), "JID"))
	}
	parts = append(parts, regexp.MustCompile(`"\w+":`).FindAllString(text, -1)...)
	slices.Sort(parts)
	return slices.Compact(parts)
}
