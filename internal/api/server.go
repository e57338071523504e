// Package api serves HTTP: webhooks, and /api/v1 for the command line and other clients.
package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/hooks"
)

// Config is what the handlers work with.
type Config struct {
	Driver *driver.Driver
	Access *access.Authority
	// OpenWebhooks takes webhooks without a token.
	OpenWebhooks bool
	// Hooks returns the webhooks that have a check of their own, which no token replaces.
	Hooks func() *hooks.Set
	// ReloadError returns why the rules on disk do not serve, or "".
	ReloadError func() string
	// Owner is the name of the master's own user.
	Owner  string
	Logger *slog.Logger
	// Settings say where the files are, for trying an event.
	Settings *config.Master
	Fleet    Fleet
	Cluster  func(context.Context) Cluster
	// Quorum, if set, returns the context in which to serve a request, or why the master must refuse it.
	Quorum func(context.Context) (_ context.Context, release func(), _ error)
	// Backup writes an archive of the master's data and keys.
	Backup func(context.Context, io.Writer) error
	// Metrics serves /metrics. Refused is told of each request to the HTTP listener that is refused.
	Metrics http.Handler
	Refused func(route string, status int)
}

type server struct {
	Config
	local  bool
	bodies *semaphore.Weighted
	tries  *semaphore.Weighted
}

func newServer(c Config, local bool) *server {
	return &server{c, local, semaphore.NewWeighted(bodyRoom), semaphore.NewWeighted(1)}
}

// Network returns the handler for the HTTP listener, where callers need a token.
func Network(c Config) http.Handler { return newServer(c, false).routes() }

// Local returns the handler for the Unix socket, which only the master's user can open.
func Local(c Config) http.Handler { return newServer(c, true).routes() }

type handler func(http.ResponseWriter, *http.Request) error

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.table() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.guard(route, w, r); err != nil {
				s.refuse(w, r, err)
			}
		})
	}
	return s.orRefuse(mux)
}

// health needs to check nothing: the master listens only once it has recovered.
func health(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, Health{"ok"})
}

// ready fails while events are refused or cannot be written, so that a load balancer holds them back.
func (s *server) ready(w http.ResponseWriter, r *http.Request) error {
	if err := s.Driver.Ready(r.Context()); err != nil {
		return statusError{http.StatusServiceUnavailable, err}
	}
	return health(w, r)
}

func (s *server) metrics(w http.ResponseWriter, r *http.Request) error {
	s.Metrics.ServeHTTP(w, r)
	return nil
}

func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch {
	case status == http.StatusUnauthorized && w.Header().Get("WWW-Authenticate") == "":
		w.Header().Set("WWW-Authenticate", `Bearer realm="natron"`)
	case status == http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "60")
	case status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	}
	if !errors.Is(err, context.Canceled) && !s.local && s.Refused != nil {
		s.Refused(r.Pattern, status)
	}
	if !errors.Is(err, context.Canceled) && (!s.local || status == http.StatusInternalServerError) {
		s.Logger.Warn("request refused", "status", status, "path", r.URL.Path, "from", r.RemoteAddr, "cause", err)
	}
	_ = replyWith(w, status, Problem{err.Error()}) // there is nobody left to tell
}
