// Package http has the module, runner and states that make HTTP requests.
// Outside text in a request stays data, and a response is outside text.
package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// family keeps connections open between requests.
type family struct{ transport *http.Transport }

// Functions returns the family.
func Functions() []orchestrate.Function {
	f := family{&http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second}}
	about := func(kind orchestrate.Kind, name, help string) orchestrate.About {
		return orchestrate.About{Kind: kind, Name: name, Help: help, Unsupported: []string{
			"auth", "cookie_format", "cookie_jar", "cookies", "data_file", "data_render", "data_renderer", "decode_out",
			"formdata", "formdata_fieldname", "formdata_filename", "handle", "header_callback", "header_file", "header_render",
			"header_renderer", "headers_out", "opts", "persist_session", "session_cookie_jar", "stream", "streaming_callback",
			"template_dict", "test", "test_url", "text_out",
		}}
	}
	const help = "Make an HTTP request, and return the response."
	return []orchestrate.Function{
		orchestrate.Define(about(orchestrate.Module, "http.query", help), f.query),
		orchestrate.Define(about(orchestrate.Runner, "http.query", help), f.query),
		orchestrate.Define(about(orchestrate.State, "http.query", "Make an HTTP request, and check the response."), f.queryState),
		orchestrate.Define(about(orchestrate.State, "http.wait_for_successful_query", "Repeat an HTTP request until the response passes the check."), f.waitState),
	}
}

type queryArgs struct {
	URL value.String `arg:"url,required" help:"the address"`
	request
	Status bool `arg:"status" help:"return the status code too"`
}

func (f family) query(ctx context.Context, _ *orchestrate.Call, args queryArgs) (orchestrate.Result, error) {
	got, err := f.send(ctx, args.URL, args.request)
	if err != nil {
		return orchestrate.Result{}, err
	}
	fields, fault := args.report(got, args.Status)
	if fault != nil {
		return orchestrate.Result{Verdict: orchestrate.Failed, Comment: got.secrets.Outside(fault.Error()), Value: fields}, nil
	}
	return orchestrate.Return(fields), nil
}

var errTimeout = errors.New("no complete answer")

// sendOnce returns an error only for a request that is wrong in itself, or
// cancelled. One that got no answer has that in its response.
func (f family) sendOnce(ctx context.Context, address value.String, r request) (response, error) {
	got := response{secrets: r.secrets(address)}
	req, err := r.build(ctx, address)
	if err != nil {
		return got, got.secrets.Mask(err)
	}
	client := http.Client{Transport: f.transport, Timeout: r.Timeout}
	if !r.VerifySSL || r.CABundle.Len() > 0 || len(r.Cert) > 0 {
		own := f.transport.Clone()
		own.DisableKeepAlives = true
		if own.TLSClientConfig, err = r.tls(); err != nil {
			return got, err
		}
		client.Transport = own
	}
	got.fault = got.receive(&client, req)
	if ctx.Err() != nil {
		return got, context.Cause(ctx)
	}
	got.fault = errs.WithoutURL(got.fault)
	if errors.Is(got.fault, context.DeadlineExceeded) {
		got.fault = fmt.Errorf("%w within %s", errTimeout, r.Timeout)
	}
	return got, nil
}

func (r request) tls() (*tls.Config, error) {
	roots, err := source.CABundle(r.CABundle)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{InsecureSkipVerify: !r.VerifySSL, RootCAs: roots}
	if len(r.Cert) > 0 {
		cert, certErr := source.ReadLocal(r.Cert[0])
		key, keyErr := source.ReadLocal(r.Cert[len(r.Cert)-1])
		pair, err := tls.X509KeyPair(cert, key)
		if err = cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("cert: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
