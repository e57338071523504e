package ruletest

import (
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

func words[T ~string](typed ...T) []string {
	plain := make([]string, len(typed))
	for i, word := range typed {
		plain[i] = string(word)
	}
	return plain
}

func (c *Case) readOutcomes(outcomes node) {
	choices := words(
		reactor.Ran, reactor.ConditionFalse, reactor.TooOld, reactor.Paused, reactor.BelowThreshold, reactor.Debounced,
		reactor.Throttled, reactor.Skipped, reactor.Failed, reactor.LoopStopped, underWay,
	)
	outcomes.entries(func(rule string, n node) {
		want := wantOutcomes{line: n.line(), rule: rule}
		for _, item := range n.items() {
			want.outcomes = append(want.outcomes, item.word(choices...))
		}
		c.outcomes = append(c.outcomes, want)
	})
}

func (c *Case) readRuns(list node) wantRuns {
	want := wantRuns{line: list.line()}
	for _, n := range list.items() {
		run := wantRun{line: n.line(), lines: map[string]int{}}
		n.read(keys{
			"rule": &run.rule, "runbook": &run.name, "function": &run.name, "pillar": &run.pillar, "steps": run.readSteps,
			"at":   func(n node) { run.at = new(n.since(c.start)) },
			"runs": func(n node) { run.children = c.readRuns(n) },
			"status": func(n node) {
				run.status = orchestrate.Status(n.word(words(
					orchestrate.StatusQueued, orchestrate.StatusRunning, orchestrate.StatusWaiting,
					orchestrate.StatusSucceeded, orchestrate.StatusFailed, orchestrate.StatusCancelled,
				)...))
			},
		})
		if n.isMap() {
			n.entries(func(key string, n node) { run.lines[key] = n.line() })
		}
		want.runs = append(want.runs, run)
	}
	return want
}

func (r *wantRun) readSteps(steps node) {
	steps.entries(func(id string, n node) {
		step := wantStep{line: n.line(), id: id, status: ran}
		readStatus := func(n node) {
			step.status = n.word(words(ran, sim.Succeeded, sim.Failed, sim.Skipped, sim.Waiting, sim.Running, sim.Pending, absent)...)
		}
		if n.isMap() {
			n.read(keys{"status": readStatus, "args": &step.args, "minions": &step.minions})
		} else {
			readStatus(n)
		}
		r.steps = append(r.steps, step)
	})
}
