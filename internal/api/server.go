// Package api serves HTTP: webhooks, and /api/v1 for the command line and other clients.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/driver"
)

// Config is what the handlers work with.
type Config struct {
	Driver *driver.Driver
	// EmitToken lets its holder send events, and nothing else.
	EmitToken string
	// OpenWebhooks takes webhooks without a token.
	OpenWebhooks bool
	// ReloadError returns why the rules on disk do not serve, or "".
	ReloadError func() string
	// Owner is the name of the master's own user.
	Owner  string
	Logger *slog.Logger
	// Backup writes an archive of the master's data and keys.
	Backup func(context.Context, io.Writer) error
}

// access is how much a route asks of its caller.
type access int

const (
	anyone  access = iota
	webhook        // as sender, unless webhooks are open
	sender
	owner
)

type server struct {
	Config
	local  bool
	bodies *semaphore.Weighted
}

// Network returns the handler for the HTTP listener, where callers need a token.
func Network(config Config) http.Handler {
	return (&server{config, false, semaphore.NewWeighted(bodyRoom)}).routes()
}

// Local returns the handler for the Unix socket, which only the master's user can open.
func Local(config Config) http.Handler {
	return (&server{config, true, semaphore.NewWeighted(bodyRoom)}).routes()
}

type handler func(http.ResponseWriter, *http.Request) error

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, needs access, h handler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			err := s.authorize(r, needs)
			if err == nil {
				err = h(w, r)
			}
			if err != nil {
				s.refuse(w, r, err)
			}
		})
	}
	route("GET /healthz", anyone, health)
	route("GET /readyz", anyone, s.ready)
	route("POST /hook", webhook, s.hook)
	route("POST /hook/{path...}", webhook, s.hook)
	route("POST /api/v1/events", sender, s.emit)
	route("GET /api/v1/events", owner, s.listEvents)
	route("GET /api/v1/events/stream", owner, s.streamEvents)
	route("GET /api/v1/events/{id}", owner, s.showEvent)
	route("POST /api/v1/runs", owner, s.submit)
	route("GET /api/v1/runs", owner, s.listRuns)
	route("GET /api/v1/runs/{id}", owner, s.showRun)
	route("GET /api/v1/runs/{id}/stream", owner, s.streamRun)
	route("POST /api/v1/runs/{id}/cancel", owner, s.cancel)
	route("POST /api/v1/runs/{id}/retry", owner, s.retry)
	route("POST /api/v1/runs/{id}/approve", owner, s.decide(true))
	route("POST /api/v1/runs/{id}/reject", owner, s.decide(false))
	route("GET /api/v1/rules", owner, s.listRules)
	route("POST /api/v1/rules/pause", owner, s.pause(true))
	route("POST /api/v1/rules/resume", owner, s.pause(false))
	route("POST /api/v1/rules/trigger", owner, s.trigger)
	route("GET /api/v1/why/{id}", owner, s.why)
	route("GET /api/v1/backup", owner, s.backup)
	return mux
}

// health needs to check nothing: the master listens only once it has recovered.
func health(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, struct {
		Status string `json:"status"`
	}{"ok"})
}

// ready fails while events are refused, so that a load balancer holds them back.
func (s *server) ready(w http.ResponseWriter, r *http.Request) error {
	if err := s.Driver.Accepting(); err != nil {
		return statusError{http.StatusServiceUnavailable, err}
	}
	return health(w, r)
}

func (s *server) authorize(r *http.Request, needs access) error {
	if s.local || needs == anyone || needs == webhook && s.OpenWebhooks {
		return nil
	}
	token := r.Header.Get("X-Auth-Token")
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	switch {
	case token == "":
		return statusf(http.StatusUnauthorized, "this needs a token, in the header `Authorization: Bearer TOKEN`")
	case !SameToken(token, s.EmitToken):
		return statusf(http.StatusUnauthorized, "the token is not valid")
	case needs == owner:
		return statusf(http.StatusForbidden, "this token can only send events")
	}
	return nil
}

// SameToken compares tokens in constant time. An empty one matches nothing.
func SameToken(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && want != ""
}

func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch {
	case status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="natron"`)
	case status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	}
	if !errors.Is(err, context.Canceled) && (!s.local || status == http.StatusInternalServerError) {
		s.Logger.Warn("request refused", "status", status, "path", r.URL.Path, "from", r.RemoteAddr, "cause", err)
	}
	_ = replyWith(w, status, Problem{err.Error()}) // there is nobody left to tell
}
