package client

import (
	"context"
	"net/url"

	"github.com/natron/natron/internal/api"
)

// Submit starts a run, and returns its id once that is on disk.
func (c *Client) Submit(ctx context.Context, request api.Request) (id string, err error) {
	created, err := post[api.Created](ctx, c, "runs", request)
	return created.ID, err
}

// Run returns a run as it stands.
func (c *Client) Run(ctx context.Context, id string) (api.Run, error) {
	return get[api.Run](ctx, c, runPath(id))
}

// Cancel ends a run, and returns it.
func (c *Client) Cancel(ctx context.Context, id string) (api.Run, error) {
	return post[api.Run](ctx, c, runPath(id)+"/cancel", struct{}{})
}

func runPath(id string) string { return "runs/" + url.PathEscape(id) }

// RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Window
	Status, Rule string
}

// Runs lists runs, the newest first.
func (c *Client) Runs(ctx context.Context, f RunFilter) ([]api.RunSummary, error) {
	query := url.Values{"status": {f.Status}, "rule": {f.Rule}}
	return list(ctx, c, "runs", query, f.Window, func(r api.RunSummary) string { return r.ID })
}

// FollowRun returns a run once it has ended. If see is not nil, it is given each
// step that begins to wait or finishes, from the run's start.
func (c *Client) FollowRun(ctx context.Context, id string, see func(api.Step) error) (api.Run, error) {
	f := runFollower{see: see}
	err := c.resume(ctx, func() error {
		s, err := c.open(ctx, runPath(id)+"/stream")
		if err != nil {
			return err
		}
		defer s.Close()
		return f.read(ctx, s)
	})
	return f.run, err
}

type runFollower struct {
	see func(api.Step) error
	// Every stream of a run retells the log from the start, so a count is a place in it.
	seen int
	run  api.Run
}

func (f *runFollower) read(ctx context.Context, s *stream) error {
	for steps := 0; ; {
		kind, data, err := s.next(ctx)
		switch {
		case err != nil:
			return err
		case kind == "end":
			return decode(data, &f.run)
		case kind != "step" || f.see == nil:
			continue
		}
		if steps++; steps <= f.seen {
			continue
		}
		f.seen = steps
		var step api.Step
		if err := decode(data, &step); err != nil {
			return err
		}
		if err := f.see(step); err != nil {
			return err
		}
	}
}
