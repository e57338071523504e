package http

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

const formType = "application/x-www-form-urlencoded"

// request is the arguments that all of the family's functions take.
type request struct {
	Method     string         `arg:"method" default:"GET" help:"the method"`
	Params     value.Map      `arg:"params" help:"fields to add to the query"`
	Data       value.Value    `arg:"data" help:"the body: a text, or a map to send as a form, or as JSON if Content-Type says so"`
	HeaderDict value.Map      `arg:"header_dict" help:"headers, by name"`
	HeaderList value.Value    `arg:"header_list" help:"headers, each as Name: value"`
	Username   value.String   `arg:"username" help:"the user, for basic authentication"`
	Password   value.String   `arg:"password" help:"the user's password"`
	Agent      string         `arg:"agent" default:"natron" help:"the User-Agent header"`
	Timeout    time.Duration  `arg:"timeout" default:"60" help:"how long each try may take; 0 for no limit"`
	VerifySSL  bool           `arg:"verify_ssl" default:"True" help:"check the server's certificate"`
	CABundle   value.String   `arg:"ca_bundle" help:"a file of the certificates to trust"`
	Cert       []value.String `arg:"cert" help:"a file with the client's certificate and key, or a list of the two"`
	Decode     bool           `arg:"decode" help:"parse the body, and return it as dict"`
	DecodeType string         `arg:"decode_type" default:"auto" help:"json, yaml or plain; auto goes by Content-Type"`
	Headers    bool           `arg:"headers" help:"return the response's headers too"`
	Text       bool           `arg:"text" help:"return the body as text too"`
	RaiseError bool           `arg:"raise_error" default:"True" help:"count a status other than 2xx as an error"`
	Retries    *int           `arg:"retries" help:"how often to try again after a network fault or status 429, 502, 503 or 504; by default 2 for an idempotent method, and otherwise 0"`
	RetryWait  time.Duration  `arg:"retry_wait" default:"0.25" help:"the first pause between tries, which then doubles; Retry-After may lengthen it"`
	Backend    string         `arg:"backend" help:"accepted: there is only one"`
	DecodeBody bool           `arg:"decode_body" help:"accepted: the body is always returned byte for byte"`
	HideFields value.Value    `arg:"hide_fields" help:"accepted: natron logs no requests"`
}

func (r request) build(ctx context.Context, address value.String) (*http.Request, error) {
	if _, err := decoder(r.DecodeType, ""); err != nil {
		return nil, err
	}
	target, err := buildURL(address, r.Params)
	if err != nil {
		return nil, err
	}
	header, err := r.header()
	if err != nil {
		return nil, err
	}
	body, err := buildBody(r.Data, header.Get("Content-Type"))
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, strings.ToUpper(r.Method), target, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header.Get("Content-Type") == "" && req.Method == http.MethodPost {
		header.Set("Content-Type", formType)
	}
	req.Header, req.Host = header, cmp.Or(header.Get("Host"), req.Host)
	if r.Username.Len() > 0 {
		req.SetBasicAuth(r.Username.Text(), r.Password.Text())
	}
	return req, nil
}

func (r request) header() (http.Header, error) {
	header := http.Header{"User-Agent": {r.Agent}}
	for k, v := range r.HeaderDict.All() {
		if err := setHeader(header, pyfmt.Str(k), pyfmt.Str(v)); err != nil {
			return nil, fmt.Errorf("header_dict: %w", err)
		}
	}
	for _, item := range callargs.List(r.HeaderList).All() {
		if err := setListed(header, item); err != nil {
			return nil, fmt.Errorf("header_list: %w", err)
		}
	}
	return header, nil
}

func setListed(header http.Header, item value.Value) error {
	line, err := coerce.Text(item)
	if err != nil {
		return err
	}
	colon := strings.IndexByte(line.Text(), ':')
	if colon < 0 {
		return fmt.Errorf("got %q, want Name: value", line)
	}
	return setHeader(header, line.Slice(0, colon), line.Slice(colon+1, line.Len()))
}

func setHeader(header http.Header, key, content value.String) error {
	name, err := guard.Trusted(key, "would name a header")
	if err != nil {
		return err
	}
	name, text := strings.TrimSpace(name), strings.TrimSpace(content.Text())
	switch {
	case strings.ContainsFunc(text, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }):
		return fmt.Errorf("%s holds a line break or another control character, which a header cannot", name)
	case strings.EqualFold(name, "Host") && guard.IsOutside(content):
		return guard.Refuse(content, deedHost)
	}
	header.Set(name, text)
	return nil
}
