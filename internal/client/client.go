// Package client speaks to a master's /api/v1.
//
// It waits for a master that is starting. Whatever follows a run or events
// outlasts a restart of the master, and sees nothing twice. A request that changes
// something is never sent twice.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/sleep"
)

const (
	retryEvery = 25 * time.Millisecond
	// RestartPatience is how long a follower waits for a master that has gone.
	RestartPatience = 5 * time.Minute
)

var (
	// ErrNoMaster is wrapped by the error for an address at which nothing listens.
	ErrNoMaster = errors.New("no master is running")
	// ErrCutOff is wrapped by the error for an answer that broke off. The master
	// may have acted on the request.
	ErrCutOff = errors.New("the connection to the master broke")
)

// Error is a master's refusal.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Config says how to reach a master.
type Config struct {
	// Socket is the path of the master's Unix socket.
	Socket string
	// Patience is how long to wait for a master that is starting.
	Patience time.Duration
	// User, if set, is the person for whom the master's own user acts.
	User string
	// Lost, if set, is called when a follower begins to wait for the master's return.
	Lost func()
}

// Client is safe for concurrent use.
type Client struct {
	config Config
	http   *http.Client
	base   string // the URL of /api/v1
	token  string
}

// New returns a client. It connects anew for each request, so there is nothing to close.
func New(config Config) *Client {
	c := &Client{config: config, base: "http://master/api/v1"}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx, "unix", config.Socket) }
	c.http = &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	return c
}

// dialError is a failure from before anything was sent.
type dialError struct{ error }

func (c *Client) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	for deadline := time.Now().Add(c.config.Patience); ; {
		conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, addr)
		switch {
		case err == nil:
			return conn, nil
		case network == "unix" && errors.Is(err, fs.ErrPermission):
			return nil, dialError{fmt.Errorf("only the master's own user may open %s; run this as that user", addr)}
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED):
			return nil, dialError{err}
		case time.Now().After(deadline):
			return nil, dialError{fmt.Errorf("%w: nothing answers at %s", ErrNoMaster, addr)}
		}
		if !sleep.For(ctx, retryEvery) {
			return nil, ctx.Err()
		}
	}
}

// send returns an answer only if it is a success. The target is a path below /api/v1, with its query.
func (c *Client) send(ctx context.Context, method, target string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+"/"+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.config.User != "" {
		request.Header.Set(api.UserHeader, c.config.User)
	}
	response, err := c.http.Do(request)
	if dial, ok := errors.AsType[dialError](err); ok {
		return nil, dial.error
	}
	if err != nil {
		return nil, cutOff(ctx, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	var problem api.Problem
	_ = json.NewDecoder(response.Body).Decode(&problem) // the status serves where there is no message
	return nil, &Error{response.StatusCode, cmp.Or(problem.Error, "the master answered "+response.Status)}
}

func cutOff(ctx context.Context, cause error) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrCutOff, cause))
}

func get[T any](ctx context.Context, c *Client, target string) (T, error) {
	return exchange[T](ctx, c, http.MethodGet, target, nil)
}

func post[T any](ctx context.Context, c *Client, target string, body any) (answer T, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return exchange[T](ctx, c, http.MethodPost, target, data)
}

func exchange[T any](ctx context.Context, c *Client, method, target string, body []byte) (answer T, err error) {
	response, err := c.send(ctx, method, target, body)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	var data bytes.Buffer
	if _, err := data.ReadFrom(response.Body); err != nil {
		return answer, cutOff(ctx, err)
	}
	return answer, decode(data.Bytes(), &answer)
}

func decode(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("read the master's answer: %w", err)
	}
	return nil
}

// Window narrows a list down by time and length. The zero Window selects all.
type Window struct {
	Since, Until time.Time
	// Limit keeps only this many of the newest.
	Limit int
}

// list gathers the pages of a list, which has the newest first.
func list[T any](ctx context.Context, c *Client, path string, query url.Values, w Window, id func(T) string) ([]T, error) {
	if !w.Since.IsZero() {
		query.Set("since", w.Since.UTC().Format(time.RFC3339Nano))
	}
	if !w.Until.IsZero() {
		query.Set("until", w.Until.UTC().Format(time.RFC3339Nano))
	}
	all := []T{}
	for {
		size := api.MaxPageSize
		if w.Limit > 0 {
			size = min(size, w.Limit-len(all))
		}
		query.Set("limit", fmt.Sprint(size))
		page, err := get[[]T](ctx, c, path+"?"+query.Encode())
		if err != nil {
			return nil, err
		}
		if all = append(all, page...); len(page) < size || len(all) == w.Limit {
			return all, nil
		}
		query.Set("before", id(page[len(page)-1]))
	}
}
