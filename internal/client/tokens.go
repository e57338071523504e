package client

import (
	"context"
	"net/url"

	"github.com/natron/natron/internal/api"
)

// CreateToken makes a token, and returns it with its text.
func (c *Client) CreateToken(ctx context.Context, spec api.NewToken) (api.Token, error) {
	return post[api.Token](ctx, c, "tokens", spec)
}

// Tokens lists the valid tokens, the oldest first.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	return get[[]api.Token](ctx, c, "tokens")
}

// RevokeToken ends a token, and returns what it was.
func (c *Client) RevokeToken(ctx context.Context, id string) (api.Token, error) {
	return post[api.Token](ctx, c, "tokens/"+url.PathEscape(id)+"/revoke", struct{}{})
}

// Login trades a password for a token.
func (c *Client) Login(ctx context.Context, credentials api.Credentials) (api.Session, error) {
	return post[api.Session](ctx, c, "login", credentials)
}

// Logout revokes the client's own token.
func (c *Client) Logout(ctx context.Context) error {
	_, err := post[api.Token](ctx, c, "logout", struct{}{})
	return err
}
