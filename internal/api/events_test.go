package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"
)

func TestASmallPackedBodyTakesTheRoomThatItCouldFill(t *testing.T) {
	full := &server{bodies: semaphore.NewWeighted(0)}
	ended, end := context.WithCancel(t.Context()) // so that the wait for room is over at once
	end()
	r := httptest.NewRequestWithContext(ended, http.MethodPost, "/hook", strings.NewReader("small"))
	_, err := full.reserve(r)
	require.NoError(t, err)
	r.Header.Set("Content-Encoding", "gzip")
	_, err = full.reserve(r)
	assert.Equal(t, http.StatusServiceUnavailable, statusOf(err))
}
