package netapi

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/sleep"
)

// Fate is what became of a call that failed.
type Fate uint8

const (
	// InDoubt is a call that Salt may have acted on.
	InDoubt Fate = iota
	// Away is a call that Salt did not get, and may take later.
	Away
	// Refused is a call that Salt did not act on, and will refuse again.
	Refused
)

// Error is why a call failed.
type Error struct {
	Fate Fate
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// FateOf returns the fate of the call that gave an error.
func FateOf(err error) Fate {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Fate
	}
	return InDoubt
}

var (
	errUnauthorized = errors.New("salt-api answered 401: Salt's external_auth does not permit this")
	// explanation finds the message in one of CherryPy's pages of error.
	explanation = lazy.Regexp(`<p>([^<]{1,300})</p>`)
)

// noMaster is salt-api's message when it has not even tried its master. Other 503s are timeouts.
const noMaster = "Salt Master is not available."

func statusError(response *http.Response) error {
	page, _ := io.ReadAll(io.LimitReader(response.Body, 8<<10))
	status, said := response.StatusCode, http.StatusText(response.StatusCode)
	if found := explanation().FindSubmatch(page); found != nil {
		said = html.UnescapeString(string(found[1]))
	}
	err := fmt.Errorf("salt-api answered %d: %s", status, said)
	switch {
	case status == http.StatusUnauthorized:
		return &Error{Refused, errUnauthorized}
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable && said == noMaster:
		return &Error{Away, err}
	case status >= 300 && status < 500:
		return &Error{Refused, err}
	}
	return &Error{InDoubt, err}
}

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 15 * time.Second
)

// Backoff spaces tries ever further apart. Its zero value starts anew.
type Backoff struct{ last time.Duration }

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, firstPause), longestPause)
	return b.last/2 + rand.N(b.last/2)
}

// Wait makes the next pause, and reports whether ctx has outlasted it.
func (b *Backoff) Wait(ctx context.Context) bool {
	return sleep.For(ctx, b.Next())
}
