package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/ingest"
)

// UserHeader names the person for whom the master's own user acts, as under sudo.
// It counts only on the Unix socket.
const UserHeader = "Natron-User"

type callerKey struct{}

// caller returns who makes a request. On a public route that is nobody, who may do nothing.
func caller(r *http.Request) access.Identity {
	id, _ := r.Context().Value(callerKey{}).(access.Identity)
	return id
}

// guard runs a route's handler for a caller who meets its need, and for no longer than the token lasts.
func (s *server) guard(route route, w http.ResponseWriter, r *http.Request) error {
	if s.Quorum != nil && needsQuorum(route.pattern) {
		ctx, release, err := s.Quorum(r.Context())
		defer release()
		if r = r.WithContext(ctx); err != nil {
			return err
		}
	}
	id, err := s.admit(route.needs, r)
	if err != nil {
		return err
	}
	ctx, release := id.Bind(context.WithValue(r.Context(), callerKey{}, id))
	defer release()
	return route.handle(w, r.WithContext(ctx))
}

func (s *server) admit(needs need, r *http.Request) (access.Identity, error) {
	switch {
	case s.local:
		return access.Owner(cmp.Or(r.Header.Get(UserHeader), s.Owner)), nil
	case needs.public, needs.webhook && (s.OpenWebhooks || s.Hooks().Find(r.PathValue("path")).Verifies()):
		return access.Identity{}, nil
	}
	id, err := s.Access.Identify(credential(r), r.RemoteAddr)
	switch {
	case err != nil && needs.webhook && credential(r) == "":
		return id, fmt.Errorf("%w; a signature counts only on a path that the setting webhooks lists", err)
	case err != nil:
		return id, err
	case needs.webhook:
		return id, id.May(policy.Emit, ingest.HookTag(r.PathValue("path")))
	case needs.anyToken || id.Has(needs.verbs...):
		return id, nil
	}
	return id, fmt.Errorf("%w: this needs %s", access.ErrDenied, needs)
}

func (n need) String() string {
	switch {
	case n.public:
		return "no token"
	case n.anyToken:
		return "a token"
	case len(n.verbs) == 0:
		return "the scope admin"
	}
	names := make([]string, len(n.verbs))
	for i, verb := range n.verbs {
		names[i] = string(verb)
	}
	return "the scope " + strings.Join(names, " or ")
}
