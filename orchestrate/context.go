package orchestrate

import "github.com/natron/natron/value"

// Context is what one run knows. It is frozen, and reaches every template and
// function as an argument, so concurrent runs have nothing to swap.
type Context struct {
	// Run is the run's id, in the 20-digit form of Salt's job ids.
	Run string `pack:"run"`
	// Event has the id, tag and data of the event that led to the run, if one did.
	Event  value.Map `pack:"event"`
	Pillar value.Map `pack:"pillar"`
	Opts   value.Map `pack:"opts"`
	Grains value.Map `pack:"grains"`
	// Env is the saltenv that files are read from.
	Env string `pack:"env"`
	// Test asks states to say what they would change, and to change nothing.
	Test bool `pack:"test"`
}
