package history

import (
	"fmt"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// Summary is what the index knows of a run.
type Summary struct {
	ID     string             `pack:"-"`
	Status orchestrate.Status `pack:"s"`
	// Name is the run's runbooks, or else its function.
	Name   string    `pack:"n"`
	Rule   string    `pack:"r"`
	Event  string    `pack:"e"`
	Parent string    `pack:"p"`
	User   string    `pack:"u"`
	Start  time.Time `pack:"a"`
	End    time.Time `pack:"z"`
	// Retries counts the attempts after the first.
	Retries int `pack:"t"`

	Children []string `pack:"k"`

	Commits commits       `pack:"c"`
	Base    core.Position `pack:"b"`
}

type eventEntry struct {
	At      core.Position `pack:"a"`
	Tag     string        `pack:"t"`
	Commits commits       `pack:"c"`
	Open    int           `pack:"o"` // matches that have not reacted yet
}

type jobEntry struct {
	Run string `pack:"r"`
}

// commits are the sequence numbers of the commits that concern an id, ascending.
type commits []uint64

func (c *commits) add(seq uint64) {
	if n := len(*c); n == 0 || (*c)[n-1] != seq {
		*c = append(*c, seq)
	}
}

func (h *History) index(commit journal.Commit) error {
	h.indexing.Lock()
	defer h.indexing.Unlock()
	if err := h.add(commit); err != nil {
		return err
	}
	h.hub.notify(anyCommit)
	if h.flushing == nil {
		// A failure is kept in h.broken, and the entries stay in memory for the next try.
		h.flushing = time.AfterFunc(flushAfter, func() { _ = h.flushNow() })
	}
	if h.broken == nil && len(h.runs.changed)+len(h.events.changed) >= flushEntries {
		_ = h.flush()
	}
	return nil
}

func (h *History) add(commit journal.Commit) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, record := range commit.Records {
		if err := h.note(record, core.Position{Seq: commit.Seq, Index: i}); err != nil {
			return fmt.Errorf("commit %d: %w", commit.Seq, err)
		}
	}
	h.state.Seq = commit.Seq
	return nil
}

func (h *History) note(r core.Record, at core.Position) error {
	switch {
	case r.Event != nil:
		h.events.changed[r.Event.ID] = &eventEntry{At: at, Tag: r.Event.Tag}
	case r.Collected != nil:
		return h.events.edit(h, r.Collected.Reaction.Event, func(e *eventEntry) { e.Commits.add(at.Seq) })
	case r.Matched != nil:
		for _, m := range r.Matched.Matches {
			if m.Outcome != reactor.Ran {
				h.count(m.Rule, r.Matched.ID, m.Outcome, m.Detail)
			}
		}
		return h.events.edit(h, r.Matched.ID, func(e *eventEntry) {
			e.Commits.add(at.Seq)
			for _, m := range r.Matched.Matches {
				if m.Outcome == reactor.Ran {
					e.Open++
				}
			}
		})
	case r.Reacted != nil:
		h.count(r.Reacted.Rule, r.Reacted.Reaction.Event, r.Reacted.Outcome, r.Reacted.Detail)
		return h.events.edit(h, r.Reacted.Reaction.Event, func(e *eventEntry) {
			e.Commits.add(at.Seq)
			e.Open--
		})
	case r.Base != nil:
		h.state.Base, h.base = at, placedBase{at, r.Base}
	case r.Progress != nil:
		h.state.Cursor = r.Progress.Cursor
	case r.Opened != nil && r.Opened.Request.Retry != "":
		return h.runs.edit(h, r.Opened.Run, func(s *Summary) {
			s.Commits.add(at.Seq)
			s.Status, s.End, s.Retries = orchestrate.StatusQueued, time.Time{}, s.Retries+1
		})
	case r.Opened != nil:
		h.runs.changed[r.Opened.Run] = summarize(r.Opened, at.Seq)
		if parent := r.Opened.Parent; parent != nil {
			return h.runs.edit(h, parent.Run, func(s *Summary) { s.Children = append(s.Children, r.Opened.Run) })
		}
	case r.Sent != nil:
		h.jobs.changed[r.Sent.JID] = &jobEntry{r.Sent.Run}
		fallthrough
	case r.Run() != "":
		return h.runs.edit(h, r.Run(), func(s *Summary) { s.note(r, at.Seq, h.state.Base) })
	}
	return nil
}

func summarize(o *core.Opened, seq uint64) *Summary {
	s := &Summary{
		Status: orchestrate.StatusQueued, Name: saltfmt.Describe(o.Request),
		Rule: o.Rule, Event: o.Cause.Event, User: o.User, Start: o.At, Commits: append(make(commits, 0, 4), seq),
	}
	if o.Parent != nil {
		s.Parent = o.Parent.Run
	}
	return s
}

func (s *Summary) note(r core.Record, seq uint64, base core.Position) {
	s.Commits.add(seq)
	switch {
	case r.Planned != nil:
		s.Base = base
	case r.Stepped != nil:
		s.Status = r.Stepped.Status
	case r.Closed != nil:
		s.Status, s.End = r.Closed.Status, r.Closed.At
	}
}
