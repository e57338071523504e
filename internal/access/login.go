package access

import (
	"context"
	"fmt"
	"time"
)

const maxPassword = 1024

var errLogin = fmt.Errorf("%w: the user, password or eauth is wrong, or the user has no permissions", ErrUnknown)

// Verify checks a password, and returns an identity that serves for one request.
func (a *Authority) Verify(ctx context.Context, eauth, user, password, remoteAddr string) (Identity, error) {
	// The count is read while holding a turn, so that guesses sent together gain little.
	select {
	case a.hashing <- struct{}{}:
		defer func() { <-a.hashing }()
	case <-ctx.Done():
		return Identity{}, ctx.Err()
	}
	keys := []string{"login from " + network(remoteAddr), "login as " + user}
	if a.failures.blocked(time.Now(), keys...) {
		return Identity{}, ErrThrottled
	}
	id := a.verify(eauth, user, password)
	if len(id.permits) == 0 {
		a.failures.fail(time.Now(), keys...)
		return Identity{}, errLogin
	}
	return id, nil
}

func (a *Authority) verify(eauth, user, password string) Identity {
	backend := a.options.Backends[eauth]
	if backend == nil || !isPlain(user) || password == "" || len(password) > maxPassword {
		return Identity{}
	}
	groups, ok, err := backend.Check(user, password)
	if err != nil {
		a.options.Logger.Error("cannot check a login", "eauth", eauth, "user", user, "error", err)
	}
	if !ok {
		return Identity{}
	}
	id := Identity{User: user, Groups: groups, Eauth: eauth}
	id.permits, id.Perms = backend.Grants(user, groups)
	return id
}

// Login checks a password, and returns a stored token that expires.
func (a *Authority) Login(ctx context.Context, eauth, user, password, remoteAddr string) (token string, id Identity, err error) {
	if id, err = a.Verify(ctx, eauth, user, password, remoteAddr); err != nil {
		return "", id, err
	}
	return a.issue(ctx, &Token{User: user, Groups: id.Groups, Eauth: eauth, CreatedBy: user}, a.options.LoginLife)
}

// Logout revokes the caller's own token.
func (a *Authority) Logout(ctx context.Context, id Identity) (Token, error) {
	return a.Revoke(ctx, id, id.TokenID)
}
