package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/reactor"
)

// seesRunsOf reports whether a rule's runs concern a caller. Those that no rule started have the rule "".
func seesRunsOf(id access.Identity, rule string) bool {
	return id.Has(policy.Read) || rule != "" && id.Can(policy.Trigger, rule) ||
		id.Can(policy.Approve, rule) || id.Can(policy.Cancel, rule) || id.Can(policy.Retry, rule)
}

// permitted returns those of the verbs that a caller may use on a rule.
func permitted(id access.Identity, rule string, verbs ...policy.Verb) []policy.Verb {
	return slices.DeleteFunc(verbs, func(verb policy.Verb) bool { return !id.Can(verb, rule) })
}

func (s *server) rulesFor(id access.Identity) []reactor.Rule {
	return slices.DeleteFunc(slices.Clone(s.Driver.Rules().All()), func(r reactor.Rule) bool {
		return !seesRunsOf(id, r.Label()) && !id.Can(policy.Pause, r.Label())
	})
}

// origin returns the run that a run is part of: itself, unless another's step started it.
func (s *server) origin(ctx context.Context, run history.Summary) (history.Summary, error) {
	for run.Parent != "" {
		parent, err := s.Driver.History().Lookup(ctx, run.Parent)
		if errors.Is(err, history.ErrNotFound) {
			break
		}
		if err != nil {
			return run, err
		}
		run = parent.Summary
	}
	return run, nil
}

// sees reports whether a run concerns a caller: by its rule, or as their own call
// of a function that they may still call.
func (s *server) sees(ctx context.Context, id access.Identity, run history.Summary) (bool, error) {
	if id.Has(policy.Read) {
		return true, nil
	}
	run, err := s.origin(ctx, run)
	switch {
	case err != nil:
		return false, err
	case seesRunsOf(id, run.Rule):
		return true, nil
	case run.Rule != "" || run.User != id.User:
		return false, nil
	}
	own, err := s.Driver.History().Lookup(ctx, run.ID)
	return err == nil && id.Can(access.VerbOf(own.Opened.Request), own.Opened.Request.Fun), err
}

// visibleRun returns the run that a request's path names, if it concerns the caller.
func (s *server) visibleRun(r *http.Request) (*history.Run, error) {
	run, err := s.Driver.History().Lookup(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if visible, err := s.sees(r.Context(), caller(r), run.Summary); visible || err != nil {
		return run, err
	}
	return nil, caller(r).May(policy.Read, "")
}

// maySeeRun spares a caller who sees all runs the reading of this one.
func (s *server) maySeeRun(r *http.Request, id string) error {
	if caller(r).Has(policy.Read) {
		return nil
	}
	r.SetPathValue("id", id)
	_, err := s.visibleRun(r)
	return err
}

// runFor returns the run that a request's path names, if the caller may use a verb on its rule.
func (s *server) runFor(r *http.Request, verb policy.Verb) (*history.Run, error) {
	run, err := s.Driver.History().Lookup(r.Context(), r.PathValue("id"))
	if err != nil || caller(r).Admin() {
		return run, err
	}
	origin, err := s.origin(r.Context(), run.Summary)
	if err != nil {
		return nil, err
	}
	return run, caller(r).May(verb, origin.Rule)
}

// visibleRuns fills a page, as a short one tells the client that the list has ended.
func (s *server) visibleRuns(ctx context.Context, id access.Identity, filter history.RunFilter) ([]history.Summary, error) {
	want := filter.Limit
	if !id.Has(policy.Read) {
		filter.Limit = MaxPageSize
	}
	var runs []history.Summary
	for {
		page, err := s.Driver.History().Runs(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, run := range page {
			visible, err := s.sees(ctx, id, run)
			if err != nil {
				return nil, err
			}
			if visible {
				runs = append(runs, run)
			}
			if len(runs) == want {
				return runs, nil
			}
		}
		if len(page) < filter.Limit {
			return runs, nil
		}
		filter.Before = page[len(page)-1].ID
	}
}

// maySeeEvent lets a caller see the triggers of their rules, and whatever started a run of one.
func (s *server) maySeeEvent(r *http.Request) error {
	id := caller(r)
	if id.Has(policy.Read) {
		return nil
	}
	e, err := s.Driver.History().Event(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if rule, ok := strings.CutPrefix(e.Tag, eventtag.Start(eventtag.FromHand, "")); ok && e.Source == eventtag.FromHand && seesRunsOf(id, rule) {
		return nil
	}
	for _, reaction := range e.Reactions {
		if len(reaction.Runs) > 0 && seesRunsOf(id, reaction.Rule) {
			return nil
		}
	}
	return id.May(policy.Read, "")
}
