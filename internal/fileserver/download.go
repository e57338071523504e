package fileserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// window is how many parts are in flight.
	window = 4
	// maxStarts bounds the tries at a file that keeps changing.
	maxStarts = 5
)

var errChanged = errors.New("it keeps changing while it is fetched")

// fetch opens a verified copy of a large file, as d describes it or as it has since become.
func (c *Client) fetch(ctx context.Context, r ref, d description) (io.ReadCloser, error) {
	for start := 1; ; start++ {
		file, err := c.disk.openLarge(ctx, d, func(w io.Writer, offset int64) error {
			return c.download(ctx, w, partRequest{r, d.Version, offset})
		})
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, errChanged) || start == maxStarts {
			return nil, fmt.Errorf("fetching %s: %w", r, err)
		}
		if d, err = hashFile.Call(ctx, c.master, r); err != nil {
			return nil, err
		}
	}
}

// arrival is the outcome of asking for a part.
type arrival struct {
	data []byte
	err  error
}

// download writes the file from next.Offset to its end. It writes in order, so
// the length of what an interrupted download left says where to go on.
func (c *Client) download(ctx context.Context, w io.Writer, next partRequest) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var pending []chan arrival
	for {
		for ; len(pending) < window && next.Offset < next.Version.Size; next.Offset += partSize {
			arrived, request := make(chan arrival, 1), next
			pending = append(pending, arrived)
			wg.Go(func() { arrived <- c.part(ctx, request) })
		}
		if len(pending) == 0 {
			return nil
		}
		first := <-pending[0]
		if pending = pending[1:]; first.err != nil {
			return first.err
		}
		if _, err := w.Write(first.data); err != nil {
			return err
		}
	}
}

func (c *Client) part(ctx context.Context, r partRequest) arrival {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return arrival{err: ctx.Err()}
	}
	p, err := getPart.Call(ctx, c.master, r)
	if err == nil && int64(len(p.Data)) != min(partSize, r.Version.Size-r.Offset) {
		err = errChanged
	}
	return arrival{p.Data, err}
}
