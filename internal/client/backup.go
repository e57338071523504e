package client

import (
	"context"
	"io"
	"net/http"
)

// Backup returns an archive of the master's data and keys, as it is being written.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	response, err := c.send(ctx, http.MethodGet, "backup", nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
