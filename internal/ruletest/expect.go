package ruletest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/value"
)

func outcomeOf(r *sim.Reaction) string { return cmp.Or(string(r.Outcome), underWay) }

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func (t *trial) checkOutcomes() {
	got, details := map[string][]string{}, map[string]string{}
	for _, event := range t.sim.Events {
		for _, r := range event.Reactions {
			if got[r.Rule] = append(got[r.Rule], outcomeOf(r)); r.Detail != "" {
				details[r.Rule] += fmt.Sprintf("\n%d. %s: %s", len(got[r.Rule]), r.Outcome, r.Detail)
			}
			// Otherwise a broken rule would pass every test that expects no run of it.
			if r.Outcome.Faulty() && !slices.ContainsFunc(t.outcomes, func(w wantOutcomes) bool { return w.rule == r.Rule }) {
				t.failf(t.Line, "rule %s had the outcome %q, which the test does not expect: %s", r.Rule, r.Outcome, r.Detail)
			}
		}
	}
	for _, want := range t.outcomes {
		if err := t.checkRule(want.rule); err != nil {
			t.failf(want.line, "%v", err)
		} else if !slices.Equal(want.outcomes, got[want.rule]) {
			t.differs(want.line, "the outcomes of rule "+want.rule, list(want.outcomes), list(got[want.rule])+details[want.rule])
		}
	}
}

// checkRuns compares all the runs of a level. parent is how the run that started them is called.
func (t *trial) checkRuns(want wantRuns, got []*sim.Run, parent string) {
	switch {
	case want.line == 0:
	case len(want.runs) != len(got):
		found := fmt.Sprintf("%d\n%s", len(got), t.describeRuns(got))
		if parent == "" && len(got) < len(want.runs) {
			found += t.passedOver()
		}
		t.differs(want.line, parent+"the number of runs", fmt.Sprint(len(want.runs)), strings.TrimSpace(found))
	default:
		for i, run := range want.runs {
			t.checkRun(run, got[i], fmt.Sprintf("%srun %d (%s): ", parent, i+1, got[i].Name))
		}
	}
}

// passedOver returns lines on the first events that started no run.
func (t *trial) passedOver() string {
	const most = 10
	var lines []string
	for _, event := range t.sim.Events {
		if len(event.Reactions) == 0 && event.Cause.Root == "" {
			lines = append(lines, "\nno rule's tag matched "+event.Tag)
		}
		for _, r := range event.Reactions {
			if len(r.Runs) == 0 {
				lines = append(lines, strings.TrimSuffix(fmt.Sprintf("\nrule %s, for %s: %s: %s", r.Rule, event.Tag, outcomeOf(r), r.Detail), ": "))
			}
		}
	}
	return strings.Join(lines[:min(len(lines), most)], "")
}

func (t *trial) checkRun(want wantRun, got *sim.Run, name string) {
	compare := func(key, expected, got, more string) {
		if expected != "" && expected != got {
			t.differs(cmp.Or(want.lines[key], want.line), name+key, expected, got+more)
		}
	}
	compare("rule", want.rule, got.Rule, "")
	compare("runbook", want.name, got.Name, "")
	compare("status", string(want.status), string(got.Status), explain(got))
	if want.at != nil {
		compare("at", want.at.String(), got.Start.Sub(t.start).String(), "")
	}
	if want.status == "" && len(got.Errors) > 0 && got.Cancelled == "" {
		t.failf(want.line, "%sit failed before its first step: %s", name, strings.Join(got.Errors, "\n"))
		return
	}
	t.checkSubset(want.lines["pillar"], name+"pillar", want.pillar, got.Pillar)
	t.checkSteps(want.steps, got.Steps(), name)
	t.checkRuns(want.children, got.Children, name)
}

func (t *trial) checkSteps(wants []wantStep, steps []*sim.Step, name string) {
	var labels, order []string
	for _, step := range steps {
		labels = append(labels, step.Label)
	}
	last := -1
	for _, want := range wants {
		i := slices.Index(labels, want.id)
		switch {
		case i < 0 && want.status == absent:
			continue
		case i < 0:
			t.failf(want.line, "%sthere is no step %q%s", name, want.id, hint(want.id, labels))
			continue
		}
		if !t.checkStep(want, steps[i], name+"step "+want.id) || !steps[i].State().Ran {
			continue
		}
		if order = append(order, want.id); i < last {
			t.differs(want.line, name+"the order of steps", list(order), list(labels))
		}
		last = i
	}
}

// checkStep reports whether the step has the expected status.
func (t *trial) checkStep(want wantStep, step *sim.Step, name string) bool {
	if want.status != string(step.Status()) && (want.status != ran || !step.State().Ran) {
		t.differs(want.line, name, want.status, describeStep(step))
		return false
	}
	t.checkSubset(want.line, name+": args", want.args, step.Given)
	if want.minions != nil && !slices.Equal(slices.Sorted(slices.Values(*want.minions)), step.Minions()) {
		t.differs(want.line, name+": minions", list(*want.minions), list(step.Minions()))
	}
	return true
}

// checkSubset lets a map have keys that are not expected, at any depth.
func (t *trial) checkSubset(line int, path string, want, got value.Map) {
	for k, expected := range want.All() {
		actual, present := got.Lookup(k)
		inner, wantsMap := expected.(value.Map)
		switch actualMap, isMap := actual.(value.Map); {
		case !present && expected != nil:
			t.differs(line, fmt.Sprint(path, ".", k), string(value.JSON(expected)), "no such key in "+string(value.JSON(got)))
		case wantsMap && isMap && inner.Len() > 0:
			t.checkSubset(line, fmt.Sprint(path, ".", k), inner, actualMap)
		case !value.Equal(expected, actual) && !value.Equal(expected, masked(actual)):
			t.differs(line, fmt.Sprint(path, ".", k), string(value.JSON(expected)), string(value.JSON(actual)))
		}
	}
}

func masked(v value.Value) value.Value {
	return value.MapStrings(v, func(s value.String) value.String { return value.Str(s.String()) })
}

func (t *trial) describeRuns(runs []*sim.Run) string {
	var lines []string
	for i, run := range runs {
		lines = append(lines, fmt.Sprintf("%d. %s of rule %s at %s: %s%s", i+1, run.Name, run.Rule, run.Start.Sub(t.start), run.Status, hang(explain(run), "   ")))
	}
	return cmp.Or(strings.Join(lines, "\n"), "(none)")
}

// explain returns lines on why a run has failed, or has not ended.
func explain(run *sim.Run) string {
	var b strings.Builder
	for _, cause := range run.Errors {
		b.WriteString("\n" + cause)
	}
	for _, step := range run.Steps() {
		if status := step.Status(); status == sim.Failed || status == sim.Waiting || status == sim.Running {
			fmt.Fprintf(&b, "\nstep %s %s", step.Label, describeStep(step))
		}
	}
	for _, child := range run.Children {
		if why := explain(child); why != "" {
			fmt.Fprintf(&b, "\nin %s:%s", child.Name, hang(why, "  "))
		}
	}
	return b.String()
}

func describeStep(step *sim.Step) string {
	state := step.State()
	why := state.Result.Comment.String()
	if state.Await != nil {
		why = saltfmt.Awaits(state)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", step.Status(), why), ": ")
}
