package tracing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/version"
)

const (
	// The queue has room for a job on 10,000 minions.
	maxQueued = 16384
	maxBatch  = 512
	// A batch waits this long for more spans.
	gatherTime     = time.Second
	requestTimeout = 10 * time.Second
	tries          = 5
	maxPause       = 30 * time.Second
	// At a stop, what is queued gets this long.
	flushTime = 2 * time.Second
)

// Tracer is safe for concurrent use. It drops spans rather than hold up the master.
type Tracer struct {
	master, url   string
	header        http.Header
	samplePercent int
	logger        *slog.Logger
	client        *http.Client
	queue         chan *otlp.Span
	dropped       atomic.Uint64
	failing       bool
}

// New returns a tracer for the master with this id, or nil if tracing is off.
func New(settings *config.Tracing, master string, logger *slog.Logger) (*Tracer, error) {
	header, err := settings.Header()
	if err != nil || settings.Endpoint == "" {
		return nil, err
	}
	header.Set("Content-Type", "application/x-protobuf")
	return &Tracer{
		master: master, url: settings.URL(), header: header, samplePercent: settings.SamplePercent, logger: logger,
		queue: make(chan *otlp.Span, maxQueued),
		client: &http.Client{
			Timeout: requestTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment},
			// The headers are for the endpoint alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Dropped returns how many spans have not reached the collector, and never will.
func (t *Tracer) Dropped() uint64 { return t.dropped.Load() }

// Run sends spans until ctx ends, and then those that are queued.
func (t *Tracer) Run(ctx context.Context) {
	defer t.client.CloseIdleConnections()
	sending, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(flushTime, giveUp) })()
	t.send(ctx, sending)
}

// send gathers batches until ctx ends and none is left. Once sending ends, it drops them.
func (t *Tracer) send(ctx, sending context.Context) {
	for batch := t.gather(ctx); len(batch) > 0; batch = t.gather(ctx) {
		err := t.export(sending, batch)
		if err != nil {
			t.dropped.Add(uint64(len(batch)))
		}
		switch {
		case err != nil && !t.failing:
			t.logger.Warn("spans are dropped, as the collector does not take them", "error", err)
		case err == nil && t.failing:
			t.logger.Warn("the collector takes spans again", "dropped", t.Dropped())
		}
		t.failing = err != nil
	}
}

// gather returns nothing only once ctx has ended and the queue is empty.
func (t *Tracer) gather(ctx context.Context) (batch []*otlp.Span) {
	var due <-chan time.Time
	for len(batch) < maxBatch {
		select {
		case s := <-t.queue:
			if batch = append(batch, s); due == nil {
				due = time.After(gatherTime)
			}
		case <-due:
			return batch
		case <-ctx.Done():
			if len(t.queue) == 0 {
				return batch
			}
		}
	}
	return batch
}

// refusal is a collector's answer other than success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

// passing reports whether OTLP allows another try.
func (r refusal) passing() bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, r.status)
}

func (t *Tracer) export(ctx context.Context, spans []*otlp.Span) error {
	// On the wire this is the export request, whose own package would bring in gRPC.
	body, err := proto.Marshal(&otlp.TracesData{ResourceSpans: []*otlp.ResourceSpans{{
		Resource:   &resource.Resource{Attributes: attributes("service.name", "natron", "service.instance.id", t.master, "service.version", version.String())},
		ScopeSpans: []*otlp.ScopeSpans{{Scope: &common.InstrumentationScope{Name: "natron"}, Spans: spans}},
	}}})
	if err != nil {
		return err
	}
	for try, pause := 1, 250*time.Millisecond; ; try, pause = try+1, 2*pause {
		err := t.post(ctx, body)
		refused, answered := errors.AsType[refusal](err)
		if err == nil || try == tries || answered && !refused.passing() {
			return err
		}
		if !sleep.For(ctx, min(max(pause, refused.retryAfter), maxPause)) {
			return err
		}
	}
}

func (t *Tracer) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = t.header.Clone()
	response, err := t.client.Do(request)
	if err != nil {
		return errs.WithoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection serves again
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return refusal{response.StatusCode, time.Duration(seconds) * time.Second}
}
