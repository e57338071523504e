package stage

import (
	"context"
	"fmt"
	"sync"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/value"
)

// maxEmitted bounds the events that one template or step may send.
const maxEmitted = 10_000

// Outbox holds the events that a template or a step sends. They are committed
// with its result, so a repeat after a crash does not send them twice.
type Outbox struct {
	mu     sync.Mutex
	events []core.Emission
}

// Emit is an [orchestrate.Call]'s Emit.
func (o *Outbox) Emit(_ context.Context, tag string, data value.Map) error {
	if err := eventtag.Check(tag); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.events) == maxEmitted {
		return fmt.Errorf("one step or template may send at most %d events", maxEmitted)
	}
	o.events = append(o.events, core.Emission{Tag: tag, Data: data})
	return nil
}

// Events returns the events in the order in which they were sent.
func (o *Outbox) Events() []core.Emission {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.events
}
