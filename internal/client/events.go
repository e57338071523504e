package client

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/value"
)

// Emit sends an event, and returns its id once it is on disk.
func (c *Client) Emit(ctx context.Context, tag string, data value.Map) (id string, err error) {
	created, err := post[api.Created](ctx, c, "events", value.NewMap(value.F("tag", value.Str(tag)), value.F("data", data)))
	return created.ID, err
}

// Event returns an event as it stands.
func (c *Client) Event(ctx context.Context, id string) (api.EventDetail, error) {
	return get[api.EventDetail](ctx, c, "events/"+url.PathEscape(id))
}

// Decided returns an event once every rule has had its say.
func (c *Client) Decided(ctx context.Context, id string) (event api.EventDetail, err error) {
	err = c.resume(ctx, func() (err error) {
		event, err = get[api.EventDetail](ctx, c, "events/"+url.PathEscape(id)+"?decided")
		return err
	})
	return event, err
}

// Why returns the chain through an event, a run or a job, from its first cause.
func (c *Client) Why(ctx context.Context, id string) (api.Link, error) {
	return get[api.Link](ctx, c, "why/"+url.PathEscape(id))
}

// Seen returns an event once it has been matched.
func (c *Client) Seen(ctx context.Context, id string) (api.EventDetail, error) {
	return get[api.EventDetail](ctx, c, "events/"+url.PathEscape(id)+"?seen")
}

// EventFilter selects events. A zero field selects all.
type EventFilter struct {
	Window
	// Tag is a glob.
	Tag string
	// Rule is one whose tag matched the event.
	Rule string
}

// Events lists events, the oldest first.
func (c *Client) Events(ctx context.Context, f EventFilter) ([]api.Event, error) {
	events, err := list(ctx, c, "events", url.Values{"tag": {f.Tag}, "rule": {f.Rule}}, f.Window, func(e api.Event) string { return e.ID })
	slices.Reverse(events)
	return events, err
}

// FollowEvents gives see the past events in the filter's window, if it has one, and
// then each new event, until ctx ends or see fails.
func (c *Client) FollowEvents(ctx context.Context, filter EventFilter, see func(api.Event) error) error {
	if filter.Window == (Window{}) {
		filter.Since = time.Now()
	}
	f := eventFollower{client: c, filter: filter, see: see, listed: map[string]bool{}}
	return c.resume(ctx, func() error { return f.follow(ctx) })
}

type eventFollower struct {
	client *Client
	filter EventFilter
	see    func(api.Event) error
	// last is the last event from a stream, and the place at which to resume. Until
	// there is one, a list fills the gap before each stream, and the two may overlap.
	last   string
	listed map[string]bool
}

func (f *eventFollower) follow(ctx context.Context) error {
	s, err := f.client.open(ctx, "events/stream?"+url.Values{"tag": {f.filter.Tag}, "rule": {f.filter.Rule}, "after": {f.last}}.Encode())
	if err != nil {
		return err
	}
	defer s.Close()
	if f.last == "" {
		if err := f.catchUp(ctx); err != nil {
			return err
		}
	}
	for {
		_, data, err := s.next(ctx)
		if err != nil {
			return err
		}
		var event api.Event
		if err := decode(data, &event); err != nil {
			return err
		}
		if f.last = event.ID; f.listed[event.ID] {
			continue
		}
		if err := f.see(event); err != nil {
			return err
		}
	}
}

func (f *eventFollower) catchUp(ctx context.Context) error {
	began := time.Now()
	events, err := f.client.Events(ctx, f.filter)
	if err != nil {
		return err
	}
	f.filter.Window = Window{Since: began}
	for _, event := range events {
		if f.listed[event.ID] {
			continue
		}
		f.listed[event.ID] = true
		if err := f.see(event); err != nil {
			return err
		}
	}
	return nil
}

// StreamEvents gives see each event from the moment at which it calls opened. Unlike
// [Client.FollowEvents], it ends with the stream.
func (c *Client) StreamEvents(ctx context.Context, opened func() error, see func(api.Event) error) error {
	s, err := c.open(ctx, "events/stream")
	if err != nil {
		return err
	}
	defer s.Close()
	for err = opened(); err == nil; {
		var data []byte
		if _, data, err = s.next(ctx); err == nil {
			err = tell(see, data)
		}
	}
	return err
}
