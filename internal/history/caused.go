package history

import (
	"context"

	"github.com/natron/natron/reactor"
)

// Caused returns the events that a run sent, or that its jobs did, the oldest first.
func (h *History) Caused(ctx context.Context, run *Run) ([]*reactor.Event, error) {
	var events []*reactor.Event
	for _, seq := range run.Commits {
		commit, err := h.read(ctx, seq)
		if err != nil {
			return nil, err
		}
		for _, r := range commit.Records {
			if r.Event != nil && r.Event.Cause.Run == run.ID {
				events = append(events, r.Event)
			}
		}
	}
	return events, nil
}

// Seen returns an event once it has been matched. Its files may still be rendering, or a debounce waiting.
func (h *History) Seen(ctx context.Context, id string) (*Event, error) {
	at, err := h.After(ctx, id)
	if err == nil {
		err = h.await(ctx, anyCommit, func() (bool, error) { return !h.snapshot().Cursor.Before(at), nil })
	}
	if err != nil {
		return nil, err
	}
	return h.Event(ctx, id)
}
