// Package saltapi serves the clients of Salt's REST API, in the shapes of rest_cherrypy.
//
// It only translates. Each call goes on to /api/v1 with its caller's token and
// address, where it is permitted, recorded and masked like any other.
package saltapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/value"
)

// Config is what the routes work with.
type Config struct {
	// Own serves /api/v1, and every path that is not Salt's.
	Own http.Handler
	// Access turns strangers away before their bodies are read.
	Access *access.Authority
	// Master is the master's id, under which a runner's job is listed.
	Master string
	Logger *slog.Logger
	// Refused is told of each request that is refused before it reaches Own.
	Refused func(route string, status int)
}

type server struct {
	Config
	origins http.CrossOriginProtection
}

// exchange is one request and its answer.
type exchange struct {
	*server
	w      http.ResponseWriter
	r      *http.Request
	format format
	// caller acts with the request's token. It is nil on a route that takes none.
	caller *client.Client
}

// credentials says where a route looks for its caller.
type credentials int

const (
	inHeaders      credentials = iota // or in the cookie
	inHeadersOrURL                    // a browser's EventSource cannot set a header
	inBody
)

type route struct {
	method, path string
	credentials  credentials
	handle       func(*exchange) error
}

func table() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, "/", inHeaders, (*exchange).welcome},
		{post, "/", inHeaders, (*exchange).execute},
		{post, "/run", inBody, (*exchange).execute},
		{get, "/login", inBody, (*exchange).askForLogin},
		{post, "/login", inBody, (*exchange).login},
		{post, "/token", inBody, (*exchange).token},
		{post, "/logout", inHeaders, (*exchange).logout},
		{get, "/minions", inHeaders, (*exchange).grains},
		{get, "/minions/{id}", inHeaders, (*exchange).grains},
		{post, "/minions", inHeaders, (*exchange).startJobs},
		{get, "/jobs", inHeaders, (*exchange).listJobs},
		{get, "/jobs/{id}", inHeaders, (*exchange).showJob},
		{get, "/keys", inHeaders, (*exchange).keys},
		{get, "/keys/{id}", inHeaders, (*exchange).keys},
		{get, "/events", inHeadersOrURL, (*exchange).events},
	}
}

// New returns a handler for Salt's routes and natron's own.
func New(config Config) http.Handler {
	s, mux := &server{Config: config}, http.NewServeMux()
	mux.Handle("/", config.Own)
	methods := map[string][]string{}
	for _, route := range table() {
		for _, path := range spellings(route.path) {
			methods[path] = append(methods[path], route.method)
			mux.HandleFunc(route.method+" "+path, func(w http.ResponseWriter, r *http.Request) { s.serve(route, w, r) })
		}
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			(&exchange{server: s, w: w, r: r}).refuse(refusef(http.StatusMethodNotAllowed, "this path takes only %s", strings.Join(allowed, " and ")))
		})
	}
	return mux
}

// spellings returns the patterns of a path with a last slash and without.
func spellings(path string) []string {
	if path == "/" {
		return []string{"/{$}"}
	}
	return []string{path, path + "/{$}"}
}

func (s *server) serve(route route, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if route.method == http.MethodGet && route.path == "/" && strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Redirect(w, r, "/ui/", http.StatusFound)
		return
	}
	x := &exchange{server: s, w: w, r: r}
	format, acceptable := negotiate(r.Header.Values("Accept"))
	x.format = format
	err := x.admit(route.credentials)
	switch {
	case err != nil:
	case !acceptable && route.path != "/events":
		err = refusef(http.StatusNotAcceptable, "Accept must allow application/json or application/x-yaml")
	default:
		err = route.handle(x)
	}
	if err != nil {
		x.refuse(err)
	}
}

func (x *exchange) admit(where credentials) error {
	// Even a GET starts a run here, so another site's page may use no method at all.
	asPost := *x.r
	asPost.Method = http.MethodPost
	if x.origins.Check(&asPost) != nil {
		return refusef(http.StatusForbidden, "a page of another origin may not use this API")
	}
	if where == inBody {
		return nil
	}
	token := x.sessionToken(where)
	if token == "" {
		return refusef(http.StatusUnauthorized, "%s: this needs a token from /login, in the header X-Auth-Token", access.ErrUnknown)
	}
	x.caller = x.as(token)
	return x.identify(token)
}

func (x *exchange) identify(token string) error {
	_, err := x.Access.Identify(token, x.r.RemoteAddr)
	return err
}

// as returns a client for the holder of a token.
func (x *exchange) as(token string) *client.Client {
	return client.NewInProcess(x.Own, token, x.r.RemoteAddr, x.Logger)
}

// refusal is one of this layer's own, which /api/v1 has not seen.
type refusal struct {
	status int
	error
}

func refusef(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

func invalidf(format string, args ...any) error {
	return refusef(http.StatusBadRequest, format, args...)
}

func statusOf(err error) int {
	if own, ok := errors.AsType[refusal](err); ok {
		return own.status
	}
	switch passedOn, ok := errors.AsType[*client.Error](err); {
	case ok && passedOn.Status == http.StatusForbidden:
		return http.StatusUnauthorized // Salt has no 403 for this, and its clients expect none
	case ok:
		return passedOn.Status
	case errors.Is(err, access.ErrUnknown):
		return http.StatusUnauthorized
	case errors.Is(err, access.ErrThrottled):
		return http.StatusTooManyRequests
	case errors.Is(err, context.Canceled), errors.Is(err, client.ErrCutOff):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func (x *exchange) refuse(err error) {
	status := statusOf(err)
	if _, seen := errors.AsType[*client.Error](err); !seen && !errors.Is(err, context.Canceled) {
		cause := err.Error()
		if status == http.StatusBadRequest {
			cause = "the body is not valid" // the rest may quote a password
		}
		x.Refused(x.r.Pattern, status)
		x.Logger.Warn("request refused", "status", status, "path", x.r.URL.Path, "from", x.r.RemoteAddr, "cause", cause)
	}
	switch status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Session")
	case http.StatusTooManyRequests:
		x.w.Header().Set("Retry-After", "60")
	case http.StatusServiceUnavailable:
		x.w.Header().Set("Retry-After", "5")
	}
	x.write(status, value.NewMap(value.F("status", value.Int(status)), value.F("return", value.Str(err.Error()))))
}
