package ruletest

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// trial is one running of a case.
type trial struct {
	Case
	site     sim.Site
	sim      *sim.Sim
	asked    []int         // how often each of the results has been given
	served   [][]*sim.Step // and to which steps
	failures []Failure
}

// Run returns what did not go as the case expects. The error is for a case that could not be run.
func (c Case) Run(ctx context.Context, site sim.Site) (_ []Failure, err error) {
	t := &trial{Case: c, site: site, asked: make([]int, len(c.results)), served: make([][]*sim.Step, len(c.results))}
	t.sim, err = sim.New(ctx, site, sim.World{
		Start: c.start, Minions: c.minions, Grains: c.grains, Calls: c.calls, Isolated: c.isolated, Stub: t.stub,
		Pillar: func(_ *sim.Run, files value.Map) value.Map { return files.Merge(c.pillar) },
	})
	if err != nil {
		return nil, err
	}
	defer t.sim.Close()
	for _, m := range c.moves {
		at := c.start.Add(m.at)
		if err := t.sim.Advance(ctx, at); err != nil {
			return nil, err
		}
		if err := t.make(m); err != nil {
			t.failf(m.line, "%s: %v", m.verb, err)
			return t.failures, nil
		}
		if err := t.sim.Advance(ctx, at); err != nil {
			return nil, err
		}
	}
	t.checkOutcomes()
	t.checkRuns(c.runs, t.sim.Runs, "")
	t.checkStubs()
	return t.failures, nil
}

func (t *trial) failf(line int, format string, args ...any) {
	t.failures = append(t.failures, Failure{File: t.File, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (t *trial) differs(line int, what, expected, got string) {
	t.failures = append(t.failures, Failure{t.File, line, what, expected, got})
}

func (t *trial) make(m move) (err error) {
	switch m.verb {
	case "event", "webhook":
		for _, event := range m.events {
			if t.sim.Event(event.ID) != nil {
				return fmt.Errorf("another event has the id %s", event.ID)
			}
			event.Time = t.sim.Now().Add(-m.age)
			t.sim.Send(event)
		}
	case "trigger":
		event, err := t.site.Rules.Trigger(m.object, m.params, m.by)
		if err != nil {
			return err
		}
		t.sim.Send(event)
	case "pause", "resume":
		err = t.checkRule(m.object)
		t.sim.Tell(t.sim.Now(), core.Pausing{Rule: m.object, By: m.by, Pause: m.verb == "pause"})
	case "approve", "reject":
		err = t.decide(m)
	}
	return err
}

func (t *trial) checkRule(name string) error {
	var labels []string
	for _, rule := range t.site.Rules.All() {
		labels = append(labels, rule.Label())
	}
	if !slices.Contains(labels, name) {
		return fmt.Errorf("there is no rule called %q%s", name, suggest.Hint(name, labels))
	}
	return nil
}

// decide answers the oldest run's step of that name that waits for approval.
func (t *trial) decide(m move) error {
	for _, run := range sim.Family(t.sim.Runs...) {
		for _, step := range run.Steps() {
			if await := step.State().Await; await != nil && await.Approval != nil && isCalled(m.object, run, step) {
				decision := orchestrate.Decision{Approved: m.verb == "approve", By: m.by, Reason: m.reason}
				t.sim.Tell(t.sim.Now(), core.Decided{Run: run.ID, Step: step.Index, Decision: decision})
				return nil
			}
		}
	}
	return fmt.Errorf("no step %q waits for approval; the runs are:\n  %s", m.object, hang(t.describeRuns(t.sim.Runs)+t.passedOver(), "  "))
}

func fullName(run *sim.Run, step *sim.Step) string { return run.Name + "/" + step.Label }

func isCalled(name string, run *sim.Run, step *sim.Step) bool {
	return name == step.Label || name == fullName(run, step)
}

func (t *trial) stub(run *sim.Run, step *sim.Step) sim.Stub {
	i := slices.IndexFunc(t.results, func(s stubbed) bool { return s.name == fullName(run, step) })
	if i < 0 {
		i = slices.IndexFunc(t.results, func(s stubbed) bool { return s.name == step.Label })
	}
	if i < 0 {
		return sim.Stub{}
	}
	tries := t.results[i].tries
	stub := tries[min(t.asked[i], len(tries)-1)]
	if step.Mode != orchestrate.ModeProbe {
		t.asked[i], t.served[i] = t.asked[i]+1, append(t.served[i], step)
	}
	return stub
}

// checkStubs refuses the stubs that had no effect, as the test then proves less than it seems to.
func (t *trial) checkStubs() {
	var labels []string
	for _, run := range sim.Family(t.sim.Runs...) {
		for _, step := range run.Steps() {
			labels = append(labels, step.Label)
		}
	}
	for i, s := range t.results {
		switch {
		case t.asked[i] == 0 && !slices.Contains(labels, s.name):
			t.failf(s.line, "results has the step %q, which never ran%s", s.name, suggest.Hint(s.name, labels))
		case t.asked[i] == 0, !slices.ContainsFunc(t.served[i], tookStub):
			t.failf(s.line, "results has the step %q, which never ran", s.name)
		case t.asked[i] < len(s.tries):
			t.failf(s.line, "the step %q has %d results, and only %d were used", s.name, len(s.tries), t.asked[i])
		default:
			t.checkStub(s, t.served[i])
		}
	}
	for _, fun := range sortedKeys(t.ownCalls) {
		if !t.sim.Has(fun) {
			t.failf(t.ownCalls[fun], "natron has no function %q%s", fun, suggest.Hint(fun, t.sim.Functions()))
		} else if !t.sim.Called[fun] {
			t.failf(t.ownCalls[fun], "calls has %s, which no template called", fun)
		}
	}
}

func tookStub(step *sim.Step) bool {
	return step.Called || slices.ContainsFunc(step.Tries, (*sim.Try).Skipped)
}

func (t *trial) checkStub(s stubbed, steps []*sim.Step) {
	var reached []string
	for _, step := range steps {
		for _, try := range step.Tries {
			if !step.Nests {
				reached = append(reached, try.Minions...)
			}
		}
	}
	for _, try := range s.tries {
		if try.Skipped && !slices.ContainsFunc(steps, (*sim.Step).HasGate) {
			t.failf(s.line, "the step %q has no unless, onlyif or creates that could skip it", s.name)
		}
		for _, answer := range try.Answers {
			if !slices.ContainsFunc(reached, func(id string) bool { return glob.Match(answer.Minion, id) }) {
				t.failf(s.line, "the step %q never ran on the minion %q%s", s.name, answer.Minion, suggest.Hint(answer.Minion, reached))
			}
		}
	}
}
