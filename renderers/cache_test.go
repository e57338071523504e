package renderers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCacheKeepsWhatIsUsedWithinItsLimit(t *testing.T) {
	const inUse, huge = -1, -2
	c := newCache[int, string](1000)
	c.Put(inUse, "kept", 100)
	for n := range 1000 {
		c.Put(n, "used once", 100)
		got, _ := c.Get(inUse)
		require.Equal(t, "kept", got)
		require.LessOrEqual(t, len(c.young)+len(c.old), 10)
	}
	c.Put(huge, "too large", 501)
	_, ok := c.Get(huge)
	assert.False(t, ok)
}
