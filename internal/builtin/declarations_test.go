package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/orchestrate"
)

// Define leaves natron's own arguments unread until they are needed. The test of
// docs/functions.md reads those that only a master or a minion has.
func TestEveryDeclarationIsValid(t *testing.T) {
	functions := builtin.Functions(builtin.Deps{})
	require.NotEmpty(t, functions)
	for _, f := range functions {
		assert.NotPanics(t, func() { f.Params() }, "%s %s", f.Kind, f.Name)
	}
}

func BenchmarkRegistry(b *testing.B) {
	for b.Loop() {
		orchestrate.NewRegistry(builtin.Functions(builtin.Deps{})...)
	}
}
