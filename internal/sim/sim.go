// Package sim runs the engine's own core on virtual time, without a log and without effects.
//
// Rules are matched, templates rendered and runs advanced by the code that a master
// uses. Only the ends differ: steps and minions give the results that the caller makes
// up, and time passes only when the caller says so. One goroutine does it all, in a
// fixed order.
package sim

import (
	"context"
	"log/slog"
	"slices"
	"sort"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Site is a master's files.
type Site struct {
	Settings *config.Master
	Rules    *reactor.Rules
}

// World is what lies around the master.
type World struct {
	Start time.Time
	// Minions has the grains of each minion.
	Minions map[string]value.Map
	// Grains are laid over the master's own.
	Grains value.Map
	// Pillar returns the master's pillar for a run, given what its files hold. External
	// pillar is never asked.
	Pillar func(run *Run, files value.Map) value.Map
	// Stub is asked each time that a step is tried.
	Stub func(*Run, *Step) Stub
	// Opened, if set, is told of each new run.
	Opened func(*Run)
	// Calls has what functions return to templates.
	Calls value.Map
	// Isolated stops the rules' clocks, and lets no event that the simulation sends start a rule.
	Isolated bool
}

// Sim is one simulation. It is not safe for concurrent use.
type Sim struct {
	*Trace
	// Called has the names in [World.Calls] that have been called.
	Called map[string]bool
	// Refused has, for an event's id, a function that a template needed on its behalf and could not call.
	Refused map[string]string

	site      Site
	world     World
	now       time.Time
	clock     ids.Clock
	partition *core.Partition
	stage     stage.Stage
	find      reactor.Finder
	stepHost  *orchestrate.Host
	pillar    *pillar.Compiler
	pillars   map[string]value.Map // the master's, by pillarenv

	ready   []func(context.Context) // what is to be done now, in order
	agenda  []appointment           // what is to be done later, the soonest first
	arrived []*reactor.Event
	// The run and the event on whose behalf a template is rendered, and the step that is performed.
	run     *Run
	event   string
	current *try
}

type appointment struct {
	at    time.Time
	input core.Input
}

// New returns a simulation in which nothing has happened yet. It must be closed.
func New(ctx context.Context, site Site, world World) (*Sim, error) {
	s := &Sim{
		Trace: NewTrace(), Called: map[string]bool{}, Refused: map[string]string{},
		site: site, world: world, now: world.Start, pillars: map[string]value.Map{},
	}
	settings := site.Settings.Common
	settings.ExtPillar, settings.GPGKeyDir = nil, "" // either would run commands
	facts, err := grains.Open(&settings, "", slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	files := tree.New(settings.FileRoots)
	host := &orchestrate.Host{Renderer: renderers.New(settings.RenderOptions()), Files: files, Now: s.Now}
	if s.pillar, err = pillar.New(pillar.Options{Settings: &settings, Host: host, Log: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	own := facts.Grains().Merge(world.Grains)
	s.stage = stage.Stage{Host: host, Tree: files, Opts: settings.Opts, Grains: func() value.Map { return own }, Pillar: s.masterPillar}
	s.find = s.stage.Finder(ctx)
	s.confine(host, files, site.Settings.CheckReturner)
	s.partition = core.New(core.Config{Master: settings.ID, MaxSteps: site.Settings.MaxSteps, Repeatable: host.Repeatable})
	if !world.Isolated {
		s.decide(core.Scheduled{Rules: site.Rules})
	}
	return s, nil
}

// Close frees what the simulation holds. Its trace stays.
func (s *Sim) Close() { s.pillar.Close() }

// Now returns the virtual time.
func (s *Sim) Now() time.Time { return s.now }

// Remember gives the controls a fact from before the simulation.
func (s *Sim) Remember(r *core.Remembered) { s.partition.Apply(core.Record{Remembered: r}) }

// Send has an event arrive now. One without an id or a time is given them.
func (s *Sim) Send(event reactor.Event) {
	if event.ID == "" {
		event.ID = s.clock.Next(s.now).Event(1)
	}
	if event.Time.IsZero() {
		event.Time = s.now
	}
	s.Add(core.Record{Event: &event})
	s.soon(func(context.Context) { s.arrive(&event, true) })
}

// Tell gives the core an input at a time, which may have passed.
func (s *Sim) Tell(at time.Time, in core.Input) {
	if !at.After(s.now) {
		s.soon(func(context.Context) { s.decide(in) })
		return
	}
	place := sort.Search(len(s.agenda), func(i int) bool { return s.agenda[i].at.After(at) })
	s.agenda = slices.Insert(s.agenda, place, appointment{at, in})
}

// Advance does all that is to be done up to a time. It fails only if ctx ends.
func (s *Sim) Advance(ctx context.Context, until time.Time) error { return s.pass(ctx, until, true) }

// Lag is like [Sim.Advance], but leaves the core's timers overdue.
func (s *Sim) Lag(ctx context.Context, until time.Time) error { return s.pass(ctx, until, false) }

func (s *Sim) pass(ctx context.Context, until time.Time, timers bool) error {
	for ctx.Err() == nil {
		if len(s.ready) > 0 {
			next := s.ready[0]
			s.ready = s.ready[1:]
			next(ctx)
			continue
		}
		deadline, armed := s.partition.Deadline()
		switch armed = armed && timers; {
		case len(s.agenda) > 0 && !s.agenda[0].at.After(until) && (!armed || !s.agenda[0].at.After(deadline)):
			next := s.agenda[0]
			s.agenda = s.agenda[1:]
			s.reach(next.at)
			s.decide(next.input)
		case armed && !deadline.After(until):
			// The core keeps microseconds, and would never reach a deadline between two.
			s.reach(deadline.Add(time.Microsecond - 1).Truncate(time.Microsecond))
			s.decide(core.Tick{})
		default:
			s.reach(until)
			return nil
		}
	}
	return ctx.Err()
}

func (s *Sim) reach(t time.Time) {
	if t.After(s.now) {
		s.now = t
	}
}

func (s *Sim) soon(work func(context.Context)) { s.ready = append(s.ready, work) }

func (s *Sim) masterPillar(ctx context.Context, env string) (value.Map, error) {
	files, known := s.pillars[env]
	if !known {
		var err error
		if files, err = s.pillar.Compile(ctx, pillar.Request{ID: s.site.Settings.ID, Grains: s.stage.Grains(), Pillarenv: env}); err != nil {
			return files, err
		}
		s.pillars[env] = files
	}
	return s.world.Pillar(s.run, files), nil
}
