package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/orchestrate"
)

const (
	// quietTime is the longest that a request for changes waits.
	quietTime = 10 * time.Second
	// overviewRuns is how many runs an overview looks at, of each kind.
	overviewRuns = 100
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
	Minions   Headcount    `json:"minions"`
	// Refusing says why no event is taken, and ReloadError why the rules on disk do not serve.
	Refusing    string `json:"refusing,omitempty"`
	ReloadError string `json:"reload_error,omitempty"`
}

// Minute counts the runs that ended in a minute, and the events other than those that every run and job sends.
type Minute struct {
	Start     time.Time `json:"start"`
	Events    int       `json:"events"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Cancelled int       `json:"cancelled"`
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
	failed, err := past.Runs(r.Context(), history.RunFilter{Status: orchestrate.StatusFailed, Limit: overviewRuns})
	if err != nil {
		return err
	}
	load, backlog := s.Driver.Load(), s.Driver.Backlog()
	out := Overview{
		OpenRuns: load.Runs, QueuedSteps: load.Queued, Backlog: backlog.Events, BacklogSince: backlog.Oldest,
		Approvals: summariesOf(asking), Failures: []RunSummary{}, Minions: s.headcount(), ReloadError: s.ReloadError(),
	}
	for _, m := range minutes {
		out.Minutes = append(out.Minutes, Minute(m))
	}
	for _, run := range failed {
		if run.Parent == "" {
			out.Failures = append(out.Failures, summaryOf(run))
		}
	}
	if err := s.Driver.Accepting(); err != nil {
		out.Refusing = err.Error()
	}
	return reply(w, out)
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
