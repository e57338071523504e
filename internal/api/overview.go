package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/orchestrate"
)

const (
	// quietTime is the longest that a request for changes waits.
	quietTime = 10 * time.Second
	// overviewRuns is how many runs an overview looks at, of each kind.
	overviewRuns = 100
	// overviewRules is how many rules with errors an overview names.
	overviewRules = 5
)

// Overview is the state of a master at a glance.
type Overview struct {
	// Minutes has the oldest first, and ends with the present one.
	Minutes  []Minute `json:"minutes"`
	OpenRuns int      `json:"open_runs"`
	// QueuedSteps await a worker. The Backlog is the events that the rules have not seen, since BacklogSince.
	QueuedSteps  int       `json:"queued_steps"`
	Backlog      int       `json:"backlog"`
	BacklogSince time.Time `json:"backlog_since,omitzero"`
	// Approvals and Failures have the latest 100 at most. A nested run's failure counts as its parent's.
	Approvals []RunSummary `json:"approvals"`
	Failures  []RunSummary `json:"failures"`
	// RuleErrors has the last error of a few of the rules that had one in these minutes, the latest first.
	RuleErrors []RuleError `json:"rule_errors"`
	Minions    Headcount   `json:"minions"`
	// Refusing says why no event is taken, and ReloadError why the rules on disk do not serve.
	Refusing    string `json:"refusing,omitempty"`
	ReloadError string `json:"reload_error,omitempty"`
}

// RuleError is an event on which a rule failed, so that no run came of it.
type RuleError struct {
	Rule   string    `json:"rule"`
	Event  string    `json:"event"`
	Error  string    `json:"error"`
	Minute time.Time `json:"minute"`
}

// Minute counts the runs that ended in a minute, the errors of rules, and the events other than those that every run and job sends.
type Minute struct {
	Start      time.Time `json:"start"`
	Events     int       `json:"events"`
	Succeeded  int       `json:"succeeded"`
	Failed     int       `json:"failed"`
	Cancelled  int       `json:"cancelled"`
	RuleErrors int       `json:"rule_errors"`
}

// Change marks a point in the log, to wait from.
type Change struct {
	Mark uint64 `json:"mark"`
}

func (s *server) overview(w http.ResponseWriter, r *http.Request) error {
	n, err := readNumber(r, "minutes", 60, 1, history.MaxMinutes)
	if err != nil {
		return err
	}
	past := s.Driver.History()
	minutes, err := past.Activity(r.Context(), time.Now(), n)
	if err != nil {
		return err
	}
	asking, err := past.Runs(r.Context(), history.RunFilter{Asking: true, Limit: overviewRuns})
	if err != nil {
		return err
	}
	failed, err := latestFailures(r.Context(), past)
	if err != nil {
		return err
	}
	faults, err := ruleErrors(r.Context(), past, minutes)
	if err != nil {
		return err
	}
	var load core.Load
	for _, held := range s.Driver.Holdings(r.Context()) {
		load = load.Plus(held.Load)
	}
	backlog := s.Driver.Backlog()
	out := Overview{
		OpenRuns: load.Runs, QueuedSteps: load.Queued, Backlog: backlog.Events, BacklogSince: backlog.Oldest,
		Approvals: summariesOf(asking), Failures: summariesOf(failed), RuleErrors: faults, Minions: s.headcount(), ReloadError: s.ReloadError(),
	}
	for _, m := range minutes {
		out.Minutes = append(out.Minutes, Minute{m.Start, m.Events, m.Succeeded, m.Failed, m.Cancelled, m.Faults})
	}
	if err := s.Driver.Ready(r.Context()); err != nil {
		out.Refusing = err.Error()
	}
	return reply(w, out)
}

// latestFailures orders by the end, since a long run fails well after later ones have begun.
func latestFailures(ctx context.Context, past *history.History) ([]history.Summary, error) {
	runs, err := past.Runs(ctx, history.RunFilter{Status: orchestrate.StatusFailed, Limit: MaxPageSize})
	if own := slices.DeleteFunc(slices.Clone(runs), func(run history.Summary) bool { return run.Parent != "" }); len(own) > 0 {
		runs = own // or else those that one run started have crowded it out
	}
	slices.SortStableFunc(runs, func(a, b history.Summary) int { return b.End.Compare(a.End) })
	return within(runs, window{limit: overviewRuns}), err
}

func ruleErrors(ctx context.Context, past *history.History, minutes []history.Minute) ([]RuleError, error) {
	found, rules := []RuleError{}, []string{}
	for _, m := range slices.Backward(minutes) {
		for _, rule := range m.Faulty {
			if len(rules) < overviewRules && !slices.Contains(rules, rule) {
				found, rules = append(found, RuleError{Rule: rule, Minute: m.Start}), append(rules, rule)
			}
		}
	}
	tallies, err := past.Tallies(ctx, rules)
	for i, tally := range tallies {
		found[i].Event, found[i].Error = tally.LastFaultEvent, brief(tally.LastFault)
	}
	return found, err
}

// changes answers once the log has gone on from a mark, so that a view can stay live without polling.
func (s *server) changes(w http.ResponseWriter, r *http.Request) error {
	seen, err := strconv.ParseUint(r.URL.Query().Get("after"), 10, 64)
	if err != nil {
		return statusf(http.StatusBadRequest, "after must be 0, or the mark of an earlier answer")
	}
	run := r.URL.Query().Get("run")
	if run != "" {
		if err := s.maySeeRun(r, run); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), quietTime)
	defer cancel()
	mark, err := s.Driver.History().Changed(ctx, run, seen)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return reply(w, Change{mark})
}
