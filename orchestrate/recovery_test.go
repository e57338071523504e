package orchestrate_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/orchestrate"
)

// rebuild makes a run from what a journal would hold of it.
func rebuild(t require.TestingT, c orchestrate.Context, plan *orchestrate.Plan, effects []orchestrate.Effect) *orchestrate.Run {
	type journal struct {
		Plan    *orchestrate.Plan    `pack:"plan"`
		Effects []orchestrate.Effect `pack:"effects"`
	}
	var codec pack.Codec
	var read journal
	require.NoError(t, codec.Unmarshal(codec.Marshal(&journal{plan, effects}), &read))
	run := orchestrate.NewRun(c, read.Plan)
	for _, e := range read.Effects {
		run.Apply(e)
	}
	return run
}

// drawSLS returns steps s0, s1... in any order, tied so that they make no circle.
func drawSLS(t *rapid.T) string {
	kinds := []string{"require", "require_any", "watch", "onchanges", "onfail", "onfail_all", "listen", "prereq_in"}
	flags := []string{"parallel: True", "parallel: True", "failhard: True", "retry: {attempts: 2}", "order: last", "onfail_stop: False"}
	lines := make([]string, rapid.IntRange(1, 7).Draw(t, "steps"))
	for i := range lines {
		args := rapid.SliceOfN(rapid.SampledFrom(flags), 0, 2).Draw(t, "flags")
		for range rapid.IntRange(0, min(i, 2)).Draw(t, "requisites") {
			args = append(args, fmt.Sprintf("%s: [s%d]", rapid.SampledFrom(kinds).Draw(t, "kind"), rapid.IntRange(0, i-1).Draw(t, "on")))
		}
		lines[i] = fmt.Sprintf("s%d: {do.it: [%s]}\n", i, strings.Join(args, ", "))
	}
	return strings.Join(rapid.Permutation(lines).Draw(t, "lines"), "")
}

// world answers a run's effects in any order. Each step always ends the same way.
type world struct {
	t        *rapid.T
	outcomes []string
	cancelAt int // the number of effects after which to cancel
}

// drive takes a new or recovered run to its end, as a master would.
func (w world) drive(run *orchestrate.Run, done int) []orchestrate.Effect {
	effects := run.Advance(epoch(), orchestrate.Input{})
	for !run.Status().Ended() {
		var open []orchestrate.Input
		for i, step := range run.Steps() {
			switch step.Phase {
			case orchestrate.PhaseReady:
				open = append(open, orchestrate.Input{Kind: orchestrate.Begin, Step: i})
			case orchestrate.PhaseWaiting:
				open = append(open, orchestrate.Input{Kind: orchestrate.Woken, Step: i, Wake: &orchestrate.Wake{}})
			case orchestrate.PhaseStarted:
				result := outcome(w.outcomes[i])
				if run.Task(i).Wake != nil {
					result = changed()
				}
				open = append(open, orchestrate.Input{Kind: orchestrate.Returned, Step: i, Result: result})
			}
		}
		require.NotEmpty(w.t, open, "the run has not ended, and waits for nothing")
		in := rapid.SampledFrom(open).Draw(w.t, "input")
		if done+len(effects) >= w.cancelAt {
			in = orchestrate.Input{Kind: orchestrate.Cancel}
		}
		effects = append(effects, run.Advance(epoch(), in)...)
	}
	return effects
}

func TestCrashAfterEveryEffect(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "20300102"))
	rapid.Check(t, func(t *rapid.T) {
		call := newCall(nil)
		plan := compile(t, call, drawSLS(t))
		n := len(plan.Steps)
		w := world{t: t, cancelAt: rapid.SampledFrom([]int{1000, 1000, 1000, 4, 9}).Draw(t, "cancel")}
		w.outcomes = rapid.SliceOfN(rapid.SampledFrom([]string{"ok", "changed", "changed", "failed", "would", "await"}), n, n).Draw(t, "outcomes")
		whole := orchestrate.NewRun(call.Context, plan)
		journal := w.drive(whole, 0)
		// With a cancel or a failhard, what gets to start depends on the order of returns.
		settled := w.cancelAt == 1000 && !slices.ContainsFunc(plan.Steps, func(s orchestrate.Step) bool { return s.Failhard })

		for kept := range len(journal) + 1 {
			run := rebuild(t, call.Context, plan, journal[:kept])
			all := slices.Concat(journal[:kept], w.drive(run, kept))
			checkJournal(t, plan, all)
			if slices.ContainsFunc(journal[:kept], func(e orchestrate.Effect) bool { return e.Status == orchestrate.StatusCancelled }) {
				assert.Equal(t, orchestrate.StatusCancelled, run.Status())
			}
			if settled {
				assert.Equal(t, summary(whole), summary(run))
			}
		}
	})
}

// checkJournal checks that no step is heard of once it has finished, that none starts
// before its requisites have, and that the run ends once.
func checkJournal(t *rapid.T, plan *orchestrate.Plan, journal []orchestrate.Effect) {
	finished := make([]bool, len(plan.Steps))
	for n, e := range journal {
		require.Equal(t, n == len(journal)-1, e.Kind == orchestrate.Ended)
		if e.Status != "" {
			continue
		}
		require.False(t, finished[e.Step], "effect %d is about a finished step", n)
		finished[e.Step] = e.Kind == orchestrate.Finished || e.Kind == orchestrate.Noted
		for _, requisite := range plan.Steps[e.Step].Requisites {
			for _, i := range requisite.Steps {
				require.True(t, finished[i] || requisite.Kind == "listen", "effect %d comes before a requisite has finished", n)
			}
		}
	}
}

func summary(run *orchestrate.Run) []string {
	lines := []string{string(run.Status())}
	for _, step := range run.Steps() {
		lines = append(lines, fmt.Sprint(step.Phase, step.Ran, step.Hidden, describeResult(step.Result)))
	}
	return lines
}
