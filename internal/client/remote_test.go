package client

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlainHTTPKeepsToLoopback(t *testing.T) {
	// A URL is only read here; nothing connects.
	for remote, want := range map[Remote]error{
		{URL: "http://master.invalid"}:                  ErrPlainHTTP,
		{URL: "http://localhost.invalid"}:               ErrPlainHTTP,
		{URL: "http://master.invalid", AllowHTTP: true}: nil,
		{URL: "https://master.invalid/natron/"}:         nil,
		{URL: "http://[::1]:8000"}:                      nil,
	} {
		_, err := remote.base()
		require.ErrorIs(t, err, want, remote.URL)
	}
	_, err := Remote{URL: "master.invalid:8000"}.base()
	assert.ErrorContains(t, err, "https://HOST:PORT")
}

func TestATokenFollowsNoRedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/natron/api/v1/tokens", r.URL.Path)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	c, err := NewRemote(Config{}, Remote{URL: server.URL + "/natron/", Token: "t"})
	require.NoError(t, err)
	_, err = c.Tokens(t.Context())
	assert.ErrorContains(t, err, "307")
}
