package agent

import (
	"context"
	"errors"
	"time"

	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/wire"
)

const (
	// batchBytes keeps a delivery of small items to one message.
	batchBytes = 256 << 10
	// An item that the master refuses this often, with a growing pause, is given up.
	refusals, refusalPause = 3, 100 * time.Millisecond
)

// deliver sends what is in the spool until the connection ends. It also tells of
// changed grains, and does so first: whoever has the return of a job that set a
// grain can target by it.
func (a *Agent) deliver(ctx context.Context) error {
	for {
		batch := a.spool.Next(batchBytes)
		var changed bool
		if len(batch.Items) > 0 {
			select {
			case <-a.Grains.Changed():
				changed = true
			default:
			}
		} else {
			select {
			case <-a.Grains.Changed():
				changed = true
			case <-a.spool.Ready():
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if changed {
			if _, err := a.greet(ctx); err != nil {
				return err
			}
		}
		if err := a.send(ctx, batch); err != nil {
			return err
		}
	}
}

// send delivers a batch. If the master refuses it, it is halved until the items at
// fault stand alone.
func (a *Agent) send(ctx context.Context, batch wire.Delivery) error {
	n := len(batch.Items)
	if n == 0 {
		return nil
	}
	refusal, err := a.offer(ctx, batch)
	switch {
	case refusal != nil && n > 1:
		if err := a.send(ctx, wire.Delivery{Spool: batch.Spool, Items: batch.Items[:n/2]}); err != nil {
			return err
		}
		return a.send(ctx, wire.Delivery{Spool: batch.Spool, Items: batch.Items[n/2:]})
	case refusal != nil:
		err = a.insist(ctx, batch)
	}
	if err != nil {
		return err
	}
	if err := a.spool.Acknowledge(batch.Items[n-1].Number); err != nil {
		a.Logger.Error(err.Error())
	}
	a.progressed()
	return nil
}

// offer tells the master's own refusal from a failure to reach it.
func (a *Agent) offer(ctx context.Context, batch wire.Delivery) (refusal *wire.RemoteError, err error) {
	_, err = wire.Deliver.Call(ctx, a.Link.Client(), batch)
	if refusal, ok := errors.AsType[*wire.RemoteError](err); ok {
		return refusal, nil
	}
	return nil, err
}

// insist offers a lone item that was refused a few times more, and then gives it up.
// A return is first replaced by a failure, so that its job ends.
func (a *Agent) insist(ctx context.Context, lone wire.Delivery) (err error) {
	var refusal *wire.RemoteError
	for try := 1; try < refusals; try++ {
		if !sleep.For(ctx, time.Duration(try)*refusalPause) {
			return context.Cause(ctx)
		}
		if refusal, err = a.offer(ctx, lone); refusal == nil {
			return err
		}
	}
	item := &lone.Items[0]
	if item.Return == nil {
		a.Logger.Error("the master refuses an event, which is dropped", "tag", item.Event.Tag, "error", refusal)
		return nil
	}
	a.Logger.Error("the master refuses a job's return, which is dropped", "jid", item.JID, "error", refusal)
	item.Return = new(withoutValue(*item.Return, refusal))
	_, err = a.offer(ctx, lone)
	return err
}
