package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// waitForEvent is the built-in step that looks back for events.
const waitForEvent = "salt.wait_for_event"

// Summary is what the index knows of a run.
type Summary struct {
	ID     string             `pack:"-"`
	Status orchestrate.Status `pack:"s"`
	// Name is the run's runbooks, or else its function.
	Name   string    `pack:"n"`
	Rule   string    `pack:"r"`
	Event  string    `pack:"e"`
	Tag    string    `pack:"g"` // of the event
	Parent string    `pack:"p"`
	User   string    `pack:"u"`
	Start  time.Time `pack:"a"`
	End    time.Time `pack:"z"`
	// Retries counts the attempts after the first.
	Retries int `pack:"t"`
	// Step is the step of the Parent that started the run.
	Step int `pack:"i"`
	// Asking are the steps that wait for approval.
	Asking []int `pack:"y"`

	Children []string `pack:"k"`

	Commits commits       `pack:"c"`
	Base    core.Position `pack:"b"`
	// Lookers are the unfinished steps that look back for events. An Unplanned run may yet get some.
	Lookers   []int `pack:"l"`
	Unplanned bool  `pack:"q"`
}

func (s *Summary) stamp() stamp {
	return stamp{s.Start, s.Commits[0], s.Status, len(s.Asking) > 0, []string{s.Rule}, s.Tag}
}

type eventEntry struct {
	At      core.Position `pack:"a"`
	Tag     string        `pack:"t"`
	Time    time.Time     `pack:"w"`
	Rules   []string      `pack:"r"` // those whose tag matched
	Commits commits       `pack:"c"`
	Open    int           `pack:"o"` // matches that have not reacted yet
}

func (e *eventEntry) stamp() stamp { return stamp{e.Time, e.At.Seq, "", false, e.Rules, e.Tag} }

type jobEntry struct {
	Seq uint64 `pack:"s"`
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
		h.noteActivity(record)
		if err := h.note(record, commit.Partition, core.Position{Seq: commit.Seq, Index: i}); err != nil {
			return fmt.Errorf("commit %d: %w", commit.Seq, err)
		}
	}
	h.state.Seq = commit.Seq
	return nil
}

func (h *History) note(r core.Record, partition int, at core.Position) error {
	switch {
	case r.Event != nil:
		if run := r.Event.Cause.Run; run != "" && r.Event.Source != "master" {
			// A minion's event may come in a commit that has nothing else of its run.
			_ = h.runs.edit(h, run, func(s *Summary) { s.Commits.add(at.Seq) }) // the run may be gone
		}
		h.events.changed[r.Event.ID] = &eventEntry{At: at, Tag: r.Event.Tag, Time: r.Event.Time}
	case r.Collected != nil:
		return h.events.edit(h, r.Collected.Reaction.Event, func(e *eventEntry) { e.Commits.add(at.Seq) })
	case r.Matched != nil:
		for _, m := range r.Matched.Own {
			if m.Outcome != reactor.Ran {
				h.count(m.Rule, r.Matched.ID, m.Outcome, m.Detail)
			}
		}
		return h.events.edit(h, r.Matched.ID, func(e *eventEntry) {
			e.Commits.add(at.Seq)
			for _, m := range r.Matched.Own {
				if !slices.Contains(e.Rules, m.Rule) {
					e.Rules = append(e.Rules, m.Rule)
				}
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
		h.state.Bases[partition], h.base = at, placedBase{at, r.Base}
		h.bases.changed[baseID(at)] = &baseEntry{at, partition}
	case r.Progress != nil:
		h.state.Cursors[partition] = r.Progress.Cursor
		h.state.Cursor = slices.MinFunc(h.state.Cursors, core.Position.Compare)
	case r.Opened != nil && r.Opened.Request.Retry != "":
		return h.runs.edit(h, r.Opened.Run, func(s *Summary) {
			s.Commits.add(at.Seq)
			s.Status, s.End, s.Retries = orchestrate.StatusQueued, time.Time{}, s.Retries+1
			s.Unplanned = true
		})
	case r.Opened != nil:
		h.runs.changed[r.Opened.Run] = h.summarize(r.Opened, at.Seq)
		if parent := r.Opened.Parent; parent != nil {
			return h.runs.edit(h, parent.Run, func(s *Summary) { s.Children = append(s.Children, r.Opened.Run) })
		}
	case r.Sent != nil:
		h.jobs.changed[r.Sent.JID] = &jobEntry{at.Seq, r.Sent.Run}
		fallthrough
	case r.Run() != "":
		return h.runs.edit(h, r.Run(), func(s *Summary) { s.note(r, at.Seq, h.state.Bases[partition]) })
	}
	return nil
}

func (h *History) summarize(o *core.Opened, seq uint64) *Summary {
	s := &Summary{
		Status: orchestrate.StatusQueued, Unplanned: true, Name: saltfmt.Describe(o.Request),
		Rule: o.Rule, Event: o.Cause.Event, User: o.User, Start: o.At, Commits: append(make(commits, 0, 4), seq),
	}
	if o.Parent != nil {
		s.Parent, s.Step = o.Parent.Run, o.Parent.Step
	}
	if s.Event != "" {
		event, _ := h.events.find(h, s.Event) // one that is gone has no tag
		s.Tag = event.Tag
	}
	return s
}

func (s *Summary) note(r core.Record, seq uint64, base core.Position) {
	s.Commits.add(seq)
	switch {
	case r.Planned != nil:
		s.Base, s.Unplanned, s.Lookers = base, false, nil
		for i := range r.Planned.Plan.Steps {
			if r.Planned.Plan.Steps[i].Fun == waitForEvent {
				s.Lookers = append(s.Lookers, i)
			}
		}
	case r.Stepped != nil:
		s.Status = r.Stepped.Status
		for _, e := range r.Stepped.Effects {
			s.noteLooker(e)
			s.noteQuestion(e)
		}
	case r.Closed != nil:
		s.Status, s.End, s.Asking = r.Closed.Status, r.Closed.At, nil
	}
}

func (s *Summary) noteQuestion(e orchestrate.Effect) {
	switch i := slices.Index(s.Asking, e.Step); {
	case i >= 0 && (e.Kind == orchestrate.Ready || e.Kind == orchestrate.Finished):
		s.Asking = slices.Concat(s.Asking[:i], s.Asking[i+1:])
	case i < 0 && e.Kind == orchestrate.Waiting && e.Result.Await.Approval != nil:
		s.Asking = append(s.Asking, e.Step)
	}
}

// noteLooker also finds a program's own steps that wait for events, once they do.
func (s *Summary) noteLooker(e orchestrate.Effect) {
	switch i := slices.Index(s.Lookers, e.Step); {
	case i >= 0 && e.Kind == orchestrate.Finished:
		s.Lookers = slices.Concat(s.Lookers[:i], s.Lookers[i+1:])
	case i < 0 && e.Kind == orchestrate.Waiting && e.Result.Await.Events != nil:
		s.Lookers = append(s.Lookers, e.Step)
	}
}
