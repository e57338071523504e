package lru_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/lru"
)

func TestWhatWasUsedLongestAgoGoesFirst(t *testing.T) {
	c := lru.New[string, int](2 * (lru.EntryBytes + 10))
	get := func(key string) int { n, _ := c.Get(key); return n }
	c.Put("a", 1, 10)
	c.Put("b", 2, 10)
	c.Put("b", 3, 10)
	assert.Equal(t, 1, get("a"), "a replaced value costs nothing")
	c.Put("c", 4, 0)
	assert.Equal(t, []int{1, 0, 4}, []int{get("a"), get("b"), get("c")})

	c.Put("huge", 5, 1<<20)
	assert.Equal(t, 5, get("huge"))
	assert.Equal(t, 1, c.Len())
}
