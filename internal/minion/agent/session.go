package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natron/natron/internal/version"
	"github.com/natron/natron/internal/wire"
)

const (
	// These bound a pace that makes no sense.
	fastestPace, usualPace = 10 * time.Millisecond, 5 * time.Second
	// beatTimeout is the least that a heartbeat's answer is waited for.
	beatTimeout = 5 * time.Second
	// Minions beat at the same few moments of the clock. Waking costs a master more than a heartbeat does.
	bursts = 30
)

// serve works over one connection, and returns why it cannot go on.
func (a *Agent) serve(ctx context.Context) error {
	a.connected.Store(true)
	defer a.progressed()
	defer a.connected.Store(false)

	// The server takes a connection's messages in order, so the subscription stands
	// by the time that the master hears the greeting.
	if _, err := a.Link.Client().Orders(a.take); err != nil {
		return err
	}
	pace, err := a.greet(ctx)
	if err != nil {
		return err
	}
	a.greetedOnce.Do(func() { close(a.greeted) })

	ctx, end := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { end(a.deliver(ctx)) })
	end(a.beat(ctx, pace))
	wg.Wait()
	return context.Cause(ctx)
}

func (a *Agent) heartbeat() wire.Heartbeat {
	return wire.Heartbeat{Boot: a.boot, Number: a.beats.Add(1), Jobs: a.spool.Jobs()}
}

func (a *Agent) greet(ctx context.Context) (wire.Pace, error) {
	hello := wire.Hello{Protocol: wire.Protocol, Version: version.String(), Grains: a.Grains.Grains(), Heartbeat: a.heartbeat()}
	pace, err := wire.Greet.Call(ctx, a.Link.Client(), hello)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("greet the master: %w", err)
	}
	return pace, err
}

// beat has a goroutine to itself, so that nothing else that the minion sends delays it.
func (a *Agent) beat(ctx context.Context, pace wire.Pace) error {
	var unanswered time.Time // when the first of the last heartbeats without an answer was sent
	for due := time.Now(); ; {
		every := usualPace
		if pace.Every > 0 {
			every = max(pace.Every, fastestPace)
		}
		select {
		case <-time.After(time.Until(due.Add(every).Truncate(every / bursts))):
		case <-a.roused:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		due = time.Now()
		beatCtx, cancel := context.WithTimeout(ctx, max(every, beatTimeout))
		answer, err := wire.Beat.Call(beatCtx, a.Link.Client(), a.heartbeat())
		cancel()
		if err == nil && answer.Unknown {
			answer, err = a.greet(ctx)
		}
		switch {
		case err == nil:
			pace, unanswered = answer, time.Time{}
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		default:
			unanswered = cmp.Or(unanswered, due)
			if err := a.Link.Unheard(unanswered); err != nil {
				return err
			}
		}
	}
}
