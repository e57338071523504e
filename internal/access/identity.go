// Package access says who a caller is, and what they may do.
//
// A token is stored only as a hash, and is on disk before its holder sees it. Whatever
// is bound to an [Identity] ends when its token expires or is revoked.
package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

// Every refusal wraps one of these.
var (
	// ErrUnknown is for credentials that are missing, wrong, expired or revoked.
	ErrUnknown = errors.New("not authenticated")
	// ErrDenied is for a known caller who may not do this.
	ErrDenied = errors.New("not permitted")
	// ErrThrottled is for an address or a user with too many failures.
	ErrThrottled = errors.New("too many failed attempts; try again in a minute")
	// ErrInvalid is for a request that nobody could be granted.
	ErrInvalid = errors.New("invalid request")
	// ErrNoToken is for an id that no token has.
	ErrNoToken = errors.New("there is no such token")
)

// Identity is a caller. The zero Identity may do nothing.
type Identity struct {
	User   string
	Groups []string
	// TokenID names the stored token, if there is one. It is no secret.
	TokenID          string
	Created, Expires time.Time
	// Eauth and Perms are a login's back end, and its permissions as Salt spells them.
	Eauth string
	Perms value.List

	permits []policy.Permit
	life    context.Context // nil if it has no end
}

// Owner returns an admin, for a caller who has shown to be the master's own user.
func Owner(user string) Identity {
	return Identity{User: user, permits: []policy.Permit{{Verb: policy.Admin}}}
}

// Admin reports whether the caller may do everything.
func (id Identity) Admin() bool { return id.Has() }

// Has reports whether the caller is an admin, or may use one of the verbs on anything at all.
func (id Identity) Has(verbs ...policy.Verb) bool {
	return slices.ContainsFunc(id.permits, func(p policy.Permit) bool { return p.Verb == policy.Admin || slices.Contains(verbs, p.Verb) })
}

// Can reports whether the caller may use a verb on a tag, rule or function.
func (id Identity) Can(verb policy.Verb, name string) bool {
	return id.Admin() || slices.ContainsFunc(id.permits, func(p policy.Permit) bool { return p.Verb == verb && p.Covers(name) })
}

// May is [Identity.Can] with a refusal to pass on.
func (id Identity) May(verb policy.Verb, name string) error {
	switch {
	case id.Can(verb, name):
		return nil
	case name == "":
		return id.denied("lacks the scope %s", verb)
	}
	return id.denied("lacks the scope %s:%s", verb, name)
}

// MayEmit checks the tag of an event that is no webhook.
func (id Identity) MayEmit(tag string) error {
	if err := id.mayUseTag(tag); err != nil {
		return err
	}
	return id.May(policy.Emit, tag)
}

func (id Identity) mayUseTag(tag string) error {
	// No minion's id has a slash, so this keeps every minion's own tags as well.
	if !id.Admin() && wire.CheckTag("/", tag) != nil {
		return id.denied("may not send the tag %q, which belongs to the master, a minion or a webhook", tag)
	}
	return nil
}

// Source returns the source of an event that the caller sends by some way, such as "api".
func (id Identity) Source(way string) string {
	if id.User == "" {
		return way
	}
	return way + ":" + id.User
}

// AfterEnd calls f once the token has expired or been revoked, unless stop comes first.
func (id Identity) AfterEnd(f func()) (stop func() bool) {
	if id.life == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(id.life, f)
}

// Bind returns a context that also ends with the token.
func (id Identity) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := id.AfterEnd(cancel)
	return ctx, func() { stop(); cancel() }
}

func (id Identity) denied(format string, args ...any) error {
	who := id.User
	if who == "" {
		who = "this token"
	}
	return fmt.Errorf("%w: %s %s", ErrDenied, who, fmt.Sprintf(format, args...))
}
