package regex_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/regex"
)

func TestEachUseHasItsOwnAllowance(t *testing.T) {
	shared, err := regex.CompileShared(`(a+)+$`, 0)
	require.NoError(t, err)
	var match []int
	search := func(text string) error {
		return shared.Use(10_000, func(re *regex.Regexp) error {
			match = re.Search(text)
			return nil
		})
	}
	require.ErrorIs(t, search(strings.Repeat("a", 40)+"!"), regex.ErrLimit)
	require.NoError(t, search("-aa"))
	assert.Equal(t, []int{1, 3, 1, 3}, match)
}
