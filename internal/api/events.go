package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/traceparent"
	"github.com/natron/natron/reactor"
)

func (s *server) emit(w http.ResponseWriter, r *http.Request) error {
	release, err := s.reserve(r)
	if err != nil {
		return err
	}
	defer release()
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	event, err := ingest.Envelope(body, caller(r).Source("api"))
	if err != nil {
		return badRequest(err)
	}
	if err := caller(r).MayEmit(event.Tag); err != nil {
		return err
	}
	event.Cause.Trace = traceparent.In(r.Header)
	id, err := s.Driver.Emit(r.Context(), event)
	if err != nil {
		return statusError{http.StatusServiceUnavailable, err}
	}
	return reply(w, Created{id, true})
}

// reserve bounds the large bodies in memory at once. One that is packed, or of unknown length, counts as the largest.
func (s *server) reserve(r *http.Request) (release func(), err error) {
	size := r.ContentLength
	if size < 0 || r.Header.Get("Content-Encoding") != "" {
		size = ingest.MaxBody
	}
	if size < smallBody || size > ingest.MaxBody {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), roomTimeout)
	defer cancel()
	if s.bodies.Acquire(ctx, size) != nil {
		return nil, statusf(http.StatusServiceUnavailable, "too many large bodies are being read")
	}
	return func() { s.bodies.Release(size) }, nil
}

func (s *server) listEvents(w http.ResponseWriter, r *http.Request) error {
	p, err := readPage(r)
	if err != nil {
		return err
	}
	found, err := s.Driver.History().Events(r.Context(), history.EventFilter{
		Tag: r.URL.Query().Get("tag"), Rule: r.URL.Query().Get("rule"), Since: p.since, Until: p.until, Before: p.before, Limit: p.limit,
	})
	if err != nil {
		return err
	}
	events := make([]Event, len(found))
	for i, e := range found {
		events[i] = eventOf(e)
	}
	return reply(w, events)
}

func (s *server) streamEvents(w http.ResponseWriter, r *http.Request) error {
	after, err := s.Driver.History().After(r.Context(), cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	if err != nil {
		return err
	}
	out, err := openStream(w)
	send := func(e *reactor.Event) error { return out.send("event", e.ID, eventOf(e)) }
	switch tag, rule := r.URL.Query().Get("tag"), r.URL.Query().Get("rule"); {
	case err != nil:
	case rule != "":
		err = s.Driver.History().FollowMatches(r.Context(), after, tag, rule, send)
	default:
		err = s.Driver.History().FollowEvents(r.Context(), after, tag, send)
	}
	return out.end(err)
}

func (s *server) showEvent(w http.ResponseWriter, r *http.Request) error {
	if err := s.maySeeEvent(r); err != nil {
		return err
	}
	find := s.Driver.History().Event
	if r.URL.Query().Has("decided") {
		find = s.Driver.History().Decided
	} else if r.URL.Query().Has("seen") {
		find = s.Driver.History().Seen
	}
	e, err := find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	detail := EventDetail{Event: eventOf(e.Event), Decided: e.Decided, Reactions: []Reaction{}}
	for _, reaction := range e.Reactions {
		if seesRunsOf(caller(r), reaction.Rule) {
			detail.Reactions = append(detail.Reactions, Reaction(reaction))
		}
	}
	return reply(w, detail)
}

func eventOf(e *reactor.Event) Event {
	return Event{ID: e.ID, Tag: e.Tag, Time: e.Time, Source: e.Source, Run: e.Cause.Run, Data: e.Data}
}
