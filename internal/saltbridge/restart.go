package saltbridge

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/value"
)

// refusedPause is long, as both sides log each refusal.
const refusedPause = 6 * time.Hour

// watchBus records a gap when salt-master has restarted behind an open stream. salt-api joins
// the new bus in silence, and a moment late. The one sure sign is that the bus's socket is new.
func (b *Bridge) watchBus(ctx context.Context) {
	var (
		known             value.Value // when the socket was made
		stream, seen, due time.Time   // when the stream began, when known was last so, and when to look again
	)
	for tick := time.Tick(time.Second); ; {
		// A new stream has a gap of its own before it.
		since, away := b.feed.Unbroken()
		if !since.Equal(stream) {
			stream, known, due = since, nil, time.Time{}
		}
		if asked := time.Now(); away == nil && asked.After(due) {
			made, err := b.busMade(ctx)
			due = time.Now().Add(b.settings.MinionGrace / 2)
			switch since, _ := b.feed.Unbroken(); {
			case err == nil:
				if known != nil && made != known && since.Equal(stream) {
					b.feed.Miss(ctx, seen, "salt-master restarted")
				}
				known, seen = made, asked
			case netapi.FateOf(err) == netapi.Refused:
				due = asked.Add(refusedPause)
				b.config.Logger.Warn("the bridge cannot tell when salt-master restarts, so that will leave no gap on record", "cause", err)
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (b *Bridge) busMade(ctx context.Context) (value.Value, error) {
	onMaster := func(args ...string) (value.Value, error) {
		return b.config.Client.Call(ctx, netapi.Lowstate("runner", "salt.cmd", value.Strings(args...), value.Map{}))
	}
	if b.sockDir == "" {
		answer, err := onMaster("config.get", "sock_dir")
		if err != nil {
			return nil, err
		}
		dir, _ := answer.(value.String)
		b.sockDir = dir.Text()
	}
	answer, err := onMaster("file.lstat", path.Join(b.sockDir, "master_event_pub.ipc"))
	if err != nil {
		return nil, err
	}
	made, found := netapi.Within(answer).Get("st_mtime").(value.Float)
	if !found {
		b.sockDir = ""
		return nil, &netapi.Error{Fate: netapi.Refused, Err: errors.New("its sock_dir has no master_event_pub.ipc")}
	}
	return made, nil
}
