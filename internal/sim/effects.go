package sim

import (
	"context"
	"slices"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/reactor"
)

func (s *Sim) decide(in core.Input) {
	records, effects := s.partition.Decide(s.now, in)
	for _, record := range records {
		s.Add(record)
		if record.Opened != nil && s.world.Opened != nil {
			s.world.Opened(s.runs[record.Opened.Run])
		}
		if record.Event != nil {
			s.soon(func(context.Context) { s.arrive(record.Event, !s.world.Isolated) })
		}
	}
	for _, effect := range effects {
		s.soon(func(ctx context.Context) { s.do(ctx, effect) })
	}
}

// arrive shows an event to the steps that wait, and perhaps to the rules.
func (s *Sim) arrive(event *reactor.Event, match bool) {
	s.arrived = append(s.arrived, event)
	in := core.Arrived{At: core.Position{Seq: uint64(len(s.arrived))}, Event: event}
	if match {
		in.Matches = stage.Match(s.site.Rules, event, s.now, s.find)
	}
	s.decide(in)
}

// do has no need of Abort and Recall: the core ignores results that come too late.
func (s *Sim) do(ctx context.Context, effect core.Effect) {
	switch e := effect.(type) {
	case core.Render:
		s.event = e.Reaction.Event
		s.decide(s.stage.Render(ctx, e))
	case core.Compile:
		s.run = s.runs[e.Run]
		s.event = s.run.Event
		s.decide(s.stage.Compile(ctx, e))
	case core.Perform:
		s.perform(ctx, e)
	case core.Dispatch:
		s.dispatch(e)
	case core.LookBack:
		s.decide(core.Found{Run: e.Run, Step: e.Step, Events: s.lookBack(e)})
	}
}

func (s *Sim) lookBack(e core.LookBack) (found []*reactor.Event) {
	pattern := glob.Compile(e.Tag)
	for _, event := range slices.Backward(s.arrived) {
		if event.Time.Before(e.Since) {
			break
		}
		if pattern.Match(event.Tag) {
			found = append(found, event)
		}
	}
	slices.Reverse(found)
	return found
}
