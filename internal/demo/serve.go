package demo

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/web"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Showing says where a demo that keeps running is.
type Showing struct {
	// Link opens the console, and logs in.
	Link string `json:"link"`
	// Dir has the master's settings and files.
	Dir string `json:"dir"`
}

// Serve runs a master, minions and a stream of webhooks until ctx ends. The port 0 is any free one.
func Serve(ctx context.Context, port int, logger *slog.Logger, ready func(Showing) error) error {
	working := []string{"web1", "web2", "web3", "web4", "web5", "web6", "db1", "db2"}
	// One minion is left waiting for its key to be accepted, and one goes down.
	const waiting, leaving = "cache2", "cache1"
	machines := []machine{{id: waiting}}
	for _, id := range working {
		machines = append(machines, machine{id: id})
	}
	return withMaster(ctx, "showcase", port, logger, func(s sender, f fleet) error {
		return f.during(ctx, machines, func(ctx context.Context) error {
			err := f.during(ctx, []machine{{id: leaving}}, func(ctx context.Context) error { return s.admit(ctx, slices.Concat(working, []string{leaving})) })
			if err != nil {
				return err
			}
			token, err := s.master.CreateToken(ctx, api.NewToken{User: "demo", Scopes: []string{"admin"}})
			if err != nil {
				return err
			}
			if err := ready(Showing{s.url + web.Root + "?minutes=15#token=" + token.Text, f.dir}); err != nil {
				return err
			}
			return s.keepSending(ctx)
		})
	})
}

// admit waits for the keys of these minions and of one more, and then for these to start.
func (s sender) admit(ctx context.Context, ids []string) error {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	accept := api.Request{Kind: orchestrate.Wheel, Fun: "key.accept_dict", Kwargs: value.NewMap(
		value.F("match", value.NewMap(value.F("minions_pre", value.Strings(ids...)))),
	)}
	for tick := time.Tick(5 * time.Millisecond); ; <-tick {
		minions, err := s.master.Minions(ctx)
		if err != nil {
			return fmt.Errorf("waiting for the minions' keys: %w", err)
		}
		if minions.Headcount.Pending > len(ids) {
			break
		}
	}
	if _, err := s.master.Submit(ctx, accept); err != nil {
		return err
	}
	return awaitEvents(ctx, s.master, "salt/minion/*/start", len(ids))
}
