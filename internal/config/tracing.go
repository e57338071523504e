package config

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// Tracing holds the settings for sending traces.
type Tracing struct {
	Endpoint      string    `setting:"endpoint" help:"The URL of a collector of OTLP over HTTP. Without a path, /v1/traces is added. Without a URL, tracing is off."`
	Headers       value.Map `setting:"headers" help:"Headers to send to it, such as Authorization."`
	SamplePercent int       `setting:"sample_percent,unsigned" default:"100" help:"The share of traces to send, of those that come without a traceparent."`
}

// check does not quote the address, which may hold a password.
func (t *Tracing) check() error {
	switch {
	case t.Endpoint != "" && !isAddress(t.Endpoint, "http", "https"):
		return errors.New("endpoint must start with http:// or https:// and a host")
	case t.SamplePercent > 100:
		return fmt.Errorf("sample_percent is %d, and must be from 0 to 100", t.SamplePercent)
	}
	_, err := t.Header()
	return err
}

// URL returns where to post spans.
func (t *Tracing) URL() string {
	u, err := url.Parse(t.Endpoint)
	if err != nil || u.Host == "" || strings.Trim(u.Path, "/") != "" {
		return t.Endpoint
	}
	u.Path = "/v1/traces"
	return u.String()
}

var headerName = lazy.Regexp(`^[\w!#$%&'*+.^\x60|~-]+$`)

// Header returns the headers to send.
func (t *Tracing) Header() (http.Header, error) {
	header := http.Header{}
	for key, v := range t.Headers.All() {
		name := fmt.Sprint(key)
		text, err := coerce.Text(v)
		if err != nil || !headerName().MatchString(name) || strings.ContainsFunc(strings.TrimSpace(text.Text()), unicode.IsControl) {
			return nil, fmt.Errorf("headers: %q must be a header's name, with one line of text", name)
		}
		header.Set(name, strings.TrimSpace(text.Text()))
	}
	return header, nil
}
