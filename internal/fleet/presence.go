package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Changes of presence within this time share one event.
const presenceWindow = 200 * time.Millisecond

// pace lets three heartbeats go missing within the grace.
func (f *Fleet) pace() wire.Pace {
	return wire.Pace{Every: min(max(f.Grace/4, 50*time.Millisecond), 15*time.Second)}
}

func (f *Fleet) greet(ctx context.Context, id string, hello wire.Hello) (wire.Pace, error) {
	if hello.Protocol != wire.Protocol {
		return wire.Pace{}, fmt.Errorf("the master speaks protocol %d, and this minion %d; upgrade the older of the two", wire.Protocol, hello.Protocol)
	}
	if len(hello.Heartbeat.Boot) > maxName {
		return wire.Pace{}, fmt.Errorf("the boot's name has more than %d bytes", maxName)
	}
	f.revoking.RLock()
	defer f.revoking.RUnlock()
	f.mu.Lock()
	m := f.minion(id)
	f.mu.Unlock()
	m.greeting.Lock()
	defer m.greeting.Unlock()

	// The grains are stored before the start event, so that its rules can target by
	// them. The boot is stored after it, so that a crash repeats the event and does not lose it.
	before, known := f.Roster.Get(id)
	stored := roster.Minion{Grains: hello.Grains, Version: hello.Version, Boot: before.Boot}
	if err := f.Roster.Put(ctx, id, stored); err != nil {
		return wire.Pace{}, err
	}
	f.mu.Lock()
	m.boot = hello.Heartbeat.Boot
	f.hear(m, hello.Heartbeat)
	f.mu.Unlock()
	if stored.Boot = hello.Heartbeat.Boot; stored.Boot == before.Boot {
		return f.pace(), nil
	}
	if err := f.announce(ctx, id, !known || before.Boot == ""); err != nil {
		return wire.Pace{}, fmt.Errorf("%w: %w", wire.ErrAgain, err)
	}
	return f.pace(), f.Roster.Put(ctx, id, stored)
}

func (f *Fleet) announce(ctx context.Context, id string, first bool) error {
	var errs []error
	for _, tag := range []string{"minion_start", "salt/minion/" + id + "/start"} {
		data := saltfmt.MinionEvent(id, tag, value.Str(fmt.Sprintf("Minion %s started at %s", id, time.Now().Format(time.ANSIC))))
		_, err := f.Engine.Emit(ctx, reactor.Event{Tag: tag, Data: data.With("first", value.Bool(first)), Source: "minion:" + id})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (f *Fleet) beat(_ context.Context, id string, beat wire.Heartbeat) (wire.Pace, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, pace := f.minion(id), f.pace()
	stored, _ := f.Roster.Get(id)
	pace.Unknown = m.boot != beat.Boot || stored.Grains.Len() == 0
	f.hear(m, beat)
	return pace, nil
}

// hear notes that a minion lives, and which jobs it has. The caller holds mu.
func (f *Fleet) hear(m *minion, beat wire.Heartbeat) {
	if stored, _ := f.Roster.Get(m.id); stored.Boot != "" {
		f.noteReturn(m)
	}
	m.heard, m.working = time.Now(), len(beat.Jobs) > 0
	if m.silence == nil {
		m.silence = f.watch(func() time.Time { return f.after(m.heard, f.Grace) }, func() { f.absent(m) })
		f.changed(m.id, true)
	}
	f.reconcile(m, beat)
}

func (f *Fleet) absent(m *minion) {
	if m.silence != nil {
		m.silence.stop()
		m.silence = nil
		f.changed(m.id, false)
	}
}

// presenceChanges says for each minion that has come or gone whether it is present.
type presenceChanges map[string]bool

func (f *Fleet) changed(id string, present bool) {
	if !f.Cluster.Keeps(id) {
		return
	}
	if f.changes == nil {
		f.changes = presenceChanges{}
		f.later("send salt/presence/change", f.reportChanges)
	}
	f.changes[id] = present
}

func (f *Fleet) reportChanges(ctx context.Context) error {
	sleep.For(ctx, presenceWindow)
	f.mu.Lock()
	changes := f.changes
	f.changes = nil
	f.mu.Unlock()
	byPresence := map[bool][]string{}
	for _, id := range slices.Sorted(maps.Keys(changes)) {
		byPresence[changes[id]] = append(byPresence[changes[id]], id)
	}
	data := value.NewMap(value.F("new", value.Strings(byPresence[true]...)), value.F("lost", value.Strings(byPresence[false]...)))
	_, err := f.Engine.Emit(ctx, reactor.Event{Tag: "salt/presence/change", Data: data, Source: "master"})
	return err
}
