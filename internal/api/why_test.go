package api

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestAJobNamesTheStatesThatFailed(t *testing.T) {
	states := calltest.Marked(valuetest.Map(t, `
a: {__id__: install, result: True, comment: done}
b: {__id__: health_check, result: False, comment: "‹hunter2› was refused\nat length"}
c: {__id__: announce, result: False, comment: "One or more requisite failed: app.health_check"}
`))
	answers := []orchestrate.Answer{
		{Minion: "web1", Status: orchestrate.MinionOK, Return: states},
		{Minion: "web2", Status: orchestrate.MinionFailed, Return: states},
		{Minion: "web3", Status: orchestrate.MinionFailed, Return: value.Str("no state run")},
		{Minion: "web4", Status: orchestrate.MinionLost},
	}
	assert.Equal(t, []string{"state health_check failed on web2: ******** was refused"}, failedStates(answers))

	many := failedStates(slices.Repeat(answers, 100))
	require.Len(t, many, maxFailedStates+1)
	assert.Contains(t, many[maxFailedStates], "and more")
}
