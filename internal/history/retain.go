package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/orchestrate"
)

// missing is the error for an id that the index does not have.
type missing struct {
	id      string
	horizon time.Time
}

func (m missing) Unwrap() error { return ErrNotFound }

func (m missing) Error() string {
	horizon := ids.Clock(m.horizon.UnixMicro())
	older := len(m.id) == idDigits && allDigits(m.id) && m.id < horizon.Job() ||
		ids.IsEvent(m.id) && len(m.id) == len(horizon.Event(0)) && m.id < horizon.Event(0)
	if m.horizon.IsZero() || !older {
		return m.id + ": not found"
	}
	return fmt.Sprintf("%s is gone: retention has removed what ended before %s (see keep_jobs_seconds and max_store_mb)",
		m.id, m.horizon.UTC().Format(time.RFC3339))
}

// gone is the error for what retention removed while it was being read.
func (h *History) gone(id string) error { return missing{id, h.log.Horizon()} }

// read is [journal.Log.Read], but a commit that has been removed has no records.
func (h *History) read(ctx context.Context, seq uint64) (journal.Commit, error) {
	commit, err := h.log.Read(ctx, seq)
	if errors.Is(err, journal.ErrPurged) {
		return journal.Commit{Seq: seq}, nil
	}
	return commit, err
}

// recordAt returns a blank record for one that has been removed.
func recordAt(commit journal.Commit, at core.Position) core.Record {
	if at.Index < len(commit.Records) {
		return commit.Records[at.Index]
	}
	return core.Record{}
}

// OldestLooker returns the oldest open run that may yet look back for events, or
// nil. It needs every event since its start.
func (h *History) OldestLooker(ctx context.Context) (oldest *Summary, err error) {
	if err := h.settle(ctx); err != nil {
		return nil, err
	}
	for _, status := range []orchestrate.Status{orchestrate.StatusQueued, orchestrate.StatusRunning, orchestrate.StatusWaiting} {
		err := h.runs.scan(ctx, h, span{}, newQuery(status, "", "", time.Time{}, time.Time{}), func(id string, s *Summary) bool {
			if s.ID = id; (s.Unplanned || len(s.Lookers) > 0) && (oldest == nil || id < oldest.ID) {
				oldest = s
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return oldest, nil
}

// survivors are what began below a floor and is still wanted.
type survivors struct {
	floor                     below
	runs, events, jobs, bases map[string]bool
	commits                   map[uint64]bool
}

// Forget drops from the index what has ended below a floor, and returns the cut
// that does the same to the log. Every event below the floor must have been
// matched, and no run may be retried meanwhile.
func (h *History) Forget(ctx context.Context, floor uint64, horizon time.Time) (journal.Cut, error) {
	s := &survivors{below(floor), map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[uint64]bool{}}
	if err := h.settle(ctx); err != nil {
		return journal.Cut{}, err
	}
	// Runs come first, as they keep the others.
	if err := errors.Join(s.findRuns(ctx, h), s.findEvents(ctx, h), s.findJobs(ctx, h), s.findBases(ctx, h)); err != nil {
		return journal.Cut{}, err
	}
	h.mu.Lock()
	h.horizon = horizon
	h.mu.Unlock()
	err := errors.Join(
		h.jobs.drop(ctx, h, s.floor, s.jobs), h.runs.drop(ctx, h, s.floor, s.runs),
		h.events.drop(ctx, h, s.floor, s.events), h.bases.drop(ctx, h, s.floor, s.bases),
	)
	return journal.Cut{Floor: floor, Horizon: horizon, Kept: slices.Sorted(maps.Keys(s.commits)), Keep: s.keep}, err
}

func (s *survivors) add(seqs ...uint64) {
	for _, seq := range seqs {
		if seq < uint64(s.floor) {
			s.commits[seq] = true
		}
	}
}

func (s *survivors) passFloor(c commits) bool { return len(c) > 0 && c[len(c)-1] >= uint64(s.floor) }

// findRuns finds those that are open or reach past the floor, and the runs that they started.
func (s *survivors) findRuns(ctx context.Context, h *History) error {
	var children []string
	keep := func(id string, run *Summary) {
		s.runs[id], s.events[run.Event], s.bases[baseID(run.Base)] = true, true, true
		s.add(run.Commits...)
		children = append(children, run.Children...)
	}
	err := h.runs.scan(ctx, h, span{}, s.floor, func(id string, run *Summary) bool {
		if !run.Status.Ended() || s.passFloor(run.Commits) {
			keep(id, run)
		}
		return true
	})
	for i := 0; err == nil && i < len(children); i++ {
		if child, failed := h.runs.get(h, children[i]); failed == nil && !s.runs[children[i]] {
			keep(children[i], &child)
		} else if !errors.Is(failed, ErrNotFound) {
			err = failed
		}
	}
	return err
}

func (s *survivors) findEvents(ctx context.Context, h *History) error {
	return h.events.scan(ctx, h, span{}, s.floor, func(id string, e *eventEntry) bool {
		if s.events[id] || e.Open > 0 || s.passFloor(e.Commits) {
			s.events[id] = true
			s.add(e.At.Seq)
			s.add(e.Commits...)
		}
		return true
	})
}

func (s *survivors) findJobs(ctx context.Context, h *History) error {
	return h.jobs.scan(ctx, h, span{}, s.floor, func(id string, j *jobEntry) bool {
		if s.runs[j.Run] {
			s.jobs[id] = true
		}
		return true
	})
}

// findBases adds each partition's last one below the floor, which holds for runs that are planned above it.
func (s *survivors) findBases(ctx context.Context, h *History) error {
	found := map[int]bool{}
	return h.bases.scan(ctx, h, span{}, s.floor, func(id string, base *baseEntry) bool {
		if !found[base.Partition] || s.bases[id] {
			s.bases[id], found[base.Partition] = true, true
			s.add(base.At.Seq)
		}
		return true
	})
}

func (s *survivors) keep(r core.Record, at core.Position) bool {
	switch {
	case r.Event != nil:
		return s.events[r.Event.ID]
	case r.Matched != nil:
		return s.events[r.Matched.ID]
	case r.Reacted != nil:
		return s.events[r.Reacted.Reaction.Event]
	case r.Collected != nil:
		return s.events[r.Collected.Reaction.Event]
	case r.Base != nil:
		return s.bases[baseID(at)]
	}
	return s.runs[r.Run()]
}

func baseID(at core.Position) string { return fmt.Sprintf("%016x%08x", at.Seq, at.Index) }
