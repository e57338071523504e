// Package runners has the master's own functions: those that start runs and jobs,
// and those that ask about them.
//
// A function that waits is called twice, first to say what for and then with the
// answer. Neither call has an effect of its own, so both are safe to repeat.
package runners

import (
	"slices"

	"github.com/natron/natron/orchestrate"
)

// Functions returns the functions that need no minions.
func Functions(engine Engine) []orchestrate.Function {
	return []orchestrate.Function{
		orchestrate.Define(orchestrate.About{
			Kind: orchestrate.Runner, Name: "state.orchestrate", Aliases: []string{"state.orch", "state.sls"}, Idempotent: true,
			Help: "Run runbooks on the master, as one run with a pillar of its own.",
		}, runOrchestrate),
		nested(orchestrate.Runner, "Call a runner function in a run of its own. With state.orchestrate, that nests a runbook."),
		nested(orchestrate.Wheel, "Call a wheel function in a run of its own."),
		parallelRunners(), waitForEvent(), sleep(), approval(),
		fromTemplate(orchestrate.Runner, engine),
		fromTemplate(orchestrate.Wheel, engine),
		callModule(),
	}
}

// FleetFunctions returns the functions that reach minions. checkReturner reports a name that is no returner.
func FleetFunctions(roster Roster, presence Presence, jobs Jobs, checkReturner func(name string) error) []orchestrate.Function {
	f := fleet{roster, presence, checkReturner}
	return slices.Concat(
		[]orchestrate.Function{execute(f), saltFunction(f), saltState(f), rollout(f)},
		manageRunners{roster, presence}.functions(),
		jobRunners{jobs}.functions(),
	)
}

// Delegates reports whether a task changes nothing, as it only asks for work or judges the outcome.
// It goes by names, so it does not hold for a program that may replace these functions.
func Delegates(t orchestrate.Task) bool {
	if t.Mode != orchestrate.ModeNormal || t.Step.Hooks.Len() > 0 {
		return false
	}
	switch t.Step.Fun {
	case "salt.function", "salt.state", "salt.runner", "salt.wheel":
		return t.Step.Kind == orchestrate.State
	case "salt.execute":
		return t.Step.Kind == orchestrate.Runner
	}
	return false
}
