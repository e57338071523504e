package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// Past these numbers of logins, the oldest makes room for a new one.
const maxLogins, maxLoginsPerUser = 10_000, 1000

// Token is what is stored of a token.
type Token struct {
	ID     string   `pack:"id"`
	Hash   string   `pack:"hash"`
	User   string   `pack:"user"`
	Groups []string `pack:"groups"`
	// A token has either Scopes, or the back end Eauth of the login that made it.
	Scopes    []string  `pack:"scopes"`
	Eauth     string    `pack:"eauth"`
	CreatedBy string    `pack:"by"`
	Created   time.Time `pack:"created"`
	Expires   time.Time `pack:"expires"`
}

// Spec describes a token to make.
type Spec struct {
	User           string
	Groups, Scopes []string
	Life           time.Duration
}

// A name is shown in logs and comments, and so has no room for tricks.
var plainName = lazy.Regexp(`^[\pL\pN_][\pL\pN_.@+-]*$`)

// isPlain counts for itself: a count in the pattern would add megabytes to the start of every command.
func isPlain(name string) bool {
	return utf8.RuneCountInString(name) <= 128 && plainName().MatchString(name)
}

func (s Spec) check() error {
	for _, name := range append([]string{s.User}, s.Groups...) {
		if !isPlain(name) {
			return fmt.Errorf("%q is no name for a user or group; use up to 128 letters, digits and _.@+-", name)
		}
	}
	switch {
	case len(s.Scopes) == 0:
		return fmt.Errorf("a token needs a scope; there are %s", strings.Join(policy.Verbs(), ", "))
	case s.Life <= 0:
		return fmt.Errorf("a token must last longer than %s", s.Life)
	}
	_, err := policy.ParseScopes(s.Scopes...)
	return err
}

// Create makes a token for an admin. Its text cannot be had again.
func (a *Authority) Create(ctx context.Context, by Identity, spec Spec) (text string, t Token, err error) {
	if err := by.May(policy.Admin, ""); err != nil {
		return "", t, err
	}
	if err := spec.check(); err != nil {
		return "", t, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	t = Token{User: spec.User, Groups: spec.Groups, Scopes: spec.Scopes, CreatedBy: by.User}
	text, _, err = a.issue(ctx, &t, spec.Life)
	return text, t, err
}

func (a *Authority) issue(ctx context.Context, t *Token, life time.Duration) (string, Identity, error) {
	a.changing.Lock()
	defer a.changing.Unlock()
	if err := a.makeRoom(ctx, t); err != nil {
		return "", Identity{}, err
	}
	t.ID, t.Created = strings.ToLower(rand.Text()[:16]), time.Now().UTC()
	text := tokenPrefix + t.ID + "_" + rand.Text()
	t.Hash, t.Expires = hashOf(text), t.Created.Add(life)
	if err := a.mirror.Update(ctx, t.ID, func() (*Token, bool, error) { return t, true, nil }); err != nil {
		return "", Identity{}, err
	}
	a.record(ctx, "created", *t, t.CreatedBy)
	return text, cmp.Or(a.find(t.ID), &held{}).identity, nil
}

// makeRoom deletes the tokens that have expired, and the logins that are too many.
func (a *Authority) makeRoom(ctx context.Context, next *Token) error {
	logins, own := 0, 0
	for _, h := range slices.Backward(a.all()) {
		isLogin := next.Eauth != "" && h.Eauth != ""
		isOwn := isLogin && h.User == next.User
		switch {
		case h.expired(), isLogin && logins+1 >= maxLogins, isOwn && own+1 >= maxLoginsPerUser:
			if err := a.drop(ctx, h); err != nil {
				return err
			}
		case isOwn:
			logins, own = logins+1, own+1
		case isLogin:
			logins++
		}
	}
	return nil
}

func (a *Authority) drop(ctx context.Context, h *held) error {
	return a.mirror.Update(ctx, h.ID, func() (*Token, bool, error) { return nil, a.find(h.ID) != nil, nil })
}

func (a *Authority) all() []*held {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return slices.SortedFunc(maps.Values(a.tokens), func(x, y *held) int { return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.ID, y.ID)) })
}

// Tokens lists the tokens that are valid, the oldest first.
func (a *Authority) Tokens() (tokens []Token) {
	for _, h := range a.all() {
		if !h.expired() {
			tokens = append(tokens, h.Token)
		}
	}
	return tokens
}

// Revoke ends a token, for an admin or for its holder.
func (a *Authority) Revoke(ctx context.Context, by Identity, tokenID string) (Token, error) {
	if tokenID != by.TokenID && !by.Admin() {
		return Token{}, by.May(policy.Admin, "")
	}
	a.changing.Lock()
	defer a.changing.Unlock()
	h := a.find(tokenID)
	if h == nil {
		return Token{}, ErrNoToken // without the id, which may be a whole token by mistake
	}
	if err := a.drop(ctx, h); err != nil {
		return Token{}, err
	}
	a.record(ctx, "revoked", h.Token, by.User)
	return h.Token, nil
}

// record cannot fail a change: a token must be revocable while the log is full.
func (a *Authority) record(ctx context.Context, what string, t Token, by string) {
	a.options.Logger.Info("token "+what, "id", t.ID, "user", t.User, "by", by)
	err := a.options.Emit(context.WithoutCancel(ctx), "natron/token/"+t.ID+"/"+what, value.NewMap(
		value.F("id", value.Str(t.ID)), value.F("user", value.Str(t.User)), value.F("groups", value.Strings(t.Groups...)),
		value.F("scopes", value.Strings(t.Scopes...)), value.F("eauth", value.Str(t.Eauth)),
		value.F("expires", value.Str(t.Expires.UTC().Format(time.RFC3339))), value.F("by", value.Str(by)),
	))
	if err != nil {
		a.options.Logger.Error("cannot record that a token was "+what, "id", t.ID, "by", by, "error", err)
	}
}
