// Package lru is a cache with a limit in bytes, where common ones limit the number of entries.
package lru

import (
	"container/list"
	"sync"
)

// EntryBytes is charged for each entry, so that empty ones count too.
const EntryBytes = 512

// Cache keeps the values that were used last, and always the very last. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limit int

	mu     sync.Mutex
	byKey  map[K]*list.Element
	recent list.List // of *entry, the latest first
	used   int
}

type entry[K, V any] struct {
	key   K
	value V
	cost  int
}

// New returns a cache for so many bytes.
func New[K comparable, V any](limit int) *Cache[K, V] {
	return &Cache[K, V]{limit: limit, byKey: map[K]*list.Element{}}
}

// Get returns the value under a key, and whether there is one.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.byKey[key]
	if !ok {
		return value, false
	}
	c.recent.MoveToFront(element)
	return element.Value.(*entry[K, V]).value, true
}

// Put stores a value of some size.
func (c *Cache[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.byKey[key]; ok {
		c.remove(old)
	}
	e := &entry[K, V]{key, value, bytes + EntryBytes}
	c.byKey[key] = c.recent.PushFront(e)
	for c.used += e.cost; c.used > c.limit && c.recent.Len() > 1; {
		c.remove(c.recent.Back())
	}
}

// Len returns the number of entries.
func (c *Cache[K, V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.byKey)
}

func (c *Cache[K, V]) remove(element *list.Element) {
	e := c.recent.Remove(element).(*entry[K, V])
	delete(c.byKey, e.key)
	c.used -= e.cost
}
