package relay

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/version"
	"github.com/natron/natron/internal/wire"
)

const (
	// linkGrace is how long minions are kept after the master's last answer.
	linkGrace = 3 * wire.RelayPace
	// retryPause is the time between heartbeats that fail.
	retryPause = 100 * time.Millisecond
	// beatTimeout leaves room for a link that is slow, or busy with files.
	beatTimeout = linkGrace - wire.RelayPace
)

// link is what the heartbeats have shown.
type link struct {
	heard time.Time
	// connection carried the last heartbeat. It is 0 if that failed.
	connection uint64
	// checked holds each master's count of revocations when the minions were last checked.
	checked map[string]int
}

// keepLink sends heartbeats until ctx ends, and opens and closes the relay by their answers.
func (r *Relay) keepLink(ctx context.Context) error {
	revoked := make(chan struct{}, 1)
	_, err := r.bus.Conn.Subscribe(r.self.Site.Revocations(), func(*nats.Msg) {
		select {
		case revoked <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	for l := (link{checked: map[string]int{}}); ; {
		pause := wire.RelayPace
		if err := r.beat(ctx, &l); err != nil && ctx.Err() == nil {
			pause, l.connection = retryPause, 0
			if time.Since(l.heard) >= linkGrace && r.open.Swap(false) {
				r.logger.Warn("the link to the master is down; minions are sent away until it is back", "minions", r.minions.count(), "error", err)
				r.cut(r.minions.all())
			}
		}
		select {
		case <-time.After(pause):
		case <-revoked:
			clear(l.checked)
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *Relay) beat(ctx context.Context, l *link) error {
	r.minions.prune(r.bus.Connected)
	connection := r.bus.Uplink()
	beatCtx, cancel := context.WithTimeout(ctx, beatTimeout)
	defer cancel()
	epoch, err := wire.RelayBeat.Call(beatCtx, r.bus.Conn, r.self, wire.RelayHeartbeat{ID: r.settings.ID, Version: version.String(), Minions: r.minions.count()})
	if err != nil {
		return err
	}
	l.heard = time.Now()
	moved := l.connection == 0 || l.connection != connection
	if moved {
		clear(l.checked)
	}
	if count, known := l.checked[epoch.Master]; !known || count != epoch.Revocations {
		if err := r.recheck(ctx); err != nil {
			r.logger.Warn("cannot check the minions' keys, and will try again", "error", err)
		} else {
			l.checked[epoch.Master] = epoch.Revocations
		}
	}
	if !r.open.Swap(true) {
		r.troubles.Forget()
		r.logger.Info("the link to the master is up")
	}
	if l.connection = connection; moved {
		r.rouse()
	}
	return nil
}

// rouse has the minions repeat the calls that the break may have swallowed.
func (r *Relay) rouse() {
	for _, m := range r.minions.all() {
		if m.daemon {
			_ = r.self.Tell(r.bus.Conn, m.ID, wire.Order{Again: true}) // without it they time out, and repeat them then
		}
	}
}
