package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// tryTime is the real time that a try may take, and tryHorizon the virtual.
	tryTime, tryHorizon = 10 * time.Second, 24 * time.Hour
	// triedRuns is how many nested runs a try shows for one run.
	triedRuns = 20
)

// Tried is what the rules would make of an event, had they seen no other.
type Tried struct {
	Reactions []TriedReaction `json:"reactions"`
	// Note says why nothing would follow, or what could not be tried.
	Note string `json:"note,omitempty"`
}

// TriedReaction is what one rule would do.
type TriedReaction struct {
	Rule    string          `json:"rule"`
	Key     string          `json:"key,omitempty"`
	Outcome reactor.Outcome `json:"outcome"`
	Detail  string          `json:"detail,omitempty"`
	Runs    []TriedRun      `json:"runs,omitempty"`
}

// TriedRun is how a run would go if each step succeeded and each approval were given.
type TriedRun struct {
	Name   string             `json:"name"`
	Status orchestrate.Status `json:"status"`
	Pillar value.Map          `json:"pillar"`
	Errors []string           `json:"errors,omitempty"`
	Steps  []TriedStep        `json:"steps,omitempty"`
	// Children has the first 20 of the Nested runs that its steps would start.
	Children []TriedRun `json:"children,omitempty"`
	Nested   int        `json:"nested,omitempty"`
}

// TriedStep is a step of a [TriedRun].
type TriedStep struct {
	ID      string     `json:"id"`
	Fun     string     `json:"fun"`
	Status  sim.Status `json:"status"`
	Given   value.Map  `json:"given"`
	Minions []string   `json:"minions,omitempty"`
}

// try needs more than the right to read, as the caller chooses what the master's templates are given.
func (s *server) try(w http.ResponseWriter, r *http.Request) error {
	if err := caller(r).May(policy.Read, ""); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), tryTime)
	defer cancel()
	if s.tries.Acquire(ctx, 1) != nil {
		return statusf(http.StatusServiceUnavailable, "other events are being tried")
	}
	defer s.tries.Release(1)
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	event, err := ingest.Envelope(body, caller(r).Source("api"))
	if err != nil {
		return badRequest(err)
	}
	tried, err := s.simulate(ctx, event)
	if errors.Is(err, context.DeadlineExceeded) {
		return statusf(http.StatusUnprocessableEntity, "the event took more than %s to try; `natron test` has no such limit", tryTime)
	}
	if err != nil {
		return err
	}
	return reply(w, tried)
}

func (s *server) simulate(ctx context.Context, event reactor.Event) (Tried, error) {
	world := sim.World{Start: time.Now(), Minions: map[string]value.Map{}, Isolated: true}
	world.Pillar = func(_ *sim.Run, files value.Map) value.Map { return files }
	world.Stub = func(*sim.Run, *sim.Step) sim.Stub { return sim.Stub{Decision: &orchestrate.Decision{Approved: true}} }
	for _, id := range s.Fleet.Keys.Accepted() {
		world.Minions[id] = s.minionOf(id, nil).Grains
	}
	play, err := sim.New(ctx, sim.Site{Settings: s.Settings, Rules: s.Driver.Rules()}, world)
	if err != nil {
		return Tried{}, err
	}
	defer play.Close()
	play.Send(event)
	if err := play.Advance(ctx, world.Start.Add(tryHorizon)); err != nil {
		return Tried{}, err
	}
	out, seen := Tried{Reactions: []TriedReaction{}}, play.Events[0]
	for _, r := range seen.Reactions {
		out.Reactions = append(out.Reactions, TriedReaction{r.Rule, r.Key, r.Outcome, r.Detail, triedOf(r.Runs)})
	}
	if len(out.Reactions) == 0 {
		out.Note = "no rule's tag matches" + s.nearestTag(event.Tag)
	} else if fun := play.Refused[seen.ID]; fun != "" {
		out.Note = "a template calls " + fun + ", which a try cannot do; `natron test` can give it a result"
	}
	return out, nil
}

func triedOf(runs []*sim.Run) (tried []TriedRun) {
	for _, run := range runs {
		out := TriedRun{
			Name: run.Name, Status: run.Status, Pillar: run.Pillar, Errors: run.Errors,
			Children: triedOf(within(run.Children, window{limit: triedRuns})), Nested: len(run.Children),
		}
		for _, step := range run.Steps() {
			out.Steps = append(out.Steps, TriedStep{step.Label, step.Fun, step.Status(), step.Given, step.Minions()})
		}
		tried = append(tried, out)
	}
	return tried
}
