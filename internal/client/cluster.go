package client

import (
	"context"

	"github.com/natron/natron/internal/api"
)

// Cluster returns how the masters stand.
func (c *Client) Cluster(ctx context.Context) (api.Cluster, error) {
	return get[api.Cluster](ctx, c, "cluster")
}
