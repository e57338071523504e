package minion

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/natron/natron/internal/beacons"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/minion/agent"
	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/schedule"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// A duty is a beacon or a scheduled job. It runs until ctx ends.
type duty func(ctx context.Context, s *spool.Spool)

// dutyEntries lists the duties of the settings and the pillar, all that it can despite an error.
func (m *Minion) dutyEntries(pillar value.Map) ([]config.Entry, error) {
	watches, watchErr := m.settings.Entries(beacons.Setting, pillar)
	jobs, jobErr := m.settings.Entries(schedule.Setting, pillar)
	return append(watches, jobs...), errors.Join(watchErr, jobErr)
}

// checkDuties returns every fault in the duties of the settings.
func (m *Minion) checkDuties() error {
	entries, err := m.dutyEntries(value.Map{})
	for _, entry := range entries {
		_, fault := m.newDuty(entry)
		err = errors.Join(err, fault)
	}
	return err
}

func (m *Minion) newDuty(entry config.Entry) (duty, error) {
	if entry.Setting == beacons.Setting {
		return m.newBeacon(entry)
	}
	return m.newScheduled(entry)
}

func (m *Minion) newBeacon(entry config.Entry) (duty, error) {
	beacon, err := beacons.Parse(entry)
	return func(ctx context.Context, s *spool.Spool) {
		beacon.Run(ctx, beacons.Host{
			ID: m.settings.ID, Call: m.host.ask, StateRun: m.host.stateRun, Logger: m.logger,
			Send: func(tag string, data value.Map) error {
				if err := agent.CheckTag(m.settings.ID, tag); err != nil {
					return err
				}
				return s.Event("", wire.Event{Tag: tag, Data: data, Beacon: true})
			},
		})
	}, err
}

func (m *Minion) newScheduled(entry config.Entry) (duty, error) {
	j, err := schedule.Parse(entry, m.settings.ID)
	if err != nil {
		return nil, err
	}
	if _, ok := m.host.Functions.Lookup(orchestrate.Module, j.Fun); !ok && j.Enabled {
		return nil, entry.Fault(fmt.Errorf("there is no function %q%s", j.Fun, suggest.Hint(j.Fun, m.host.Functions.Names(orchestrate.Module))))
	}
	var about *wire.Scheduled
	if j.ReturnJob {
		about = &wire.Scheduled{Name: j.Name, Args: j.Args, Kwargs: j.Kwargs, Metadata: j.Metadata}
	}
	return func(ctx context.Context, _ *spool.Spool) {
		j.Run(ctx, m.logger, func() { m.agent.Do(ctx, wire.Job{Fun: j.Fun, Args: j.Args, Kwargs: j.Kwargs}, about) })
	}, nil
}

// keepDuties runs the duties, in step with the pillar, until ctx ends.
func (m *Minion) keepDuties(ctx context.Context, s *spool.Spool) {
	r := rota{Minion: m, spool: s}
	defer r.running.Wait()
	for {
		r.update(ctx, m.host.pillar.last())
		select {
		case <-m.host.pillar.fetched:
		case <-ctx.Done():
			return
		}
	}
}

// rota is the duties under way.
type rota struct {
	*Minion
	spool   *spool.Spool
	posts   map[postName]post
	running sync.WaitGroup
}

type postName struct{ setting, name string }

type post struct {
	given value.Value
	stop  context.CancelFunc
}

// update leaves alone a duty whose entry is as before, so that it keeps its place and its time.
func (r *rota) update(ctx context.Context, pillar value.Map) {
	entries, err := r.dutyEntries(pillar)
	if err != nil {
		r.logger.Error("part of the pillar is passed over", "error", err)
	}
	posts := map[postName]post{}
	for _, entry := range entries {
		name := postName{entry.Setting, entry.Name}
		if p, ok := r.posts[name]; ok && value.Identical(p.given, entry.Value) {
			posts[name] = p
			delete(r.posts, name)
		} else {
			posts[name] = r.start(ctx, entry)
		}
	}
	for _, p := range r.posts {
		p.stop()
	}
	r.posts = posts
}

// start gives an entry at fault a post too, so that it is logged only once.
func (r *rota) start(ctx context.Context, entry config.Entry) post {
	ctx, stop := context.WithCancel(ctx)
	if run, err := r.newDuty(entry); err != nil {
		r.logger.Error("part of the pillar is passed over", "error", err)
	} else {
		r.running.Go(func() { run(ctx, r.spool) })
	}
	return post{entry.Value, stop}
}
