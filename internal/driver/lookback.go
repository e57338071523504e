package driver

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/reactor"
)

// maxLookers is how many scans of the past go on at once.
const maxLookers = 2

// lookBack has one scan serve all the waits that have begun since the last. With a
// scan for each, a storm of them would cost the square of its size.
func (w *workers) lookBack(e core.LookBack) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.looks = append(w.looks, e); w.lookers == maxLookers {
		return
	}
	w.lookers++
	w.crew.run(func() {
		for looks := w.nextLooks(); len(looks) > 0; looks = w.nextLooks() {
			events := w.driver.pastEvents(w.ctx, looks)
			for _, look := range looks {
				found := events[look.Tag]
				first, _ := slices.BinarySearchFunc(found, look.Since, func(e *reactor.Event, t time.Time) int { return e.Time.Compare(t) })
				w.report(core.Found{Run: look.Run, Step: look.Step, Events: found[first:]})
			}
		}
	})
}

// nextLooks returns what waits for a scan, or nothing after giving up the caller's place.
func (w *workers) nextLooks() (looks []core.LookBack) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if looks, w.looks = w.looks, nil; len(looks) == 0 {
		w.lookers--
	}
	return looks
}

// pastEvents returns the events that each tag or glob matches, the oldest first.
func (d *Driver) pastEvents(ctx context.Context, looks []core.LookBack) map[string][]*reactor.Event {
	since, exact, globs := looks[0].Since, map[string]bool{}, map[string]glob.Pattern{}
	for _, look := range looks {
		if look.Since.Before(since) {
			since = look.Since
		}
		if glob.HasMeta(look.Tag) {
			globs[look.Tag] = glob.Compile(look.Tag)
		} else {
			exact[look.Tag] = true
		}
	}
	askers := func(tag string) (asked []string) {
		if exact[tag] {
			asked = append(asked, tag)
		}
		for text, pattern := range globs {
			if pattern.Match(tag) {
				asked = append(asked, text)
			}
		}
		return asked
	}
	events, err := d.history.Events(ctx, history.EventFilter{Since: since, Keep: func(tag string) bool { return askers(tag) != nil }})
	if err != nil && ctx.Err() == nil {
		d.config.Logger.Error("cannot look back for events, so steps see only new ones", "steps", len(looks), "error", err)
	}
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b *reactor.Event) int { return a.Time.Compare(b.Time) })
	found := map[string][]*reactor.Event{}
	for _, e := range events {
		for _, asked := range askers(e.Tag) {
			found[asked] = append(found[asked], e)
		}
	}
	return found
}
