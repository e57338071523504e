package api

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/value"
)

// door is a server without an engine: a request that gets past a guard to one panics.
type door struct {
	*server
	t     *testing.T
	calls int
}

func newDoor(t *testing.T) *door {
	logger := slog.New(slog.DiscardHandler)
	b, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	tokens, err := access.Open(t.Context(), store.Store{Conn: b.Conn}, access.Options{Logger: logger, Emit: func(context.Context, string, value.Map) error { return nil }})
	require.NoError(t, err)
	return &door{server: &server{Config: Config{Access: tokens, Logger: logger, Hooks: func() *hooks.Set { return nil }}}, t: t}
}

func (d *door) token(life time.Duration, scopes ...string) (text, id string) {
	text, token, err := d.Access.Create(d.t.Context(), access.Owner("root"), access.Spec{User: "ada", Scopes: scopes, Life: life})
	require.NoError(d.t, err)
	return text, token.ID
}

// try calls from a new address each time, so as not to be throttled.
func (d *door) try(pattern, token string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(regexp.MustCompile(`\{.*?\}`).ReplaceAllString(pattern, "x"), " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader("{}")), httptest.NewRecorder()
	d.calls++
	r.RemoteAddr = fmt.Sprintf("127.0.%d.%d:1", d.calls/256, d.calls%256)
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set(UserHeader, "root")
	d.routes().ServeHTTP(w, r)
	return w
}

func TestEveryRouteRefusesBadCredentials(t *testing.T) {
	d := newDoor(t)
	admin, _ := d.token(time.Hour, "admin")
	revoked, id := d.token(time.Hour, "admin")
	_, err := d.Access.Revoke(t.Context(), access.Owner("root"), id)
	require.NoError(t, err)

	var public []string
	for _, route := range d.table() {
		if route.needs.public {
			public = append(public, route.pattern)
			continue
		}
		expired, _ := d.token(time.Nanosecond, "admin")
		for kind, token := range map[string]string{"no": "", "wrong": "wrong", "altered": admin + "A", "expired": expired, "revoked": revoked} {
			assert.Equal(t, http.StatusUnauthorized, d.try(route.pattern, token).Code, "%s with %s token", route.pattern, kind)
		}
		if route.needs.anyToken {
			continue
		}
		others := slices.DeleteFunc(policy.Verbs(), func(verb string) bool {
			return verb == "admin" || slices.Contains(route.needs.verbs, policy.Verb(verb))
		})
		short, _ := d.token(time.Hour, others...)
		assert.Equal(t, http.StatusForbidden, d.try(route.pattern, short).Code, "%s with %v", route.pattern, others)
	}
	assert.Equal(t, []string{"GET /healthz", "GET /readyz", "POST /api/v1/login", "POST /api/v1/session"}, public)
	assert.Equal(t, http.StatusUnauthorized, d.try("POST /api/v1/login", admin).Code)
	assert.Equal(t, http.StatusOK, d.try("GET /api/v1/tokens", admin).Code)
}

func TestReadingChangesNothing(t *testing.T) {
	d := newDoor(t)
	reader, _ := d.token(time.Hour, "read")
	for _, route := range d.table() {
		if !strings.HasPrefix(route.pattern, "GET ") && !route.needs.public && !route.needs.anyToken {
			assert.Equal(t, http.StatusForbidden, d.try(route.pattern, reader).Code, route.pattern)
		}
	}
}

func TestOpenAPIListsEveryRoute(t *testing.T) {
	d := newDoor(t)
	token, _ := d.token(time.Hour, "emit")
	text := d.try("GET /api/v1/openapi.json", token).Body.String()
	var document struct {
		Paths      map[string]map[string]struct{ Summary string }
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	for _, route := range d.table() {
		method, path, _ := strings.Cut(strings.ReplaceAll(route.pattern, "...", ""), " ")
		assert.NotEmpty(t, document.Paths[path][strings.ToLower(method)].Summary, route.pattern)
	}
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w*)`).FindAllStringSubmatch(text, -1) {
		assert.NotEmpty(t, document.Components.Schemas[ref[1]].Properties, ref[0])
	}
	assert.Equal(t, map[string]any{"type": "string", "format": "date-time"}, document.Components.Schemas["Run"].Properties["started"])
}
