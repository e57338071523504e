package http_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	family "github.com/natron/natron/internal/modules/http"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// serve starts a server, and returns its address.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func mirror(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	user, password, _ := r.BasicAuth()
	fmt.Fprint(w, strings.Join(strings.Fields(r.Method+" "+r.RequestURI+" "+r.Header.Get("X-A")+" "+user+" "+password), " "))
	if len(body) > 0 {
		fmt.Fprintf(w, " %s", body)
	}
}

func field(t *testing.T, result orchestrate.Result, name string) string {
	fields, ok := result.Value.(value.Map)
	require.True(t, ok)
	return fmt.Sprint(fields.Get(name))
}

func TestRequests(t *testing.T) {
	modules, address := calltest.New(orchestrate.Module, family.Functions()), serve(t, mirror)
	const asJSON, asXML = "header_dict: {Content-Type: application/json}", "header_list: ['Content-Type: text/xml']"
	for _, tt := range []struct{ path, kwargs, want string }{
		{"/a?b=c d", "params: {e: [1, 2], f: «g&h»}", "GET /a?b=c%20d&e=1&e=2&f=g%26h"},
		{"/«a/b?c#d»/e?f=«g&h=../ i»", "", "GET /a%2Fb%3Fc%23d/e?f=g%26h%3D..%2F%20i"},
		{"/«a%20b»/«100%»/«%2e%2e»", "", "GET /a%2520b/100%25/%252e%252e"},
		{"/", "header_list: ['X-A: b:«c»'], username: ada, password: ‹pw›", "GET / b:c ada ********"},
		{"/?a=‹b c›", "params: {d: ‹e f&›}", "GET /?a=********&d=********"},
		{"/", "method: PUT, data: {a: ‹b\"é›}, " + asJSON, `PUT / {"a": "********"}`},
		{"/", "method: post, data: {a: «b&c», d: 1}", "POST / a=b%26c&d=1"},
		{"/", "method: PUT, data: {a: «b\"»}, " + asJSON, `PUT / {"a": "b\""}`},
		{"/", `method: POST, data: '{"a": "\"«", "b": "\»", "c": «1», "d": «1, "e": 2», "f": "\«"»"}'`, `POST / {"a": "\"\", \"b\": \"\\", "c": 1, "d": "1, \"e\": 2", "f": "\\\""}`},
		{"/", `method: POST, data: '«{"a": "b"}»', ` + asJSON, `POST / {"a": "b"}`},
		{"/", "method: POST, data: 'a=«b&c=d»'", "POST / a=b%26c%3Dd"},
		{"/", `method: POST, data: 'payload={"a": "«"&»"}'`, `POST / payload={"a": "%5C%22%26"}`},
		{"/", "method: POST, data: '<a>«</a>»</a>', " + asXML, "POST / <a>&lt;/a&gt;</a>"},
		{"/", `method: POST, data: '[ci] said «"a&b"»'`, `POST / [ci] said "a&b"`},
	} {
		t.Run(tt.path+" "+tt.kwargs, func(t *testing.T) {
			assert.Equal(t, tt.want, field(t, modules.Do(t, "http.query", "url: '"+address+tt.path+"', "+tt.kwargs), "body"))
		})
	}
}

func TestURLEncodeEscapesOnce(t *testing.T) {
	address := serve(t, mirror)
	modules := calltest.New(orchestrate.Module, family.Functions())
	x := value.MarkedStr("a b+%20&", value.Outside)
	scope := renderers.Scope{Vars: value.NewMap(value.F("x", x))}
	for _, query := range []string{
		"#!jinja|yaml\nurl: %s/?q={{ x }}",
		"#!jinja|yaml\nurl: %s/?q={{ x | urlencode }}",
		"#!jinja|yaml\nurl: '%s/?{{ {'q': x} | urlencode }}'",
		"#!pongo2|yaml\nurl: %s/?q={{ x|urlencode }}",
	} {
		doc, err := modules.Host.Renderer.Data(t.Context(), renderers.Source{Text: fmt.Sprintf(query, address)}, scope)
		require.NoError(t, err)
		result, err := modules.Invoke(t.Context(), orchestrate.Module, "http.query", value.List{}, doc.Value.(value.Map))
		require.NoError(t, err)
		assert.Equal(t, "GET /?q=a%20b%2B%2520%26", field(t, result, "body"), query)
	}
}

func TestRefusals(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a refused request was sent") })
	at := func(rest string) string { return "url: '" + address + rest }
	calltest.New(orchestrate.Runner, family.Functions()).Refuses(t, "http.query", map[string]string{
		"url: '«" + address + "»'":                "choose the scheme or the host",
		at("«/a»'"):                               "choose the scheme or the host",
		at("/', header_dict: {Host: «a»}"):        "choose the scheme or the host",
		at("/a/«..»/b'"):                          `".."`,
		at("/a/«b/../c»'"):                        `".."`,
		at("/', header_dict: {«A»: b}"):           "name a header",
		at("/', header_list: ['«A: b»']"):         "name a header",
		at(`/', header_dict: {A: "«b\r\nC: d»"}`): "line break",
		at("/', decode_type: toml"):               "want auto",
		at("/', data: [a]"):                       "Content-Type of JSON",
		at("/', ca_bundle: /no/such/file"):        "ca_bundle",
		at("/', ca_bundle: " + os.DevNull):        "not a regular file",
		at("/', cert: " + os.DevNull):             "not a regular file",
		at("/', cookies: True"):                   "does not support",
		"url: 'file:///no/such/‹hunter2›'":        `/********" does not start with http`,
	})
}

func TestResponses(t *testing.T) {
	modules := calltest.New(orchestrate.Module, family.Functions())
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"a": ["b"]}`)
		case "/huge":
			fmt.Fprint(w, strings.Repeat("x", 16<<20+1))
		case "/slow":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	})
	query := func(rest string) orchestrate.Result { return modules.Do(t, "http.query", "url: "+address+rest) }

	result := query("/json, decode: True, status: True, headers: True")
	assert.JSONEq(t, `{"a":["b"]}`, field(t, result, "dict"))
	assert.Equal(t, "200", field(t, result, "status"))
	assert.Contains(t, field(t, result, "headers"), `"Content-Type":"application/json"`)
	assert.Equal(t, value.Outside, value.Marks(result.Value))
	assert.Equal(t, orchestrate.OK, query("/missing, raise_error: False").Verdict)

	for rest, want := range map[string]string{"/missing": "HTTP 404", "/huge": "larger than 16 MiB", "/slow, timeout: 0.01": "within 10ms"} {
		result := query(rest)
		assert.Equal(t, orchestrate.Failed, result.Verdict)
		assert.Contains(t, field(t, result, "error"), want)
	}
}

func TestCertificates(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(mirror))
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	modules := calltest.New(orchestrate.Module, family.Functions())
	for kwargs, want := range map[string]orchestrate.Verdict{"": orchestrate.Failed, "verify_ssl: False": orchestrate.OK, "ca_bundle: " + bundle: orchestrate.OK} {
		assert.Equal(t, want, modules.Do(t, "http.query", "url: "+server.URL+", "+kwargs).Verdict, kwargs)
	}
}

func TestState(t *testing.T) {
	states := calltest.New(orchestrate.State, family.Functions())
	var requests atomic.Int32
	name := "name: " + serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusGone)
		}
		fmt.Fprint(w, "version 12")
	})
	for rest, succeeds := range map[string]bool{
		", status: 200": true,
		", status: 201": false,
		", status: [201, 200], status_type: list":        true,
		", status: '^2', status_type: pcre":              true,
		", match: version, status: 404":                  false,
		`, match: 'n (?=\d+$)', match_type: pcre`:        true,
		", match: nope, status: 200":                     false,
		"/gone, status: 410":                             true,
		"/gone, match: version":                          false,
		", status: 200, decode: True, decode_type: json": false,
	} {
		assert.Equal(t, succeeds, states.Do(t, "http.query", name+rest).Verdict == orchestrate.OK, rest)
	}
	states.Refuses(t, "http.query", map[string]string{name: "give match or status", name + ", match: a, match_type: glob": "not string or pcre"})

	requests.Store(0)
	states.Test = true
	assert.Equal(t, orchestrate.WouldChange, states.Do(t, "http.query", name+", status: 200").Verdict)
	states.Refuses(t, "http.query", map[string]string{"name: 'http://127.0.0.1:‹hunter2›/', status: 200": `invalid port ":********"`})
	assert.Zero(t, requests.Load())
}

func TestWaiting(t *testing.T) {
	var up atomic.Bool
	kwargs := "status: 200, wait_for: 60, request_interval: 5, name: " + serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	states, now := calltest.New(orchestrate.State, family.Functions()), time.Unix(1000, 0)
	states.Host.Now = func() time.Time { return now }
	try := func() orchestrate.Result { return states.Do(t, "http.wait_for_successful_query", kwargs) }

	first := try().Await
	require.NotNil(t, first)
	assert.Equal(t, 5*time.Second, first.For)

	states.Wake, now = &orchestrate.Wake{Memo: first.Memo, Expired: true}, now.Add(58*time.Second)
	assert.Equal(t, &orchestrate.Await{For: 2 * time.Second, Memo: first.Memo}, try().Await)

	now = now.Add(2 * time.Second)
	assert.Equal(t, "the status is 503, want [200]", try().Comment.Text())
	up.Store(true)
	last := try()
	assert.Equal(t, orchestrate.OK, last.Verdict)
	assert.Nil(t, last.Await)
}
