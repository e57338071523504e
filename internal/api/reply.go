package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/store"
)

const (
	// A body has bodyGrace to arrive, and a second more for each bodyPace bytes that have.
	bodyGrace, bodyPace = 5 * time.Second, 256 << 10
	// Bodies from smallBody up share bodyRoom, and wait for it for roomTimeout.
	smallBody, bodyRoom = 256 << 10, 8 * ingest.MaxBody
	roomTimeout         = 5 * time.Second
)

// statusError is an error that knows its HTTP status.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

func statusf(status int, format string, args ...any) error {
	return statusError{status, fmt.Errorf(format, args...)}
}

func badRequest(err error) error { return statusError{http.StatusBadRequest, err} }

func statusOf(err error) int {
	if known, ok := errors.AsType[statusError](err); ok {
		return known.status
	}
	switch _, conflict := errors.AsType[driver.Conflict](err); {
	case errors.Is(err, access.ErrUnknown):
		return http.StatusUnauthorized
	case errors.Is(err, access.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, access.ErrThrottled):
		return http.StatusTooManyRequests
	case errors.Is(err, access.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, history.ErrNotFound), errors.Is(err, access.ErrNoToken):
		return http.StatusNotFound
	case conflict:
		return http.StatusConflict
	case errors.Is(err, journal.ErrOverloaded), errors.Is(err, journal.ErrStopped), errors.Is(err, context.Canceled),
		errors.Is(err, store.ErrNoQuorum), errors.Is(err, cluster.ErrNotThere), errors.Is(err, cluster.ErrUnanswered):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func reply(w http.ResponseWriter, body any) error { return replyWith(w, http.StatusOK, body) }

func replyWith(w http.ResponseWriter, status int, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // the caller has gone
	return nil
}

// readBody refuses a body that is too large or too slow.
func readBody(w http.ResponseWriter, r *http.Request) (string, error) {
	if r.ContentLength > ingest.MaxBody {
		return "", errTooLarge
	}
	conn := http.NewResponseController(w)
	var body strings.Builder
	// The length is only a claim, so it buys little memory in advance.
	buffer := make([]byte, min(max(r.ContentLength+1, 512), 32<<10))
	_, err := io.CopyBuffer(&body, &paced{http.MaxBytesReader(w, r.Body, ingest.MaxBody), conn, time.Now().Add(bodyGrace)}, buffer)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return "", errTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "", statusf(http.StatusRequestTimeout, "the body is too slow: it has %s, and a second more for each %d KiB", bodyGrace, bodyPace>>10)
	case err != nil:
		return "", badRequest(fmt.Errorf("read the body: %w", err))
	}
	_ = conn.SetReadDeadline(time.Time{})
	return body.String(), nil
}

// paced reads a body, which earns time by arriving.
type paced struct {
	body     io.Reader
	conn     *http.ResponseController
	deadline time.Time
}

func (p *paced) Read(into []byte) (int, error) {
	_ = p.conn.SetReadDeadline(p.deadline) // every listener of ours supports it
	n, err := p.body.Read(into)
	p.deadline = p.deadline.Add(time.Duration(n) * time.Second / bodyPace)
	return n, err
}

var errTooLarge error = statusError{http.StatusRequestEntityTooLarge, ingest.ErrTooLarge}

func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(body, "\ufeff")))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(into); {
	case errors.Is(err, io.EOF):
		return statusf(http.StatusBadRequest, "the body is empty, and must be a JSON object")
	case err != nil:
		return statusf(http.StatusBadRequest, "the JSON is refused: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return statusf(http.StatusBadRequest, "the JSON is refused: more follows its end")
	}
	return nil
}

// stream writes server-sent events.
type stream struct{ w http.ResponseWriter }

func openStream(w http.ResponseWriter) (stream, error) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusOK)
	return stream{w}, http.NewResponseController(w).Flush()
}

func (s stream) send(kind, id string, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if id != "" {
		id = "id: " + id + "\n"
	}
	if _, err := fmt.Fprintf(s.w, "%sevent: %s\ndata: %s\n\n", id, kind, data); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// end reports an error in the stream itself, as the status has been sent. A stop
// of the master just ends the stream, and the client resumes it.
func (s stream) end(err error) error {
	if err != nil && statusOf(err) != http.StatusServiceUnavailable {
		_ = s.send("error", "", Problem{err.Error()}) // it may be the connection that failed
	}
	return nil
}
