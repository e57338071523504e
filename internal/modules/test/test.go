// Package test has Salt's test family: states, modules and runners that do
// nothing but succeed, fail, wait or repeat their arguments.
package test

import (
	"slices"

	"github.com/natron/natron/orchestrate"
)

// Functions returns the family. test.version answers with the given version.
func Functions(version string) []orchestrate.Function {
	return slices.Concat(states(), modules(version), versionModules(version), runners())
}

// about describes a function of this family, none of which changes anything.
func about(kind orchestrate.Kind, name, help string, aliases ...string) orchestrate.About {
	return orchestrate.About{Kind: kind, Name: name, Aliases: aliases, Help: help, ReadOnly: true, Idempotent: true}
}
