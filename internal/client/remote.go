package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/pki"
)

const connectTimeout = 15 * time.Second

// ErrPlainHTTP is wrapped by the error for a URL that would show the token to the network.
var ErrPlainHTTP = errors.New("the token would cross the network unencrypted")

// Remote says how to reach a master by its HTTP listener.
type Remote struct {
	URL, Token string
	// CAFile, if set, has the only certificates to trust.
	CAFile string
	// AllowHTTP lets the token go over plain HTTP beyond loopback.
	AllowHTTP bool
}

// NewRemote is [New] for a master's URL, in place of its socket.
func NewRemote(config Config, remote Remote) (*Client, error) {
	base, err := remote.base()
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{ServerName: base.Hostname(), MinVersion: tls.VersionTLS12}
	if remote.CAFile != "" {
		if secure.RootCAs, err = pki.ReadRoots(remote.CAFile); err != nil {
			return nil, err
		}
	}
	c := &Client{config: config, base: base.JoinPath("api/v1").String(), token: remote.Token}
	c.http = &http.Client{
		Transport: &http.Transport{
			DisableKeepAlives: true, DialContext: c.dial,
			DialTLSContext: func(ctx context.Context, _, addr string) (net.Conn, error) { return c.dialTLS(ctx, addr, secure) },
		},
		// A redirect could lead the token elsewhere, or out of TLS.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

func (r Remote) base() (*url.URL, error) {
	base, err := url.Parse(r.URL)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" || base.Hostname() == "" || base.User != nil || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("the master's URL must look like https://HOST:PORT, and may have a path")
	}
	if base.Scheme == "http" && !r.AllowHTTP && !config.IsLoopback(base.Hostname()) {
		return nil, fmt.Errorf("%s: %w", base, ErrPlainHTTP)
	}
	return base, nil
}

// dialTLS shakes hands itself, so that a bad certificate counts as a request never sent.
func (c *Client) dialTLS(ctx context.Context, addr string, secure *tls.Config) (net.Conn, error) {
	plain, err := c.dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn := tls.Client(plain, secure)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close() // the handshake's error is the one to tell
		return nil, dialError{fmt.Errorf("%s: %w", addr, err)}
	}
	return conn, nil
}
