package history

import (
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/reactor"
)

// RuleTally sums up what a rule has made of events.
type RuleTally struct {
	Outcomes []OutcomeCount `pack:"o"`
	// LastEvent is the last that its tag matched. LastFaultEvent is the one of LastFault.
	LastEvent      string `pack:"e"`
	LastFault      string `pack:"f"`
	LastFaultEvent string `pack:"g"`
}

// OutcomeCount is how often a rule had one outcome.
type OutcomeCount struct {
	Outcome reactor.Outcome `pack:"o"`
	Count   int             `pack:"n"`
}

// count adds to a rule's tally. The caller holds mu.
func (h *History) count(rule, event string, outcome reactor.Outcome, detail string) {
	if rule == "" {
		return
	}
	tally, _ := h.rules.find(h, rule) // a rule that has none yet gets an empty one
	h.rules.changed[rule] = tally
	i := slices.IndexFunc(tally.Outcomes, func(c OutcomeCount) bool { return c.Outcome == outcome })
	if i < 0 {
		i, tally.Outcomes = len(tally.Outcomes), append(tally.Outcomes, OutcomeCount{Outcome: outcome})
	}
	tally.Outcomes[i].Count++
	if tally.LastEvent = max(tally.LastEvent, event); outcome.Faulty() {
		tally.LastFault, tally.LastFaultEvent = detail, event
	}
}

// Tallies returns the tally of each of the rules.
func (h *History) Tallies(ctx context.Context, rules []string) ([]RuleTally, error) {
	if err := h.CatchUp(ctx); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	tallies := make([]RuleTally, len(rules))
	for i, rule := range rules {
		tally, err := h.rules.find(h, rule)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		tallies[i] = *tally
		tallies[i].Outcomes = slices.Clone(tally.Outcomes)
	}
	return tallies, nil
}
