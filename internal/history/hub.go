package history

import (
	"context"
	"slices"
	"sync"

	"github.com/natron/natron/internal/journal"
)

// anyCommit is the topic that every commit concerns. The other topics are ids.
const anyCommit = ""

// hub wakes those who wait for a topic, so that nobody polls.
type hub struct {
	mu      sync.Mutex
	waiting map[string][]chan struct{}
	closed  bool
}

// listen returns a channel that is closed at the topic's next change.
func (b *hub) listen(topic string) (chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, journal.ErrStopped
	}
	if b.waiting == nil {
		b.waiting = map[string][]chan struct{}{}
	}
	changed := make(chan struct{})
	b.waiting[topic] = append(b.waiting[topic], changed)
	return changed, nil
}

func (b *hub) forget(topic string, changed chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if rest := slices.DeleteFunc(b.waiting[topic], func(c chan struct{}) bool { return c == changed }); len(rest) > 0 {
		b.waiting[topic] = rest
	} else {
		delete(b.waiting, topic)
	}
}

func (b *hub) notify(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, changed := range b.waiting[topic] {
		close(changed)
	}
	delete(b.waiting, topic)
}

func (b *hub) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, listeners := range b.waiting {
		for _, changed := range listeners {
			close(changed)
		}
	}
	b.waiting, b.closed = nil, true
}

// await asks done now and after each change of the topic, until it is true or fails.
func (h *History) await(ctx context.Context, topic string, done func() (bool, error)) error {
	for {
		changed, err := h.hub.listen(topic)
		if err != nil {
			return err
		}
		if ok, err := done(); ok || err != nil {
			h.hub.forget(topic, changed)
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			h.hub.forget(topic, changed)
			return ctx.Err()
		}
	}
}
