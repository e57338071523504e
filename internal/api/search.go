package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// searchReach is how many events one search reads. Their data has no index.
const searchReach = 20_000

// Found is a page of a search. It may be short, or empty, and yet have a Next.
type Found struct {
	Events []Sighting `json:"events"`
	// Next is the before with which to go on, if the search has not reached the first event. It has reached the time Reached.
	Next    string    `json:"next,omitempty"`
	Reached time.Time `json:"reached,omitzero"`
}

// Sighting is an event with the start of its data, and with what the rules made of it.
type Sighting struct {
	ID        string     `json:"id"`
	Tag       string     `json:"tag"`
	Time      time.Time  `json:"time"`
	Source    string     `json:"source"`
	Preview   string     `json:"preview"`
	Decided   bool       `json:"decided"`
	Reactions []Reaction `json:"reactions"`
}

func (s *server) searchEvents(w http.ResponseWriter, r *http.Request) error {
	p, err := readPage(r)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	filter := history.EventFilter{Tag: query.Get("tag"), Rule: query.Get("rule"), Since: p.since, Until: p.until, Before: p.before, Limit: defaultPageSize}
	if query.Get("routine") == "" && filter.Tag == "" && filter.Rule == "" {
		filter.Keep = func(tag string) bool { return !history.IsRoutine(tag) }
	}
	found, err := s.search(r.Context(), filter, strings.ToLower(query.Get("text")), p.limit)
	if err != nil {
		return err
	}
	return reply(w, found)
}

func (s *server) search(ctx context.Context, filter history.EventFilter, text string, limit int) (Found, error) {
	found := Found{Events: []Sighting{}}
	for read := 0; read < searchReach; read += filter.Limit {
		events, err := s.Driver.History().Events(ctx, filter)
		if err != nil {
			return found, err
		}
		for _, e := range events {
			if len(found.Events) == limit {
				return found, nil
			}
			if found.Next, found.Reached = e.ID, e.Time; !mentions(e, text) {
				continue
			}
			switch decided, err := s.Driver.History().Event(ctx, e.ID); {
			case err == nil:
				found.Events = append(found.Events, sightingOf(decided))
			case !errors.Is(err, history.ErrNotFound): // or else retention has just removed it
				return found, err
			}
		}
		if filter.Before = found.Next; len(events) < filter.Limit {
			return Found{Events: found.Events}, nil
		}
	}
	return found, nil
}

// mentions looks at the data as it is shown, so that a search cannot guess at a secret.
func mentions(e *reactor.Event, text string) bool {
	return text == "" || strings.Contains(strings.ToLower(e.ID+"\n"+e.Tag+"\n"+e.Source+"\n"+string(value.JSON(e.Data))), text)
}

func sightingOf(e *history.Event) Sighting {
	data := e.Data
	if post, ok := data.Get("post").(value.Map); ok && post.Len() > 0 {
		data = post // a webhook's headers say little
	}
	out := Sighting{e.ID, e.Tag, e.Time, e.Source, brief(string(value.JSON(data.Without("_stamp")))), e.Decided, []Reaction{}}
	for _, reaction := range e.Reactions {
		out.Reactions = append(out.Reactions, Reaction(reaction))
	}
	return out
}
