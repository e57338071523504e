package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Trace says what became of events. It is made of records, be they a simulation's or
// a master's, and passes over those whose event it has not seen.
type Trace struct {
	// Events and Runs are in their order. Runs has those that rules started themselves.
	Events []*Event
	Runs   []*Run

	events map[string]*Event
	runs   map[string]*Run
	jobs   map[string]*Step
	base   *core.Base
}

// Event is an event, and what each rule made of it.
type Event struct {
	*reactor.Event
	Reactions []*Reaction
}

// Reaction is what a rule made of an event, or of one of its items.
type Reaction struct {
	Rule, Key string
	// Outcome is empty while a debounce waits or a file is rendered. At is when the controls gave it.
	Outcome reactor.Outcome
	At      time.Time
	Detail  string
	// Burst is when the debounce that has the event began.
	Burst time.Time
	Runs  []*Run

	number int // among the event's matches
	place  string
}

// Run is the first attempt at a run.
type Run struct {
	ID, Rule, Event string
	// Name is its runbooks, or else its function.
	Name string
	// Place is the same for the runs that stand for each other in two traces.
	Place  string
	Status orchestrate.Status
	// Start is when the run was asked for.
	Start, End time.Time
	// Pillar is what the run was given, and Base what that was laid over.
	Pillar, Base value.Map
	Errors       []string
	// Cancelled says why, if it was.
	Cancelled string
	// Children are the runs that its steps started.
	Children []*Run

	request orchestrate.Request
	machine *orchestrate.Run
	steps   []*Step
}

// NewTrace returns an empty trace.
func NewTrace() *Trace {
	return &Trace{events: map[string]*Event{}, runs: map[string]*Run{}, jobs: map[string]*Step{}, base: &core.Base{}}
}

// Event returns the event with an id, or nil.
func (t *Trace) Event(id string) *Event { return t.events[id] }

// Run returns the run with an id, or nil.
func (t *Trace) Run(id string) *Run { return t.runs[id] }

// Add takes in the next record.
func (t *Trace) Add(r core.Record) {
	switch {
	case r.Event != nil:
		t.events[r.Event.ID] = &Event{Event: r.Event}
		t.Events = append(t.Events, t.events[r.Event.ID])
	case r.Matched != nil && t.events[r.Matched.ID] != nil:
		t.events[r.Matched.ID].match(r.Matched.Matches)
	case r.Reacted != nil:
		if reaction := t.reaction(r.Reacted.Reaction); reaction != nil {
			reaction.Outcome, reaction.At, reaction.Detail = r.Reacted.Outcome, r.Reacted.At, r.Reacted.Detail
		}
	case r.Collected != nil:
		if reaction := t.reaction(r.Collected.Reaction); reaction != nil {
			reaction.Burst = r.Collected.First
		}
	case r.Base != nil:
		t.base = r.Base
	case r.Opened != nil:
		t.open(r.Opened)
	default:
		if run := t.runs[r.Run()]; run != nil && run.End.IsZero() {
			t.addToRun(run, r)
		}
	}
}

// match takes in one partition's share of the matches.
func (e *Event) match(matches []reactor.Match) {
	seen := map[string]int{}
	for number, m := range matches {
		reaction := &Reaction{Rule: m.Rule, Key: m.Key, Detail: m.Detail, number: number, place: fmt.Sprintf("%s/%s/%d", e.ID, m.Rule, seen[m.Rule])}
		if seen[m.Rule]++; m.Outcome != reactor.Ran {
			reaction.Outcome = m.Outcome
		}
		if m.Outcome != "" {
			e.Reactions = append(e.Reactions, reaction)
		}
	}
	slices.SortStableFunc(e.Reactions, func(a, b *Reaction) int { return a.number - b.number })
}

// Age returns how old the event was when a rule found it too old, or else 0.
func (e *Event) Age() time.Duration {
	for _, r := range e.Reactions {
		var text string
		if _, err := fmt.Sscanf(r.Detail, "it was %s old", &text); err == nil && r.Outcome == reactor.TooOld {
			age, _ := time.ParseDuration(text) // the rule wrote it, rounded
			return age + time.Millisecond
		}
	}
	return 0
}

var jobID = lazy.Regexp(`2\d{3}[01]\d[0-3]\d{13}`)

// WithoutIDs blanks the ids of runs and jobs in a text, as a simulation makes up its own.
func WithoutIDs(text string) string { return jobID().ReplaceAllString(text, "ID") }

func (t *Trace) reaction(r core.Reaction) *Reaction {
	if event := t.events[r.Event]; event != nil {
		if i, ok := slices.BinarySearchFunc(event.Reactions, r.Match, func(r *Reaction, number int) int { return r.number - number }); ok {
			return event.Reactions[i]
		}
	}
	return nil
}

func (t *Trace) open(o *core.Opened) {
	run := &Run{ID: o.Run, Rule: o.Rule, Event: o.Cause.Event, Name: saltfmt.Describe(o.Request), Status: orchestrate.StatusQueued, Start: o.At, request: o.Request}
	run.Pillar, _ = o.Request.Kwargs.Get("pillar").(value.Map)
	join := func(place string, siblings *[]*Run) {
		namesakes := 0
		for _, sibling := range *siblings {
			if sibling.Name == run.Name {
				namesakes++
			}
		}
		run.Place, *siblings, t.runs[o.Run] = fmt.Sprintf("%s/%s/%d", place, run.Name, namesakes), append(*siblings, run), run
	}
	switch reaction := t.reaction(core.Reaction{Event: o.Cause.Event, Match: o.Match}); {
	case o.Request.Retry != "":
	case o.Parent == nil && reaction != nil:
		join(reaction.place, &reaction.Runs)
		t.Runs = append(t.Runs, run)
	case o.Parent != nil && t.runs[o.Parent.Run] != nil && t.runs[o.Parent.Run].End.IsZero():
		parent := t.runs[o.Parent.Run]
		parent.steps[o.Parent.Step].Nests = true
		join(parent.Place, &parent.Children)
	}
}

func (t *Trace) addToRun(run *Run, r core.Record) {
	switch {
	case r.Planned != nil:
		run.plan(r.Planned)
		run.Base = t.base.Pillar
	case r.Stepped != nil:
		for _, e := range r.Stepped.Effects {
			run.apply(e)
		}
		run.Status = r.Stepped.Status
	case r.Sent != nil:
		t.jobs[r.Sent.JID] = run.steps[r.Sent.Step]
	case r.Answered != nil:
		last := t.jobs[r.Answered.JID].last()
		last.Answers = append(last.Answers, r.Answered.Answer)
	case r.Closed != nil:
		run.Status, run.End, run.Errors = r.Closed.Status, r.Closed.At, r.Closed.Errors
		if run.Status == orchestrate.StatusCancelled && len(run.Errors) > 0 {
			run.Cancelled = run.Errors[0]
		}
	}
}

func (r *Run) plan(p *core.Planned) {
	r.machine = orchestrate.NewRun(orchestrate.Context{Test: p.Test}, p.Plan)
	if saltfmt.IsOrchestration(r.request) {
		r.Pillar = p.Pillar
	}
	seen := map[string]int{}
	for i := range p.Plan.Steps {
		step := &Step{Step: &p.Plan.Steps[i], Label: p.Plan.Steps[i].ID, Index: i, run: r}
		if r.request.Job.Len() > 0 {
			step.Label = r.request.Fun
		}
		place := fmt.Sprint(step.Label, "/", step.Fun, "/", step.Mode)
		step.Place, step.Given = fmt.Sprint(place, "/", seen[place]), Arguments(step.Args, step.Kwargs)
		seen[place]++
		r.steps = append(r.steps, step)
	}
}

func (r *Run) apply(e orchestrate.Effect) {
	switch r.machine.Apply(e); {
	case e.Kind == orchestrate.Noted && e.Status == orchestrate.StatusCancelled:
		r.Cancelled = e.Result.Comment.String()
	case e.Kind != orchestrate.Ended && r.Cancelled == "":
		r.steps[e.Step].apply(e)
	}
}

// Steps returns the steps that are for showing: those that have had their turn in
// that order, and then the rest.
func (r *Run) Steps() []*Step {
	steps := slices.DeleteFunc(slices.Clone(r.steps), func(s *Step) bool { return s.State().Hidden })
	turn := func(s *Step) int {
		if s.State().Phase == orchestrate.PhasePending {
			return len(r.steps)
		}
		return s.State().Number
	}
	slices.SortStableFunc(steps, func(a, b *Step) int { return cmp.Compare(turn(a), turn(b)) })
	return steps
}

// Step returns the step at a place, or nil.
func (r *Run) Step(place string) *Step {
	if i := slices.IndexFunc(r.steps, func(s *Step) bool { return s.Place == place }); i >= 0 {
		return r.steps[i]
	}
	return nil
}

// Family returns runs with all that they started, each after its parent.
func Family(runs ...*Run) (all []*Run) {
	for _, run := range runs {
		all = append(append(all, run), Family(run.Children...)...)
	}
	return all
}
