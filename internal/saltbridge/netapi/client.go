// Package netapi is a client of salt-api's rest_cherrypy.
//
// It repeats no request that Salt may have acted on. Each error says whether that is so: see [Error].
package netapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/value"
)

const (
	// MaxBytes bounds one answer, and one event.
	MaxBytes = 64 << 20
	// maxCalls leaves most of salt-api's 100 threads to others.
	maxCalls = 8
	// callTime is longer than the three minutes for which salt-api tries its master.
	callTime    = 200 * time.Second
	connectTime = 10 * time.Second
)

// Client is safe for concurrent use.
type Client struct {
	settings *config.SaltBridge
	http     *http.Client
	calls    chan struct{}
	// turn is held while session is read or renewed.
	turn    chan struct{}
	session session
}

// New checks the password file and the certificates. It does not connect.
func New(settings *config.SaltBridge) (*Client, error) {
	c := &Client{settings: settings, calls: make(chan struct{}, maxCalls), turn: make(chan struct{}, 1)}
	if _, err := c.password(); err != nil {
		return nil, err
	}
	secure := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	if settings.CAFile != "" {
		roots, err := pki.ReadRoots(settings.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		secure.RootCAs = roots
	}
	c.http = &http.Client{
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: connectTime}).DialContext, TLSClientConfig: secure, TLSHandshakeTimeout: connectTime,
			// On a kept connection that has died, nobody can tell whether a request arrived.
			DisableKeepAlives: true,
		},
		// A redirect would take the password or the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// Call makes one call, given as Salt's lowstate, and returns its result as outside text.
func (c *Client) Call(ctx context.Context, low value.Map) (value.Value, error) {
	select {
	case c.calls <- struct{}{}:
		defer func() { <-c.calls }()
	case <-ctx.Done():
		return nil, &Error{Away, ctx.Err()}
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	response, _, err := c.authorized(ctx, http.MethodPost, "/", value.NewList(low))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return firstReturn(response)
}

// Ask is [Client.Call] for a call that changes nothing. It tries again while Salt is away, for at most patience.
func (c *Client) Ask(ctx context.Context, low value.Map, patience time.Duration) (value.Value, error) {
	return c.insist(ctx, low, patience, func(f Fate) bool { return f != Refused })
}

// Start is [Client.Call], tried again for at most patience while it is certain that nothing has started.
func (c *Client) Start(ctx context.Context, low value.Map, patience time.Duration) (value.Value, error) {
	return c.insist(ctx, low, patience, func(f Fate) bool { return f == Away })
}

func (c *Client) insist(ctx context.Context, low value.Map, patience time.Duration, again func(Fate) bool) (value.Value, error) {
	var pause Backoff
	for began := time.Now(); ; {
		result, err := c.Call(ctx, low)
		if err == nil || !again(FateOf(err)) || time.Since(began) >= patience || !pause.Wait(ctx) {
			return result, err
		}
	}
}

// authorized makes a request with a token. salt-api answers 401 before it acts, both to a
// token that it no longer knows and to a call that is not permitted; a new login tells which.
func (c *Client) authorized(ctx context.Context, method, path string, body value.Value) (*http.Response, session, error) {
	for stale := ""; ; {
		s, err := c.loggedIn(ctx, stale)
		if err != nil {
			return nil, s, err
		}
		response, err := c.request(ctx, method, path, s.token, body)
		if !errors.Is(err, errUnauthorized) || stale != "" {
			return response, s, err
		}
		stale = s.token
	}
}

func (c *Client) request(ctx context.Context, method, path, token string, body value.Value) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(value.JSON(value.Unmarked(body, value.Secret)))
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.settings.URL, "/")+path, content)
	if err != nil {
		return nil, &Error{Refused, err}
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json")
	}
	if token != "" {
		request.Header.Set("X-Auth-Token", token)
	}
	response, err := c.http.Do(request)
	err = errs.WithoutURL(err)
	switch {
	case err != nil && connected.Load():
		return nil, &Error{InDoubt, fmt.Errorf("salt-api did not answer: %w", err)}
	case err != nil:
		return nil, &Error{Away, fmt.Errorf("cannot reach salt-api: %w", err)}
	case response.StatusCode != http.StatusOK:
		defer response.Body.Close()
		return nil, statusError(response)
	}
	return response, nil
}

func firstReturn(response *http.Response) (value.Value, error) {
	text, err := io.ReadAll(io.LimitReader(response.Body, MaxBytes+1))
	if err == nil && len(text) > MaxBytes {
		err = fmt.Errorf("it has more than %d MiB", MaxBytes>>20)
	}
	var answer value.Map
	if err == nil {
		answer, err = parse(string(text))
	}
	returns, _ := answer.Get("return").(value.List)
	if err == nil && returns.Len() == 0 {
		err = errors.New("it has no return")
	}
	if err != nil {
		return nil, &Error{InDoubt, fmt.Errorf("cannot read salt-api's answer: %w", err)}
	}
	return returns.At(0), nil
}
