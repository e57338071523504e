package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/deliveries"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// MaxWait is the longest that a webhook's sender may wait for its runs.
const MaxWait = 5 * time.Minute

// Taken answers a webhook.
type Taken struct {
	Created
	// IDs has the id of each event of a batch. ID is the first.
	IDs []string `json:"ids,omitempty"`
	// Duplicate says that all of it had been delivered before, under these ids.
	Duplicate bool `json:"duplicate,omitempty"`
	// With wait, Done says whether all runs have ended, and Success whether they all succeeded.
	Done  *bool         `json:"done,omitempty"`
	Rules []RuleOutcome `json:"rules,omitzero"`
	Runs  []RunOutcome  `json:"runs,omitzero"`
}

// RuleOutcome is what a rule made of a webhook. Its sender is told no details.
type RuleOutcome struct {
	Rule    string          `json:"rule"`
	Outcome reactor.Outcome `json:"outcome"`
}

// RunOutcome is how a run that a webhook started stands.
type RunOutcome struct {
	ID     string             `json:"id"`
	Rule   string             `json:"rule"`
	Status orchestrate.Status `json:"status"`
}

func (s *server) hook(w http.ResponseWriter, r *http.Request) error {
	var wait time.Duration
	if text := r.URL.Query().Get("wait"); text != "" {
		var err error
		if wait, err = coerce.Duration(value.Str(text)); err != nil || wait > MaxWait {
			return statusf(http.StatusBadRequest, "wait is %q, and must be a time such as 30s, of at most %s", text, MaxWait)
		}
	}
	taken, challenge, err := s.takeHook(w, r, s.Hooks().Find(r.PathValue("path")))
	switch {
	case err != nil:
		return err
	case challenge != nil:
		return reply(w, value.NewMap(value.F("challenge", challenge)))
	case wait == 0:
		return reply(w, taken)
	}
	if s.outcome(r.Context(), &taken, wait); !*taken.Done {
		return replyWith(w, http.StatusAccepted, taken)
	}
	return reply(w, taken)
}

// takeHook checks a request and stores its events, unless it is Slack's challenge.
func (s *server) takeHook(w http.ResponseWriter, r *http.Request, hook *hooks.Hook) (_ Taken, challenge value.Value, _ error) {
	if hook.Verifies() {
		if err := hook.Admit(r.Header, time.Now()); err != nil {
			if challenge := hook.Challenge(); challenge != "" {
				w.Header().Set("WWW-Authenticate", challenge)
			}
			return Taken{}, nil, statusError{http.StatusUnauthorized, err}
		}
	}
	release, err := s.reserve(r)
	if err != nil {
		return Taken{}, nil, err
	}
	defer release()
	body, err := readBody(w, r)
	if err != nil {
		return Taken{}, nil, err
	}
	if hook.Verifies() {
		if err := hook.Verify(r.Header, body); err != nil {
			return Taken{}, nil, statusError{http.StatusUnauthorized, err}
		}
	}
	events, err := ingest.Webhook(r, hook, r.PathValue("path"), body)
	switch {
	case errors.Is(err, ingest.ErrTooLarge):
		return Taken{}, nil, statusError{http.StatusRequestEntityTooLarge, err}
	case errors.Is(err, ingest.ErrEncoding):
		return Taken{}, nil, statusError{http.StatusUnsupportedMediaType, err}
	case err != nil:
		return Taken{}, nil, badRequest(err)
	case hook.Verifies() && hook.Sender == "slack" && len(events) == 1:
		if post, _ := events[0].Data.Get("post").(value.Map); post.Get("type") == value.Str("url_verification") && post.Get("challenge") != nil {
			return Taken{}, post.Get("challenge"), nil
		}
	}
	taken, err := s.deliver(r.Context(), events)
	if err != nil {
		return Taken{}, nil, statusError{http.StatusServiceUnavailable, err}
	}
	return taken, nil, nil
}

func (s *server) deliver(ctx context.Context, events []reactor.Event) (taken Taken, err error) {
	receipts := make([]deliveries.Receipt, len(events))
	for i, event := range events {
		if receipts[i], err = s.Driver.Deliver(event); err != nil {
			return taken, err
		}
	}
	taken.Success, taken.Duplicate = true, len(events) > 0
	for _, receipt := range receipts {
		id, duplicate, err := receipt.Wait(ctx)
		if err != nil {
			return taken, err
		}
		taken.ID, taken.Duplicate = cmp.Or(taken.ID, id), taken.Duplicate && duplicate
		if len(receipts) > 1 {
			taken.IDs = append(taken.IDs, id)
		}
	}
	return taken, nil
}

// outcome adds what has become of the events by the time that their runs end, or the
// wait does. The events are stored, so nothing that goes wrong here is an error.
func (s *server) outcome(ctx context.Context, taken *Taken, wait time.Duration) {
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	history, ids := s.Driver.History(), taken.IDs
	if len(ids) == 0 && taken.ID != "" {
		ids = []string{taken.ID}
	}
	taken.Done, taken.Rules, taken.Runs = new(true), []RuleOutcome{}, []RunOutcome{}
	for _, id := range ids {
		_, _ = history.Decided(waiting, id)
		event, err := history.Event(ctx, id)
		if *taken.Done = *taken.Done && err == nil && event.Decided; err != nil {
			continue
		}
		for _, reaction := range event.Reactions {
			taken.Rules = append(taken.Rules, RuleOutcome{reaction.Rule, reaction.Outcome})
			taken.Success = taken.Success && !reaction.Outcome.Faulty()
			for _, id := range reaction.Runs {
				_, _ = history.Follow(waiting, id, nil)
				outcome := RunOutcome{ID: id, Rule: reaction.Rule}
				if run, err := history.Lookup(ctx, id); err == nil {
					outcome.Status = run.Status
				}
				taken.Runs, *taken.Done = append(taken.Runs, outcome), *taken.Done && outcome.Status.Ended()
				taken.Success = taken.Success && outcome.Status == orchestrate.StatusSucceeded
			}
		}
	}
	taken.Success = taken.Success && *taken.Done
}
