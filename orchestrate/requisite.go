package orchestrate

import (
	"iter"
	"slices"
	"strings"

	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/value"
)

// skippedKey is in the Extra of a step that onchanges or onfail passed over.
const skippedKey = "__state_ran__"

// judge returns the result of a step that its requisites keep from running, if they do.
func (r *Run) judge(step *Step) (result Result, skip bool) {
	var failed []string
	var wantsChange, changed, wantsFailure, targetsSettled bool
	for _, requisite := range step.Requisites {
		c := r.census(requisite.Steps)
		if c.blocks(requisite.Kind) {
			failed = append(failed, r.labels(c.failed)...)
		}
		switch requisite.Kind {
		case highstate.OnChanges, highstate.OnChangesAny:
			wantsChange, changed = true, changed || c.changed > 0
		case highstate.OnFail, highstate.OnFailAny:
			wantsFailure = wantsFailure || len(c.failed) == 0
		case highstate.OnFailAll:
			wantsFailure = wantsFailure || len(c.failed) < len(requisite.Steps)
		case highstate.Prereq:
			targetsSettled = c.wouldChange == 0
		}
	}
	switch {
	case len(failed) > 0:
		slices.Sort(failed)
		return Failf("One or more requisite failed: %s", strings.Join(slices.Compact(failed), ", ")), true
	case targetsSettled:
		return Result{Comment: value.Str("Not run: no prereq is about to change")}, true
	case wantsFailure:
		return skipped("Not run: its onfail requisites did not fail"), true
	case wantsChange && !changed:
		return skipped("Not run: none of its onchanges requisites changed"), true
	}
	return Result{}, false
}

func skipped(why string) Result {
	return Result{Comment: value.Str(why), Extra: value.NewMap(value.F(skippedKey, value.Bool(false)))}
}

// census sums up how the steps of one requisite ended.
type census struct {
	failed      []int
	met         int // neither failed nor skipped
	changed     int // met, with changes
	wouldChange int
}

func (r *Run) census(steps []int) (c census) {
	for _, i := range steps {
		result := &r.steps[i].Result
		if result.Verdict == Failed {
			c.failed = append(c.failed, i)
			continue
		}
		if !result.Extra.Has(skippedKey) {
			c.met++
		}
		if result.Changes.Len() > 0 {
			c.changed++
		}
		if result.Verdict == WouldChange {
			c.wouldChange++
		}
	}
	return c
}

// blocks reports whether the failures among the steps pass to one that has them as this kind of requisite.
func (c census) blocks(kind string) bool {
	switch kind {
	case highstate.OnFail, highstate.OnFailAny, highstate.OnFailAll, highstate.Listen, highstate.After:
		return false
	case highstate.RequireAny, highstate.WatchAny:
		return c.met == 0
	case highstate.OnChangesAny:
		return c.changed == 0
	}
	return true
}

func (r *Run) labels(steps []int) []string {
	labels := make([]string, len(steps))
	for n, i := range steps {
		step := &r.plan.Steps[i]
		labels[n] = strings.TrimPrefix(step.SLS+"."+step.ID, ".")
	}
	return labels
}

// changesBehind lists, as "family: id", the steps that the step watches or listens to and that have changed.
func (r *Run) changesBehind(step *Step) []string {
	var changed []string
	for i := range step.behind(highstate.Watch, highstate.WatchAny, highstate.Listen) {
		result := &r.steps[i].Result
		// Salt's listeners, unlike its watchers, also hear of what a failed step changed.
		if result.Changes.Len() > 0 && (result.Verdict != Failed || step.Mode == ModeListener) {
			changed = append(changed, r.plan.Steps[i].family()+": "+r.plan.Steps[i].ID)
		}
	}
	return changed
}

// failuresBehind yields the step's onfail requisites that failed.
func (r *Run) failuresBehind(step *Step) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range step.behind(highstate.OnFail, highstate.OnFailAny, highstate.OnFailAll) {
			if r.steps[i].Result.Verdict == Failed && !yield(i) {
				return
			}
		}
	}
}

// behind yields the step's requisites of the given kinds.
func (s *Step) behind(kinds ...string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, requisite := range s.Requisites {
			if !slices.Contains(kinds, requisite.Kind) {
				continue
			}
			for _, i := range requisite.Steps {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// family is the "cmd" of "cmd.run".
func (s *Step) family() string {
	family, _, _ := strings.Cut(s.Fun, ".")
	return family
}
