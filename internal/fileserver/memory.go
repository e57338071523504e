package fileserver

import (
	"container/list"
	"sync"
)

const (
	memoryBytes = 8 << 20
	entryBytes  = 512 // charged for each entry, so that empty files count too
)

// content is a file's text and its hash. The zero content is no file's.
type content struct{ sha256, text string }

// memory keeps the texts that were loaded last, and always the very last.
type memory struct {
	limit int

	mu     sync.Mutex
	byRef  map[ref]*list.Element
	recent list.List // of remembered, the latest first
	used   int
}

type remembered struct {
	ref
	content
}

func newMemory(limit int) *memory { return &memory{limit: limit, byRef: map[ref]*list.Element{}} }

func (m *memory) get(r ref) (content, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	element, ok := m.byRef[r]
	if !ok {
		return content{}, false
	}
	return element.Value.(remembered).content, true
}

func (m *memory) put(r ref, c content) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, ok := m.byRef[r]; ok {
		m.forget(old)
	}
	m.byRef[r] = m.recent.PushFront(remembered{r, c})
	m.used += len(c.text) + entryBytes
	for m.used > m.limit && m.recent.Len() > 1 {
		m.forget(m.recent.Back())
	}
}

func (m *memory) forget(element *list.Element) {
	old := m.recent.Remove(element).(remembered)
	delete(m.byRef, old.ref)
	m.used -= len(old.text) + entryBytes
}
