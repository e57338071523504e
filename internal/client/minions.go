package client

import (
	"context"

	"github.com/natron/natron/internal/api"
)

// Minions returns the first page of minions, and their count.
func (c *Client) Minions(ctx context.Context) (api.Minions, error) {
	return get[api.Minions](ctx, c, "minions")
}
