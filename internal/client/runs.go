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

// Retry carries on a failed run, and returns it.
func (c *Client) Retry(ctx context.Context, id string) (api.Run, error) {
	return post[api.Run](ctx, c, runPath(id)+"/retry", struct{}{})
}

// Decide does what the verb says, "approve" or "reject", and returns the run.
func (c *Client) Decide(ctx context.Context, id, verb string, verdict api.Verdict) (api.Run, error) {
	return post[api.Run](ctx, c, runPath(id)+"/"+verb, verdict)
}

func runPath(id string) string { return "runs/" + url.PathEscape(id) }

// RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Window
	Status, Rule string
	// Tag is a glob for the tag of the run's event.
	Tag string
}

// Runs lists runs, the newest first.
func (c *Client) Runs(ctx context.Context, f RunFilter) ([]api.RunSummary, error) {
	query := url.Values{"status": {f.Status}, "rule": {f.Rule}, "tag": {f.Tag}}
	return list(ctx, c, "runs", query, f.Window, func(r api.RunSummary) string { return r.ID })
}

// Watcher is told of a run's progress, from its start. Any of its fields may be nil.
type Watcher struct {
	// Step is given each step that begins to wait or finishes.
	Step func(api.Step) error
	// Job is given each job as it begins, and Answer each minion's part in it.
	Job    func(api.Job) error
	Answer func(api.Answer) error
}

// FollowRun returns a run once it has ended.
func (c *Client) FollowRun(ctx context.Context, id string, w Watcher) (api.Run, error) {
	f := runFollower{Watcher: w}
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
	Watcher
	// Every stream of a run retells the log from the start, so a count is a place in it.
	seen int
	run  api.Run
}

func (f *runFollower) read(ctx context.Context, s *stream) error {
	for n := 1; ; n++ {
		kind, data, err := s.next(ctx)
		switch {
		case err != nil:
			return err
		case kind == "end":
			return decode(data, &f.run)
		case n <= f.seen:
		case kind == "step":
			err = tell(f.Step, data)
		case kind == "job":
			err = tell(f.Job, data)
		case kind == "answer":
			err = tell(f.Answer, data)
		}
		if f.seen = max(f.seen, n); err != nil {
			return err
		}
	}
}

func tell[T any](see func(T) error, data []byte) error {
	if see == nil {
		return nil
	}
	var news T
	if err := decode(data, &news); err != nil {
		return err
	}
	return see(news)
}
