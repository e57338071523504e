package renderers

import "sync"

// cache holds the most recently used entries that fit in a number of bytes.
//
// Entries live in two generations. When the young one is full it becomes the
// old one, and whatever was not used since the last turn is dropped.
type cache[K comparable, V any] struct {
	limit int // of each generation

	mu         sync.Mutex
	young, old map[K]sized[V]
	size       int // of the young generation
}

type sized[V any] struct {
	value V
	size  int
}

func newCache[K comparable, V any](bytes int) *cache[K, V] {
	return &cache[K, V]{limit: bytes / 2, young: map[K]sized[V]{}}
}

func (c *cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.young[key]
	if !ok {
		if e, ok = c.old[key]; ok {
			c.add(key, e)
		}
	}
	return e.value, ok
}

// Put stores v, unless it is too large to be worth the room.
func (c *cache[K, V]) Put(key K, v V, size int) {
	if size > c.limit {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(key, sized[V]{v, size})
}

func (c *cache[K, V]) add(key K, e sized[V]) {
	c.size += e.size - c.young[key].size
	if c.size > c.limit {
		c.young, c.old, c.size = map[K]sized[V]{}, c.young, e.size
	}
	delete(c.old, key)
	c.young[key] = e
}
