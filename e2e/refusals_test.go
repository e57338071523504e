package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stall sends a webhook but for the last byte of its body.
func (m *master) stall(path, token string, size int) net.Conn {
	m.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(m.httpURL, "http://"))
	require.NoError(m.t, err)
	m.t.Cleanup(func() { assert.NoError(m.t, conn.Close()) })
	require.NoError(m.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = fmt.Fprintf(conn, "POST /hook/%s HTTP/1.1\r\nHost: natron\r\nX-Auth-Token: %s\r\nContent-Length: %d\r\n\r\n%s", path, token, size, strings.Repeat("x", size-1))
	require.NoError(m.t, err)
	return conn
}

func TestAStalledBodyIsRefusedUnlessItHasEarnedTime(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	status := func(conn net.Conn) int {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	large := m.stall("large", m.token, 24<<20)
	known, unknown := m.stall("slow", m.token, 100), m.stall("slow", "wrong", 100)
	assert.Equal(t, http.StatusRequestTimeout, status(known))
	assert.Equal(t, http.StatusUnauthorized, status(unknown))
	m.awaitText("the body is too slow")
	assert.Empty(t, l.events("*/slow"))

	_, err := io.WriteString(large, "x")
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, status(large))
}

func TestRefusalsSayWhatWouldWork(t *testing.T) {
	l := newLab(t)
	l.set("master", "webhooks: {alerts: {verify: basic, secret: 'am:pw'}}")
	m := l.startMaster()
	response, err := http.Post(m.httpURL+"/hook/alerts", "text/plain", nil)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, []string{`Basic realm="natron"`}, response.Header.Values("WWW-Authenticate"))

	status, answer := m.request(http.MethodPut, "/hook/a", m.token, "{}")
	assert.Equal(t, http.StatusMethodNotAllowed, status)
	assert.Contains(t, decode[map[string]string](t, answer)["error"], "POST")
	m.awaitText(fmt.Sprint("status=", status, " path=/hook/a"))
	status, answer = m.request(http.MethodGet, "/api/v1/nothing", m.token, "")
	assert.Equal(t, http.StatusNotFound, status)
	assert.Contains(t, decode[map[string]string](t, answer)["error"], "no such path")
}

func TestLocalCommandsRefuseAURL(t *testing.T) {
	l := newLab(t)
	for _, args := range [][]string{{"backup", "saved"}, {"restore", "saved"}, {"replay"}, {"secret", "public-key"}} {
		assert.Contains(t, l.natron(append(args, "--url", "https://127.0.0.1:1")...).stderr, "takes no --url", args)
		cmd := l.command("natron", args...)
		cmd.Env = append(cmd.Env, "NATRON_URL=https://127.0.0.1:1", "NATRON_CONFIG_DIR="+l.path("master"))
		assert.Contains(t, l.run(cmd).stderr, "NATRON_URL is set", args)
	}
}
