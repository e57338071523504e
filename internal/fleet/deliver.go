package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	// maxName bounds the names that a minion makes up, and that the master keeps.
	maxName = 64
	// maxItems bounds how long one delivery holds up every run. A minion halves one that is refused.
	maxItems = 4096
)

var jobID = lazy.Regexp(`^\d{20}$`)

// deliver stores a minion's returns and events. A bad item is dropped and logged,
// as refusing it would hold up those behind it for ever.
func (f *Fleet) deliver(ctx context.Context, id string, d wire.Delivery) (wire.Nothing, error) {
	if len(d.Spool) > maxName {
		return wire.Nothing{}, fmt.Errorf("the spool's name has more than %d bytes", maxName)
	}
	if len(d.Items) > maxItems {
		return wire.Nothing{}, fmt.Errorf("a delivery has at most %d items, and this has %d", maxItems, len(d.Items))
	}
	in := core.Delivered{Minion: id, Spool: d.Spool, Items: make([]core.Item, 0, len(d.Items))}
	for _, sent := range d.Items {
		if item, err := check(id, sent); err != nil {
			f.Logger.Warn("dropped what a minion sent", "minion", id, "cause", err)
		} else {
			in.Items = append(in.Items, item)
		}
	}
	if d.Outbox {
		// The engine remembers one spool for each sender, and no id has a slash.
		in.Minion += "/call"
	} else if d.Spool != "" {
		f.mu.Lock()
		f.minion(id).heard = time.Now()
		f.mu.Unlock()
	}
	if err := f.roomFor(in); err != nil {
		return wire.Nothing{}, fmt.Errorf("%w: %w", wire.ErrAgain, err)
	}
	if err := f.Engine.Tell(ctx, in); err != nil {
		return wire.Nothing{}, fmt.Errorf("%w: %w", wire.ErrAgain, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, item := range in.Items {
		if item.Answer != nil {
			f.minion(id).release(item.JID)
		}
	}
	return wire.Nothing{}, nil
}

// roomFor refuses events while the store is full, and they stay in the minion's
// spool. That is delivered in order, so events that may be ahead of a result are taken.
func (f *Fleet) roomFor(in core.Delivered) error {
	if slices.ContainsFunc(in.Items, func(item core.Item) bool { return item.Answer != nil }) {
		return nil
	}
	f.mu.Lock()
	// Of the jobs that other masters have sent, this one knows only from the minion.
	m, clustered := f.minions[in.Minion], f.Cluster != Cluster(alone{})
	owes := m != nil && (len(m.jobs) > 0 || clustered && m.working)
	f.mu.Unlock()
	if owes && in.Spool != "" {
		return nil
	}
	return f.Engine.Accepting()
}

// check stamps an item with the minion's proven id.
func check(id string, sent wire.Item) (core.Item, error) {
	item := core.Item{Number: sent.Number, JID: sent.JID}
	if e := sent.Event; e != nil {
		item.Event = &core.Emission{Tag: e.Tag, Data: saltfmt.MinionEvent(id, e.Tag, wire.Foreign(e.Data))}
		if e.Beacon && strings.HasPrefix(e.Tag, "salt/beacon/") {
			item.Event.Data = wire.Foreign(e.Data).(value.Map).With("id", value.Str(id))
		}
		return item, errors.Join(eventtag.Check(e.Tag), wire.CheckTag(id, e.Tag))
	}
	r := sent.Return
	if r == nil || !jobID().MatchString(sent.JID) {
		return item, errors.New("an item is neither an event nor the return of a job")
	}
	item.Fun, item.Answer = r.Fun, &orchestrate.Answer{Minion: id, Status: orchestrate.MinionOK, Return: wire.Foreign(r.Value), Retcode: r.Retcode}
	switch {
	case r.Lost != "":
		item.Answer = &orchestrate.Answer{Minion: id, Status: orchestrate.MinionLost, Reason: r.Lost}
	case r.Retcode != 0:
		item.Answer.Status, item.Stopped = orchestrate.MinionFailed, r.Stopped
	}
	if r.Scheduled != nil && item.Answer.Returned() {
		return scheduledReturn(item, r.Scheduled), nil
	}
	return item, nil
}

// scheduledReturn makes a mere event of a return that no run awaits.
func scheduledReturn(item core.Item, s *wire.Scheduled) core.Item {
	tag, data := saltfmt.JobReturned(item.JID, &orchestrate.Job{Fun: item.Fun, Args: s.Args, Kwargs: s.Kwargs}, *item.Answer, false)
	said := value.NewMap(value.F("fun", data.Get("fun")), value.F("fun_args", data.Get("fun_args")), value.F("schedule", value.Str(s.Name)))
	if s.Metadata.Len() > 0 {
		said = said.With("metadata", s.Metadata)
	}
	return core.Item{Number: item.Number, Event: &core.Emission{Tag: tag, Data: data.Merge(wire.Foreign(said).(value.Map))}}
}
