package client

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

func inProcessOf(handler http.HandlerFunc) *Client {
	return NewInProcess(handler, "secret", "127.0.0.9:1", slog.New(slog.DiscardHandler))
}

func TestAHandlerInProcessEndsWithItsCall(t *testing.T) {
	var saw []string
	c := inProcessOf(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "data: {}\n\n")
		<-r.Context().Done()
		saw = []string{r.RemoteAddr, r.Header.Get("Authorization")}
	})
	enough := errors.New("enough")
	require.ErrorIs(t, c.StreamEvents(t.Context(), func() error { return nil }, func(api.Event) error { return enough }), enough)
	assert.Equal(t, []string{"127.0.0.9:1", "Bearer secret"}, saw)
}

func TestAPanicInProcessFailsOneCall(t *testing.T) {
	for _, begun := range []bool{false, true} {
		_, err := inProcessOf(func(w http.ResponseWriter, _ *http.Request) {
			if begun {
				w.WriteHeader(http.StatusOK)
			}
			panic("broken")
		}).FollowRun(t.Context(), "1", Watcher{})
		refusal, ok := errors.AsType[*Error](err)
		require.True(t, ok, err)
		assert.Equal(t, http.StatusInternalServerError, refusal.Status)
	}
}
