package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/config"
)

func TestHTTPNeedsTheToken(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	for _, c := range []struct {
		method, path, token string
		want                int
	}{
		{http.MethodPost, "/hook/a", "", http.StatusUnauthorized},
		{http.MethodPost, "/hook/a", "wrong", http.StatusUnauthorized},
		{http.MethodPost, "/api/v1/events", "", http.StatusUnauthorized},
		{http.MethodPost, "/api/v1/runs", m.token, http.StatusForbidden},
		{http.MethodGet, "/api/v1/events", m.token, http.StatusForbidden},
	} {
		status, body := m.request(c.method, c.path, c.token, `{"tag": "a"}`)
		assert.Equal(t, c.want, status, "%+v: %s", c, body)
	}
	assert.Empty(t, l.ok("events", "--since", "1h"))

	assert.Equal(t, http.StatusOK, m.hook("a/b", `{"n": 1}`))
	listed := l.ok("events", "--since", "1h")
	assert.Contains(t, listed, `salt/netapi/hook/a/b  {"post":{"n":1}`)
	assert.NotContains(t, listed, m.token)
}

func TestOnlyTheOwnerReachesTheSocket(t *testing.T) {
	l := newLab(t)
	l.startMaster()
	settings, err := config.LoadMaster(l.path("master"))
	require.NoError(t, err)
	dir, err := os.Stat(filepath.Dir(settings.Socket()))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), dir.Mode().Perm())
}

// connect joins the master's bus as any NATS client would. What the server
// refuses afterwards arrives on the channel.
func (l *lab) connect(m *master, token string) (*nats.Conn, <-chan error, error) {
	refusals := make(chan error, 16)
	conn, err := nats.Connect(m.natsURL, nats.Token(token), nats.RootCAs(l.path("master/etc/natron/pki/master/ca.crt")),
		nats.NoReconnect(), nats.Timeout(patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	if err == nil {
		l.t.Cleanup(conn.Close)
	}
	return conn, refusals, err
}

func TestNATSNeedsTheToken(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	for _, token := range []string{"", "wrong"} {
		_, _, err := l.connect(m, token)
		require.ErrorIs(t, err, nats.ErrAuthorization)
	}
	conn, _, err := l.connect(m, m.token)
	require.NoError(t, err)

	answer, err := conn.Request("natron.emit", []byte(`{"tag": "from/nats", "data": {"n": 1}}`), patience)
	require.NoError(t, err)
	event := l.event(decode[api.Created](t, string(answer.Data)).ID)
	assert.Equal(t, []string{"from/nats", "nats", `{"n":1}`}, []string{event.Tag, event.Source, event.Data.String()})

	answer, err = conn.Request("natron.emit", []byte(`{"data": {}}`), patience)
	require.NoError(t, err)
	assert.Contains(t, decode[api.Problem](t, string(answer.Data)).Error, "tag")
}

func TestNATSAnswersOnlyOnInboxes(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	conn, _, err := l.connect(m, m.token)
	require.NoError(t, err)
	// A client cannot listen outside its inboxes, but the master listens on
	// natron.emit: an answer sent there would come back as an event, and be refused.
	require.NoError(t, conn.PublishRequest("natron.emit", "natron.emit", []byte(`{"tag": "astray"}`)))
	for range 2 {
		_, err := conn.Request("natron.emit", []byte(`{"tag": "after"}`), patience)
		require.NoError(t, err)
	}
	assert.Contains(t, l.ok("events", "--since", "1h"), "astray")
	assert.NotContains(t, m.stop(os.Interrupt).stderr, "event refused")
}

func TestNATSClientCannotReachTheLog(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	conn, refusals, err := l.connect(m, m.token)
	require.NoError(t, err)
	refused := func(subject string) {
		m.await("the server refuses "+subject, func() bool { return len(refusals) > 0 })
		refusal := <-refusals
		require.ErrorIs(t, refusal, nats.ErrPermissionViolation)
		assert.ErrorContains(t, refusal, subject)
	}
	for _, subject := range []string{"$JS.API.INFO", "$JS.API.STREAM.INFO.NATRON", "natron.other"} {
		require.NoError(t, conn.PublishRequest(subject, nats.NewInbox(), nil))
		refused(subject)
	}
	for _, subject := range []string{">", "natron.emit"} {
		_, err := conn.SubscribeSync(subject)
		require.NoError(t, err)
		refused(subject)
	}
}
