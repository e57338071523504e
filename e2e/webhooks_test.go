package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/ingest"
)

// post sends a webhook with the given "Name: value" headers and no others. Any goroutine may call it.
func (m *master) post(path, body string, headers ...string) (int, string) {
	request, err := http.NewRequest(http.MethodPost, m.httpURL+"/hook/"+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	for _, header := range headers {
		name, text, _ := strings.Cut(header, ": ")
		request.Header.Set(name, text)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // what did arrive is compared
	return response.StatusCode, string(answer)
}

func (m *master) taken(path, body string, headers ...string) api.Taken {
	m.t.Helper()
	status, answer := m.post(path, body, headers...)
	require.Equal(m.t, http.StatusOK, status, answer)
	return decode[api.Taken](m.t, answer)
}

func signature(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a buffer never fails
	_ = w.Close()
	return packed.String()
}

func TestAHookWithAnEntryAlwaysNeedsItsOwnProof(t *testing.T) {
	l := newLab(t)
	l.write("master/github.secret", "old\n")
	l.set("master", "http: {host: 127.0.0.1, port: 0, webhook_disable_auth: True}",
		"webhooks: {github: {verify: github, secret_file: github.secret}, slack: {verify: slack, secret: s}, lab: {verify: gitlab, secret: hunter2}}")
	m := l.startMaster()
	form := "payload=" + url.QueryEscape(`{"ref": "main"}`)
	github := func(path, secret string) int {
		status, _ := m.post(path, form, "Content-Type: application/x-www-form-urlencoded", "X-Hub-Signature-256: sha256="+signature(secret, form))
		return status
	}
	for _, path := range []string{"github", "github/", "github/below", "github%2Fbelow"} {
		assert.Equal(t, http.StatusUnauthorized, m.hook(path, "{}"), "the master's own token, at %s", path)
		assert.Equal(t, http.StatusUnauthorized, github(path, "wrong"))
	}
	assert.Empty(t, l.events("salt/netapi/*"))
	assert.Contains(t, m.stderr.String(), "does not match the body")

	require.Equal(t, http.StatusOK, github("github", "old"))
	assert.Contains(t, l.events("salt/netapi/*")[0].Data.String(), `"post":{"ref":"main"}`)
	l.write("master/github.secret", "new\n")
	m.await("the secret has rotated", func() bool { return github("github", "new") == http.StatusOK })
	assert.Equal(t, http.StatusUnauthorized, github("github", "old"))

	now, challenge := fmt.Sprint(time.Now().Unix()), `{"type": "url_verification", "challenge": "abc"}`
	_, answer := m.post("slack", challenge, "X-Slack-Request-Timestamp: "+now, "X-Slack-Signature: v0="+signature("s", "v0:"+now+":"+challenge))
	assert.JSONEq(t, `{"challenge": "abc"}`, answer)
	assert.Empty(t, l.events("*/slack"))
	m.taken("lab", "{}", "X-Gitlab-Token: hunter2")
	assert.NotContains(t, l.events("*/lab")[0].Data.String(), "Gitlab")
}

func TestASignatureOnAPathWithoutAnEntryIsExplained(t *testing.T) {
	status, answer := newLab(t).startMaster().post("gihtub", "{}", "X-Hub-Signature-256: sha256="+signature("s", "{}"))
	assert.Equal(t, http.StatusUnauthorized, status)
	assert.Contains(t, answer, "a signature counts only on a path that the setting webhooks lists")
}

func TestARepeatedDeliveryIsDroppedAcrossRestarts(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	headers := []string{"Authorization: Bearer " + m.token, "Idempotency-Key: k1"}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			status, answer := m.post("a", "{}", headers...)
			assert.Equal(t, http.StatusOK, status, answer)
		})
	}
	wg.Wait()
	events := l.events("salt/netapi/*")
	require.Len(t, events, 1)

	for _, harm := range []func(){
		func() {},
		func() { require.NoError(t, os.Remove(l.path("master/var/lib/natron/master/deliveries.db"))) },
	} {
		m.crash()
		harm()
		m = l.startMaster()
		assert.Equal(t, api.Taken{Created: api.Created{ID: events[0].ID, Success: true}, Duplicate: true}, m.taken("a", "{}", headers...))
	}
	assert.False(t, m.taken("b", "{}", headers...).Duplicate, "an id belongs to its hook")
}

func TestPackedLargeAndCloudBodies(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	auth := "Authorization: Bearer " + m.token
	m.taken("gzip", gzipped(`{"a": 1}`), auth, "Content-Type: application/json", "Content-Encoding: gzip")
	assert.Contains(t, l.events("*/gzip")[0].Data.String(), `"post":{"a":1}`)
	m.taken("large", strings.Repeat("\xff", ingest.MaxBody), auth, "Content-Type: application/octet-stream")
	for want, request := range map[int][]string{
		http.StatusRequestEntityTooLarge: {gzipped(strings.Repeat(" ", ingest.MaxBody+1)), "Content-Encoding: gzip"},
		http.StatusUnsupportedMediaType:  {"x", "Content-Encoding: br"},
		http.StatusBadRequest:            {`{"id": "1"}`, "Content-Type: application/cloudevents+json"},
	} {
		status, answer := m.post("bad", request[0], auth, request[1])
		assert.Equal(t, want, status, answer)
	}
	assert.Empty(t, l.events("*/bad"))

	cloud := func(id string) string {
		return `{"specversion": "1.0", "id": "` + id + `", "source": "/a b", "type": "t", "data": {"n": 1}}`
	}
	m.taken("cloud", `{"n": 1}`, auth, "Content-Type: application/json", "ce-specversion: 1.0", "ce-id: 1", "ce-source: /a%20b", "ce-type: t")
	assert.True(t, m.taken("cloud", cloud("1"), auth, "Content-Type: application/cloudevents+json").Duplicate)
	assert.Len(t, m.taken("cloud", "["+cloud("1")+","+cloud("2")+"]", auth, "Content-Type: application/cloudevents-batch+json").IDs, 2)
	events := l.events("*/cloud")
	require.Len(t, events, 2)
	for i, e := range events {
		assert.Subset(t, decode[map[string]any](t, fmt.Sprint(e.Data.Get("cloudevent"))), decode[map[string]any](t, cloud(fmt.Sprint(i+1))))
	}
}

func TestASenderCanWaitForTheOutcome(t *testing.T) {
	l := newLab(t)
	l.write("states/end.sls", "end:\n  cmd.run:\n    - name: exit {{ pillar.code }}\n")
	l.write("states/ask.sls", "ask: natron.approval\n")
	l.rules("- {name: end, tag: '*/end', orchestrate: end, pillar: {code: '$[[ data.post ]]'}}\n- {name: ask, tag: '*/ask', orchestrate: ask}\n")
	m := l.startMaster()
	headers := []string{"Authorization: Bearer " + m.token, "Content-Type: application/json"}
	for code, status := range map[string]string{"0": "succeeded", "3": "failed"} {
		taken := m.taken("end?wait=2m", code, headers...)
		require.Len(t, taken.Runs, 1)
		assert.EqualValues(t, status, taken.Runs[0].Status)
		assert.Equal(t, code == "0", taken.Success)
	}
	status, answer := m.post("ask?wait=50ms", "{}", headers...)
	assert.Equal(t, http.StatusAccepted, status)
	assert.Contains(t, answer, `"done":false`)
	status, _ = m.post("ask?wait=1h", "{}", headers...)
	assert.Equal(t, http.StatusBadRequest, status)
}
