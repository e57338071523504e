package http

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/orchestrate"
)

func TestRetries(t *testing.T) {
	const hangUp = 0
	for _, c := range []struct {
		args, retryAfter string
		status, failures int
		tries            int
	}{
		{"method: GET", "", 503, 2, 3},
		{"method: GET", "", 503, 9, 3},
		{"method: PUT", "", hangUp, 1, 2},
		{"method: GET", "", 500, 1, 1},
		{"method: GET, retries: 0", "", 503, 1, 1},
		{"method: POST", "", 503, 1, 1},
		{"method: POST, retries: 4", "0", 429, 4, 5},
		{"method: GET", "3600", 429, 1, 1},
	} {
		var tries atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if tries.Add(1) > int64(c.failures) {
				return
			}
			if c.status == hangUp {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		}))
		result := calltest.New(orchestrate.Module, Functions()).Do(t, "http.query", "url: '"+server.URL+"', retry_wait: 0.001, "+c.args)
		server.Close()
		assert.EqualValues(t, c.tries, tries.Load(), c)
		assert.Equal(t, c.tries > c.failures, result.Verdict == orchestrate.OK, c)
	}
}

func TestRetryAfter(t *testing.T) {
	assert.Equal(t, 7*time.Second, retryAfter("7"))
	assert.Zero(t, retryAfter("soon"))
	assert.Greater(t, retryAfter(time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat)), maxPause)
}
