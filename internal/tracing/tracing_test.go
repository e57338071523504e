package tracing

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/orchestrate"
)

// rig is a tracer with a collector that answers with the statuses in turn, and then with success.
type rig struct {
	*Tracer
	server   *httptest.Server
	log      strings.Builder
	requests int
	spans    []*otlp.Span
}

func newRig(t *testing.T, percent int, statuses ...int) *rig {
	r := &rig{}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.requests++; r.requests <= len(statuses) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(statuses[r.requests-1])
			return
		}
		body, err := io.ReadAll(request.Body)
		var data otlp.TracesData
		if assert.NoError(t, err) && assert.NoError(t, proto.Unmarshal(body, &data)) {
			r.spans = append(r.spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
		}
	}))
	t.Cleanup(r.server.Close)
	var err error
	r.Tracer, err = New(&config.Tracing{Endpoint: r.server.URL + "/in?key=hush", SamplePercent: percent}, "master", slog.New(slog.NewTextHandler(&r.log, nil)))
	require.NoError(t, err)
	return r
}

func (r *rig) endRuns(n int, why string) {
	for i := range n {
		r.Observe(driver.RunEnded{Run: &driver.Run{ID: fmt.Sprint(i), Start: time.Now()}, End: time.Now(), Status: orchestrate.StatusFailed, Why: why})
	}
}

// flush returns once every span has been sent or dropped.
func (r *rig) flush(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	r.send(stopped, t.Context())
	r.server.Close()
}

func TestWithoutAnEndpointThereIsNoTracer(t *testing.T) {
	tracer, err := New(&config.Tracing{SamplePercent: 100}, "master", slog.Default())
	require.NoError(t, err)
	assert.Nil(t, tracer)
}

func TestOnlyAPassingRefusalIsTriedAgain(t *testing.T) {
	for status, dropped := range map[int]int{503: 0, 429: 0, 400: maxBatch, 500: maxBatch, 307: maxBatch} {
		r := newRig(t, 100, status)
		r.endRuns(maxBatch+1, "")
		r.flush(t)
		assert.EqualValues(t, dropped, r.Dropped(), status)
		assert.Len(t, r.spans, maxBatch+1-dropped, status)
		assert.Equal(t, dropped > 0, strings.Contains(r.log.String(), fmt.Sprint("it answered ", status)), status)
	}
}

func TestACollectorThatIsAwayHoldsUpNeitherRunsNorAStop(t *testing.T) {
	r := newRig(t, 100)
	r.client.Transport = &http.Transport{DialContext: refuse}
	r.endRuns(maxQueued+10, "")
	assert.EqualValues(t, 10, r.Dropped())
	stopped, stop := context.WithCancel(t.Context())
	stop()
	r.Run(stopped)
	assert.EqualValues(t, maxQueued+10, r.Dropped())
	assert.Equal(t, 1, strings.Count(r.log.String(), "\n"))
	assert.NotContains(t, r.log.String(), "hush")
}

func refuse(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }

func TestAShareOfTracesIsSampled(t *testing.T) {
	for percent, want := range map[int]int{0: 0, 25: 500, 100: 2000} {
		r := newRig(t, percent)
		r.endRuns(2000, "")
		r.flush(t)
		assert.InDelta(t, want, len(r.spans), float64(want%2000)/10, percent)
	}
}

func TestLongOrBrokenTextIsMended(t *testing.T) {
	r := newRig(t, 100)
	r.endRuns(1, "\xff"+strings.Repeat("é", maxText))
	r.flush(t)
	require.Len(t, r.spans, 1)
	assert.Equal(t, "\ufffd"+strings.Repeat("é", maxText/2-1)+"\ufffd…", r.spans[0].Status.Message)
}

func TestARetryHasSpansOfItsOwnBelowTheFirstAttempt(t *testing.T) {
	r := newRig(t, 100)
	for _, run := range []*driver.Run{{ID: "1", Start: time.Unix(1, 0)}, {ID: "1", Start: time.Unix(2, 0), Retried: true}} {
		r.Observe(driver.StepEnded{Run: run, Result: &orchestrate.Result{}})
		r.Observe(driver.RunEnded{Run: run})
	}
	r.flush(t)
	require.Len(t, r.spans, 4)
	step, first, stepAgain, retry := r.spans[0], r.spans[1], r.spans[2], r.spans[3]
	assert.Equal(t, [][]byte{first.SpanId, first.SpanId, retry.SpanId}, [][]byte{step.ParentSpanId, retry.ParentSpanId, stepAgain.ParentSpanId})
	assert.NotEqual(t, step.SpanId, stepAgain.SpanId)
	assert.Equal(t, first.TraceId, retry.TraceId)
}
