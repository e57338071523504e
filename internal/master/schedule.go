package master

import (
	"context"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/schedule"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// scheduled is an entry of the schedule setting that is enabled.
type scheduled struct {
	rule    reactor.Rule
	place   config.Located
	onStart bool
}

func readSchedule(settings *config.Master) (all []scheduled, faults []error) {
	entries, err := settings.Entries(schedule.Setting, value.Map{})
	if err != nil {
		return nil, []error{err}
	}
	for _, entry := range entries {
		job, err := schedule.Parse(entry, settings.ID)
		if err != nil {
			faults = append(faults, err)
		} else if rule, err := job.Rule(); err != nil {
			faults = append(faults, entry.Fault(err))
		} else if job.Enabled {
			all = append(all, scheduled{rule, entry.Located, job.RunOnStart})
		}
	}
	return all, faults
}

// runOnStart gives each scheduled job that asks for it a tick of its own.
func (m *Master) runOnStart(ctx context.Context) {
	all, _ := readSchedule(m.settings) // a fault has stopped the start
	for _, s := range all {
		if !s.onStart {
			continue
		}
		_, err := m.driver.Emit(ctx, reactor.Event{
			Tag: eventtag.Start(eventtag.FromClock, s.rule.Name), Source: eventtag.FromClock,
			Data: value.NewMap(value.F("time", value.Str(time.Now().UTC().Format(time.RFC3339))), value.F("missed", value.Int(0))),
		})
		if err != nil && ctx.Err() == nil {
			m.logger.Error("cannot start a scheduled job", "schedule", s.rule.Name, "error", err)
		}
	}
}
