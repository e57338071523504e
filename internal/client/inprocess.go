package client

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
)

// NewInProcess returns a client that calls a master's handler without a connection.
// The handler sees a caller at remoteAddr, and holds them to the token like any other.
func NewInProcess(handler http.Handler, token, remoteAddr string, logger *slog.Logger) *Client {
	return &Client{base: "http://master/api/v1", token: token, http: &http.Client{
		Transport:     inProcess{handler, remoteAddr, logger},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

type inProcess struct {
	handler    http.Handler
	remoteAddr string
	logger     *slog.Logger
}

// RoundTrip returns once the answer has begun. To close its body ends the handler, and waits for it.
func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	request = request.Clone(ctx)
	request.RemoteAddr = p.remoteAddr
	from, to := io.Pipe()
	w := &pipedAnswer{Writer: to, header: http.Header{}, status: make(chan int, 1)}
	body := &pipedBody{PipeReader: from, cancel: cancel}
	body.handler.Go(func() {
		defer func() {
			// As under net/http, a panic ends one request and not the master.
			if cause := recover(); cause != nil {
				w.WriteHeader(http.StatusInternalServerError)
				p.logger.Error("a request panicked", "path", request.URL.Path, "cause", cause, "stack", string(debug.Stack()))
				// A stream that has begun must fail too, or its follower would open it again.
				_, _ = io.WriteString(to, "event: error\ndata: {\"error\": \"the master failed\"}\n\n") // the caller may have gone
			}
			w.WriteHeader(http.StatusOK)
			_ = to.Close() // it never fails
		}()
		p.handler.ServeHTTP(w, request)
	})
	status := <-w.status
	return &http.Response{StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)), Header: http.Header{}, Body: body}, nil
}

type pipedAnswer struct {
	io.Writer
	header http.Header
	begun  sync.Once
	status chan int
}

func (a *pipedAnswer) Header() http.Header { return a.header }

func (a *pipedAnswer) WriteHeader(status int) { a.begun.Do(func() { a.status <- status }) }

func (a *pipedAnswer) Flush() { a.WriteHeader(http.StatusOK) }

func (a *pipedAnswer) Write(data []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	return a.Writer.Write(data)
}

type pipedBody struct {
	*io.PipeReader
	cancel  context.CancelFunc
	handler sync.WaitGroup
}

func (b *pipedBody) Close() error {
	defer b.handler.Wait()
	b.cancel()
	return b.PipeReader.Close()
}
