package http

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// maxBody is the size of the largest response, after decompression.
const maxBody = 16 << 20

type response struct {
	status int
	header http.Header
	body   value.String
	// fault says why there is no complete answer.
	fault   error
	secrets guard.Secrets
}

func (r *response) receive(client *http.Client, req *http.Request) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var body strings.Builder
	switch n, err := io.Copy(&body, io.LimitReader(resp.Body, maxBody+1)); {
	case err != nil:
		return err
	case n > maxBody:
		return fmt.Errorf("the response is larger than %d MiB", maxBody>>20)
	}
	r.status, r.header, r.body = resp.StatusCode, resp.Header, r.secrets.Outside(body.String())
	return nil
}

// report returns a response in Salt's shape, and what was wrong with it, if anything.
func (r request) report(got response, withStatus bool) (fields value.Map, fault error) {
	var b value.MapBuilder
	if fault = got.fault; fault == nil {
		fault = r.reportContent(&b, got)
	}
	if withStatus || fault != nil && got.status != 0 {
		b.Set("status", value.Int(got.status))
	}
	if fault != nil {
		b.Set("error", got.secrets.Outside(fault.Error()))
	}
	return b.Map(), fault
}

func (r request) reportContent(b *value.MapBuilder, got response) error {
	b.Set("body", got.body)
	if r.Text {
		b.Set("text", got.body)
	}
	if r.Headers {
		var headers value.MapBuilder
		for _, name := range slices.Sorted(maps.Keys(got.header)) {
			headers.Put(got.secrets.Outside(name), got.secrets.Outside(strings.Join(got.header[name], ",")))
		}
		b.Set("headers", headers.Map())
	}
	if r.RaiseError && got.status/100 != 2 {
		return fmt.Errorf("HTTP %d: %s", got.status, http.StatusText(got.status))
	}
	if !r.Decode {
		return nil
	}
	decode, err := decoder(r.DecodeType, got.header.Get("Content-Type"))
	if decode == nil {
		b.Set("text", got.body)
		return err
	}
	decoded, err := decode(got.body)
	if err != nil {
		return fmt.Errorf("decode the response: %w", err)
	}
	b.Set("dict", value.MapStrings(value.Marked(decoded, value.Outside), got.secrets.Mark))
	return nil
}

// decoder returns nil for plain text.
func decoder(decodeType, contentType string) (func(value.String) (value.Value, error), error) {
	auto := decodeType == "auto"
	switch {
	case decodeType == "json", auto && (contentType == "" || strings.Contains(contentType, "json")):
		return saltyaml.LoadJSON, nil
	case decodeType == "yaml", auto && strings.Contains(contentType, "yaml"):
		return saltyaml.Load, nil
	case decodeType == "xml", auto && strings.Contains(contentType, "xml"):
		return nil, errors.New("natron does not decode XML; use decode_type: plain")
	case decodeType == "plain", auto:
		return nil, nil
	}
	return nil, fmt.Errorf("decode_type: got %q, want auto, json, yaml or plain", decodeType)
}
