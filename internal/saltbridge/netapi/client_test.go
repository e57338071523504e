package netapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/value"
)

func clientOf(t *testing.T, url string) *netapi.Client {
	t.Helper()
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte("hunter2"), 0o600))
	client, err := netapi.New(&config.SaltBridge{URL: url, Username: "natron", PasswordFile: file})
	require.NoError(t, err)
	return client
}

// behind serves a login, and leaves the rest to a handler.
func behind(t *testing.T, rest http.HandlerFunc) *netapi.Client {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"return": [{"token": "t"}]}`) })
	mux.Handle("/", rest)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return clientOf(t, server.URL)
}

func TestOnlyWhatCannotHaveStartedIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		fate   netapi.Fate
	}{
		{503, "<p>Salt Master is not available.</p>", netapi.Away},
		{503, "<p>Salt request timed out.</p>", netapi.InDoubt},
		{502, "", netapi.InDoubt},
		{500, `{"status": 500}`, netapi.InDoubt},
		{200, "<html>", netapi.InDoubt},
		{400, "<p>Client disabled: 'wheel'.</p>", netapi.Refused},
		{307, "", netapi.Refused},
	} {
		var tries atomic.Int32
		client := behind(t, func(w http.ResponseWriter, _ *http.Request) {
			if tries.Add(1) > 1 {
				_, _ = io.WriteString(w, `{"return": [1]}`)
				return
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		_, err := client.Start(t.Context(), value.Map{}, time.Minute)
		if c.fate == netapi.Away {
			require.NoError(t, err, c)
			continue
		}
		require.Error(t, err, c)
		assert.Equal(t, c.fate, netapi.FateOf(err), c)
		assert.EqualValues(t, 1, tries.Load(), c)
	}
}

func TestAnUntrustedServerGetsNoPassword(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it got a request") }))
	defer server.Close()
	_, err := clientOf(t, server.URL).Call(t.Context(), value.Map{})
	require.ErrorContains(t, err, "certificate")
	assert.Equal(t, netapi.Away, netapi.FateOf(err))
}

func TestAPasswordThatTheServerRepeatsIsMasked(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<p>bad: hunter2</p>", http.StatusBadRequest)
	}))
	defer server.Close()
	_, err := clientOf(t, server.URL).Call(t.Context(), value.Map{})
	require.ErrorContains(t, err, "bad: ")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAnEventPastTheLimitIsPassedOver(t *testing.T) {
	client := behind(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "retry: 400\ndata: "+strings.Repeat("x", netapi.MaxBytes)+"\n\ndata: {\"tag\": \"next\"}\r\n\r\n")
	})
	stream, err := client.Listen(t.Context())
	require.NoError(t, err)
	defer stream.Close()
	require.ErrorContains(t, (<-stream.Events).Unreadable, "64 MiB")
	assert.Equal(t, "next", (<-stream.Events).Tag)
}
