package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/value"
)

const (
	bucketName = "NATRON_TOKENS"
	// A token is this prefix, its id, an underscore and its secret.
	tokenPrefix = "natron_"
)

// Options is what an [Authority] works with.
type Options struct {
	// EmitToken is the master's own token for senders. It has the scope emit, and no user.
	EmitToken string
	Backends  map[string]*policy.Backend
	// LoginLife is how long the token of a login lasts.
	LoginLife time.Duration
	Roster    Roster
	// Emit records a change of the tokens.
	Emit   func(ctx context.Context, tag string, data value.Map) error
	Logger *slog.Logger
}

// Authority keeps the tokens, and checks logins. It is safe for concurrent use.
type Authority struct {
	options  Options
	mirror   *bucket.Mirror[Token]
	sender   Identity
	failures limiter
	hashing  chan struct{} // bounds the passwords being checked

	changing sync.Mutex // held across a write, which readers need not wait for
	mu       sync.RWMutex
	tokens   map[string]*held
}

type held struct {
	Token
	identity Identity
	end      context.CancelFunc
}

// Open reads the stored tokens.
func Open(ctx context.Context, s store.Store, options Options) (_ *Authority, err error) {
	a := &Authority{options: options, hashing: make(chan struct{}, 2), tokens: map[string]*held{}}
	a.failures.seed = maphash.MakeSeed()
	if a.sender.permits, err = policy.ParseScopes(string(policy.Emit)); err != nil {
		return nil, err
	}
	a.mirror, err = bucket.Follow(ctx, s, bucketName, "token", nil, a.take)
	return a, err
}

// take has a token begin or end, whichever master has made or revoked it.
func (a *Authority) take(id string, t *Token) {
	if h := a.find(id); h != nil {
		defer h.end()
	}
	if t != nil {
		a.hold(*t)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.tokens, id)
}

// hold makes a token count. A login may do what today's settings say, and a token
// with a scope that this release does not know may do nothing.
func (a *Authority) hold(t Token) {
	id := Identity{User: t.User, Groups: t.Groups, TokenID: t.ID, Created: t.Created, Expires: t.Expires, Eauth: t.Eauth}
	if backend := a.options.Backends[t.Eauth]; backend != nil {
		id.permits, id.Perms = backend.Grants(t.User, t.Groups)
	} else {
		id.permits, _ = policy.ParseScopes(t.Scopes...)
	}
	h := &held{Token: t, identity: id}
	h.identity.life, h.end = context.WithDeadline(context.Background(), t.Expires)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens[t.ID] = h
}

func (a *Authority) find(id string) *held {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.tokens[id]
}

func (h *held) expired() bool { return !time.Now().Before(h.Expires) }

// TokenOf returns the token in a request's Authorization or X-Auth-Token header, or "".
func TokenOf(r *http.Request) string {
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest)
	}
	return r.Header.Get("X-Auth-Token")
}

// Identify returns the holder of a token. A valid one is never throttled: none can
// be guessed, and behind a proxy one bad caller would shut out all.
func (a *Authority) Identify(token, remoteAddr string) (Identity, error) {
	if token == "" {
		return Identity{}, fmt.Errorf("%w: this needs a token, in the header `Authorization: Bearer TOKEN`", ErrUnknown)
	}
	if policy.Same(token, a.options.EmitToken) {
		return a.sender, nil
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), "_")
	h := cmp.Or(a.find(id), &held{})
	genuine, from := policy.Same(hashOf(token), h.Hash), "token from "+network(remoteAddr)
	switch {
	case genuine && h.expired():
		return Identity{}, fmt.Errorf("%w: the token expired at %s", ErrUnknown, h.Expires.UTC().Format(time.RFC3339))
	case genuine:
		return h.identity, nil
	case a.failures.blocked(time.Now(), from):
		return Identity{}, ErrThrottled
	}
	a.failures.fail(time.Now(), from)
	return Identity{}, fmt.Errorf("%w: the token is not valid", ErrUnknown)
}

// Holder returns the identity of a token's id, for a caller who has shown the token
// itself before. The id of the master's own token for senders is "".
func (a *Authority) Holder(tokenID string) (Identity, error) {
	if tokenID == "" {
		return a.sender, nil
	}
	if h := a.find(tokenID); h != nil && !h.expired() {
		return h.identity, nil
	}
	return Identity{}, fmt.Errorf("%w: the token has expired or been revoked", ErrUnknown)
}

// hashOf can be quick, as a token has 128 random bits.
func hashOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
