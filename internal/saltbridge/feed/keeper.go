package feed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// Source is that of the events that come from Salt.
	Source = "salt"
	// maxUnsettled bounds the events on their way to the disk. Beyond it the stream waits.
	maxUnsettled = 1024
	// The file's time is at most this much older than the last event stored.
	noteEvery  = 5 * time.Second
	retryAfter = time.Second
)

// gap is a stretch of the stream that is missing.
type gap struct {
	from, to time.Time
	reason   string
}

// entry is an event on its way to the disk, or else a gap.
type entry struct {
	at      time.Time
	receipt journal.Receipt
	gap     *gap
}

// keeper sees events to the disk in order, and accounts for those that do not get there.
type keeper struct {
	Config
	entries chan entry
}

func newKeeper(config Config) *keeper { return &keeper{config, make(chan entry, maxUnsettled)} }

func (k *keeper) keep(ctx context.Context, tag string, data value.Map) {
	// Any Salt minion may send any tag, and rules trust these to be the master's.
	if strings.HasPrefix(tag, "natron/") {
		tag = "salt/" + tag
	}
	k.add(ctx, reactor.Event{Tag: tag, Data: data, Source: Source})
}

func (k *keeper) tell(ctx context.Context, what string, facts ...value.Field) {
	k.add(ctx, news(what, facts...))
}

func news(what string, facts ...value.Field) reactor.Event {
	return reactor.Event{Tag: "natron/bridge/" + what, Data: value.NewMap(facts...), Source: "master"}
}

func (k *keeper) add(ctx context.Context, event reactor.Event) {
	at := time.Now()
	receipt, err := k.Engine.Add(event)
	for errors.Is(err, journal.ErrOverloaded) && sleep.For(ctx, 10*time.Millisecond) { // Salt holds what follows meanwhile
		receipt, err = k.Engine.Add(event)
	}
	if err != nil {
		k.miss(ctx, unstored(at, err))
		return
	}
	k.queue(ctx, entry{at: at, receipt: receipt})
}

func unstored(at time.Time, err error) gap {
	return gap{from: at, to: time.Now(), reason: fmt.Sprintf("an event could not be stored: %v", err)}
}

// miss records a gap that ends now.
func (k *keeper) miss(ctx context.Context, g gap) {
	g.to = time.Now()
	k.queue(ctx, entry{gap: &g})
}

func (k *keeper) queue(ctx context.Context, e entry) {
	select {
	case k.entries <- e:
	case <-ctx.Done():
	}
}

// run moves the file's time only past what is on disk or in a gap that is, so a crash hides no loss.
func (k *keeper) run(ctx context.Context) {
	var (
		untold        *gap
		stored, noted time.Time
		retry         <-chan time.Time
	)
	for ctx.Err() == nil {
		select {
		case e := <-k.entries:
			if e.gap == nil {
				if err := e.receipt.Wait(ctx); err != nil {
					e.gap = new(unstored(e.at, err))
				}
			}
			switch {
			case untold != nil && e.gap != nil:
				untold.to = e.gap.to
			case e.gap != nil:
				untold = e.gap
			case untold == nil:
				stored = e.at
			}
		case <-retry:
			retry = nil
		case <-ctx.Done():
		}
		if untold != nil && retry == nil {
			if k.report(ctx, *untold) == nil {
				untold = nil
			}
			retry = time.After(retryAfter) // which also makes one gap of a burst of bad events
		}
		if stored.Sub(noted) >= noteEvery || ctx.Err() != nil && stored.After(noted) {
			noted = stored
			if err := atomicfile.Write(k.File, []byte(stamp(stored).Text()+"\n"), 0o600); err != nil {
				k.Logger.Warn("cannot note how far Salt's events have been read", "error", err)
			}
		}
	}
}

func (k *keeper) report(ctx context.Context, g gap) error {
	receipt, err := k.Engine.Add(news("gap", value.F("from", stamp(g.from)), value.F("to", stamp(g.to)), value.F("reason", value.Str(g.reason))))
	if err == nil {
		err = receipt.Wait(ctx)
	}
	if err == nil {
		k.Logger.Warn("events of Salt's may have been missed", "from", g.from, "to", g.to, "cause", g.reason)
	}
	return err
}

// recall returns the file's time, which is zero if the stream has never been read.
func (k *keeper) recall() time.Time {
	text, _ := os.ReadFile(k.File)
	at, _ := time.Parse(time.RFC3339Nano, strings.TrimSpace(string(text)))
	return at
}

func stamp(t time.Time) value.String {
	return value.Str(t.UTC().Format("2006-01-02T15:04:05.000000Z"))
}
