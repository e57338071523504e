package proc

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestContained(t *testing.T) {
	run := func(script string) Result {
		result, err := New("").Run(t.Context(), Command{Args: []string{"sh", "-c", script}, Contained: true})
		require.NoError(t, err)
		return result
	}
	assert.True(t, run("yes").Flooded)
	assert.True(t, run("yes >&2").Flooded)

	result := run("sleep 600 & echo $!; exit 3")
	assert.Equal(t, 3, result.Code)
	assert.False(t, result.Flooded)
	child, err := strconv.Atoi(strings.TrimSpace(result.Stdout))
	require.NoError(t, err)
	assert.True(t, syscall.Kill(child, 0) != nil || onlyZombies(result.PID), "the child is still running")
}
