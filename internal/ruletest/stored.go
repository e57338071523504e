package ruletest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// maxEarlier is how many earlier events a test may need to bring the controls into their state.
const maxEarlier = 100

// Written is a test that was made from a stored event.
type Written struct {
	Text string
	// Masked reports that secrets were left out of it.
	Masked bool
	// Fails says why it does not pass under the site's files, if it does not.
	Fails string
}

// FromEvent writes a test that expects what happened to a traced event. Where controls had
// their say, it adds the fewest earlier events with which they say the same.
func FromEvent(ctx context.Context, site sim.Site, past *sim.Trace, event *sim.Event) (alone Written, err error) {
	earlier, later := kin(past, event)
	for n := range min(len(earlier), maxEarlier) + 1 {
		written := write(event, slices.Concat(earlier[len(earlier)-n:], later))
		cases, failures := Parse("the test", written.Text)
		if len(failures) == 0 {
			if failures, err = cases[0].Run(ctx, site); err != nil {
				return Written{}, err
			}
		}
		if len(failures) == 0 {
			return written, nil
		}
		if n == 0 {
			// A rule that compares a secret has it in its own text.
			var secrets guard.Secrets
			secrets.Add(event.Data)
			alone = written
			alone.Fails = secrets.Mark(value.Str(Result{Failures: failures}.Report())).String()
		}
	}
	return alone, nil
}

// kin returns the events that share a rule and a key with one: those before it, and itself
// with the rest of its debounce's burst.
func kin(past *sim.Trace, event *sim.Event) (earlier, later []*sim.Event) {
	shares := func(other *sim.Event, also func(a, b *sim.Reaction) bool) bool {
		return slices.ContainsFunc(event.Reactions, func(a *sim.Reaction) bool {
			return slices.ContainsFunc(other.Reactions, func(b *sim.Reaction) bool { return a.Rule == b.Rule && a.Key == b.Key && also(a, b) })
		})
	}
	for _, other := range past.Events {
		switch {
		case other == event, later != nil && shares(other, func(a, b *sim.Reaction) bool { return !a.Burst.IsZero() && a.Burst.Equal(b.Burst) }):
			later = append(later, other)
		case later == nil && shares(other, func(_, b *sim.Reaction) bool { return b.Outcome != reactor.ConditionFalse }):
			earlier = append(earlier, other)
		}
	}
	return earlier, later
}

// writer puts a test together.
type writer struct {
	start, end time.Time
	// timed is set where there are several events, whose runs may be in each other's way.
	timed   bool
	minions []string
	given   []value.Value
	runs    []*sim.Run
}

func write(subject *sim.Event, events []*sim.Event) Written {
	w := &writer{start: events[0].Time, timed: len(events) > 1}
	var outcomes value.Map
	paused := map[string]bool{}
	for _, event := range events {
		for _, r := range event.Reactions {
			so, _ := outcomes.Get(r.Rule).(value.List)
			outcomes, w.runs = outcomes.With(r.Rule, so.Append(value.Str(outcomeOf(r)))), append(w.runs, r.Runs...)
			if w.reach(r.At); !r.At.IsZero() && paused[r.Rule] != (r.Outcome == reactor.Paused) {
				verb := "resume"
				if paused[r.Rule] = !paused[r.Rule]; paused[r.Rule] {
					verb = "pause"
				}
				w.given = append(w.given, value.NewMap(value.F(verb, value.Str(r.Rule))))
			}
		}
		w.send(event)
	}
	slices.SortFunc(w.runs, func(a, b *sim.Run) int { return strings.Compare(a.ID, b.ID) })
	results, runs := w.results(), w.expectRuns(w.runs)
	if rest := w.end.Sub(events[len(events)-1].Time); rest > 0 {
		w.given = append(w.given, value.NewMap(value.F("wait", value.Str(rest.String()))))
	}
	test := sparse(
		value.F("name", value.Str(fmt.Sprintf("event %s, %s", subject.ID, subject.Tag))), value.F("start", value.Str(w.start.UTC().Format(time.RFC3339Nano))),
		value.F("isolated", value.Bool(true)), value.F("minions", value.Strings(slices.Compact(slices.Sorted(slices.Values(w.minions)))...)),
		value.F("given", value.NewList(w.given...)), value.F("results", results),
		value.F("expect", sparse(value.F("outcomes", outcomes)).With("runs", runs)),
	)
	written := Written{Masked: value.Marks(test)&value.Secret != 0}
	if written.Masked {
		written.Text = "# Secrets are masked, as " + value.Mask + ".\n"
	}
	written.Text += saltyaml.Dump(masked(value.NewList(test)), saltyaml.DumpOptions{FlowLeaves: true, ASCII: true, Width: 120}).Text()
	return written
}

// sparse returns a map without the fields that are empty.
func sparse(fields ...value.Field) value.Map {
	return value.NewMap(slices.DeleteFunc(fields, func(f value.Field) bool { return !value.Truth(f.Value) })...)
}

func (w *writer) reach(t time.Time) {
	if t.After(w.end) {
		w.end = t
	}
}

func duration(d time.Duration) value.Value {
	if d <= 0 {
		return nil
	}
	return value.Str(d.String())
}

func (w *writer) send(event *sim.Event) {
	age := event.Age()
	w.reach(event.Time.Add(age))
	w.given = append(w.given, sparse(
		value.F("event", value.Str(event.Tag)), value.F("at", duration(event.Time.Add(age).Sub(w.start))), value.F("age", duration(age)),
		value.F("id", value.Str(event.ID)), value.F("source", value.Str(event.Source)), value.F("data", event.Data),
	))
}

// results stubs each step with how it went.
func (w *writer) results() value.Map {
	type try struct {
		name string
		stub value.Map
		at   time.Time
	}
	var tries []try
	for _, run := range sim.Family(w.runs...) {
		w.reach(run.End)
		for _, step := range run.Steps() {
			for _, t := range step.Tries {
				w.reach(t.End)
				tries = append(tries, try{fullName(run, step), w.stub(run, step, t), t.Start})
			}
		}
	}
	if w.timed {
		slices.SortStableFunc(tries, func(a, b try) int { return a.at.Compare(b.at) })
	}
	var all value.Map
	for _, t := range tries {
		so, _ := all.Get(t.name).(value.List)
		all = all.With(t.name, so.Append(t.stub))
	}
	var results value.MapBuilder
	for name, v := range all.All() {
		switch stubs := v.(value.List).Items(); {
		case slices.ContainsFunc(stubs, func(stub value.Value) bool { return !value.Equal(stub, stubs[0]) }):
			results.Put(name, v)
		case value.Truth(stubs[0]):
			results.Put(name, stubs[0])
		}
	}
	return results.Map()
}

func (w *writer) stub(run *sim.Run, step *sim.Step, try *sim.Try) (stub value.Map) {
	w.minions = append(w.minions, try.Minions...)
	if kind := fmt.Sprint(step.Given.Get("tgt_type")); try.Minions != nil && (step.Given.Has("expr_form") || step.Given.Has("subset") || step.Given.Has("tgt_type") && kind != "list") {
		stub = stub.With("targets", value.Strings(try.Minions...)) // the log has no grains
	}
	switch {
	case try.Skipped() && step.HasGate():
		return stub.With("status", value.Str(string(sim.Skipped)))
	case try.Result == nil && !step.Nests && (!step.IsReal() || try.Minions != nil || run.Cancelled != "" && step.Fun != "natron.approval"):
		return stub.With("takes", value.Str("forever"))
	case try.Result == nil, !step.State().Ran, step.Nests:
		return stub
	case w.timed:
		stub = stub.With("takes", value.Str(try.End.Sub(try.Start).String()))
	}
	switch {
	case try.Minions != nil:
		return stub.With("minions", answers(try.Answers))
	case step.IsReal() && step.Fun != "natron.approval" && step.Fun != "salt.wait_for_event":
		return stub.Without("takes")
	}
	status := sim.Succeeded
	if try.Result.Verdict == orchestrate.Failed {
		status = sim.Failed
	}
	stub = stub.With("status", value.Str(string(status))).With("changes", try.Result.Changes)
	return stub.Merge(sparse(value.F("comment", try.Result.Comment), value.F("return", try.Result.Value), value.F("extra", try.Result.Extra)))
}

func answers(all []orchestrate.Answer) (byMinion value.Map) {
	for _, a := range all {
		answer := value.NewMap(value.F("status", value.Str(string(a.Status))))
		if a.Return != nil {
			answer = answer.With("return", a.Return)
		}
		byMinion = byMinion.With(a.Minion, answer)
	}
	return byMinion
}

func (w *writer) expectRuns(runs []*sim.Run) value.List {
	var all []value.Value
	for _, run := range runs {
		expected := value.NewMap(value.F("rule", value.Str(run.Rule)), value.F("runbook", value.Str(run.Name))).Merge(sparse(value.F("pillar", lasting(run.Pillar))))
		if run.Cancelled != "" {
			all = append(all, expected) // a test has nobody to cancel it
			continue
		}
		var steps value.Map
		for _, step := range run.Steps() {
			if !steps.Has(step.Label) {
				steps = steps.With(step.Label, expectStep(step))
			}
		}
		all = append(all, expected.Merge(sparse(value.F("status", value.Str(string(run.Status))), value.F("steps", steps), value.F("runs", w.expectRuns(run.Children)))))
	}
	return value.NewList(all...)
}

func expectStep(step *sim.Step) value.Value {
	status := value.Str(string(step.Status()))
	if !step.State().Ran {
		return status
	}
	return sparse(value.F("status", status), value.F("args", lasting(step.Given)), value.F("minions", value.Strings(step.Minions()...)))
}

// lasting leaves out the values that a test will not see as the log has them: those
// with an expression, or with the id of a run.
func lasting(m value.Map) value.Map {
	var b value.MapBuilder
	for k, v := range m.All() {
		if text := string(value.JSON(v)); !strings.Contains(text, "$[[") && sim.WithoutIDs(text) == text {
			b.Put(k, v)
		}
	}
	return b.Map()
}
