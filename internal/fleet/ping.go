package fleet

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/natron/natron/internal/wire"
)

// rollCall is a ping under way. It is guarded by the fleet's mu.
type rollCall struct {
	awaited, present map[string]bool
	complete         chan struct{}
}

// note counts a minion's first answer, so that none can crowd out another's.
func (c *rollCall) note(ack wire.Ack) {
	if !c.awaited[ack.Minion] {
		return
	}
	c.present[ack.Minion] = !ack.Absent
	if delete(c.awaited, ack.Minion); len(c.awaited) == 0 {
		close(c.complete)
	}
}

// Ping returns those of the minions that answer within the time, in their order.
// It starts no job, and does not wait for a minion that is not connected.
func (f *Fleet) Ping(ctx context.Context, ids []string, within time.Duration) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	label, call := rand.Text(), &rollCall{map[string]bool{}, map[string]bool{}, make(chan struct{})}
	for _, id := range ids {
		call.awaited[id] = true
	}
	f.mu.Lock()
	f.rollCalls[label] = call
	f.mu.Unlock()

	err := f.ask(ctx, ids, label, call.complete, within)

	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.rollCalls, label)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !call.present[id] }), err
}

func (f *Fleet) ask(ctx context.Context, ids []string, label string, complete <-chan struct{}, within time.Duration) error {
	order := f.Server.Encode(wire.Order{Ping: true})
	for _, id := range ids {
		if err := f.Server.Send(id, label, order); err != nil {
			return err
		}
	}
	select {
	case <-complete:
	case <-time.After(within):
	case <-ctx.Done():
	}
	return ctx.Err()
}
