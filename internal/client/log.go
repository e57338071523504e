package client

import (
	"context"
	"net/url"
	"time"

	"github.com/natron/natron/internal/api"
)

// ReadLog gives see each commit from a time until now, in the log's own encoding.
func (c *Client) ReadLog(ctx context.Context, since time.Time, see func(packed []byte) error) error {
	s, err := c.open(ctx, "log?"+url.Values{"since": {since.UTC().Format(time.RFC3339Nano)}}.Encode())
	if err != nil {
		return err
	}
	defer s.Close()
	for {
		kind, data, err := s.next(ctx)
		if err != nil || kind == api.LogEnd {
			return err
		}
		if err := tell(see, data); err != nil {
			return err
		}
	}
}
