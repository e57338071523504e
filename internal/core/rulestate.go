package core

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// maxThrottled is how many of a rule's muted keys are listed.
const maxThrottled = 100

// RuleState is what a partition holds for one rule.
type RuleState struct {
	Rule   string  `pack:"rule"`
	Paused *Paused `pack:"paused"`
	// Throttled lists some of the keys that are muted, out of ThrottledKeys.
	Throttled     []string `pack:"throttled"`
	ThrottledKeys int      `pack:"throttled_keys"`
	// Debouncing counts keys. Holding and Queued count runs.
	Debouncing int       `pack:"debouncing"`
	Holding    int       `pack:"holding"`
	Queued     int       `pack:"queued"`
	NextTick   time.Time `pack:"next_tick"`
}

// Add takes in what another partition holds for the rule.
func (s *RuleState) Add(other *RuleState) {
	s.Paused, s.NextTick = cmp.Or(s.Paused, other.Paused), cmp.Or(s.NextTick, other.NextTick)
	s.Throttled = append(s.Throttled, other.Throttled...)
	s.Throttled = s.Throttled[:min(len(s.Throttled), maxThrottled)]
	s.ThrottledKeys += other.ThrottledKeys
	s.Debouncing += other.Debouncing
	s.Holding += other.Holding
	s.Queued += other.Queued
}

// Rules returns the state of each rule that has any.
func (p *Partition) Rules(now time.Time) map[string]*RuleState {
	states := map[string]*RuleState{}
	state := func(rule string) *RuleState {
		if states[rule] == nil {
			states[rule] = &RuleState{Rule: rule}
		}
		return states[rule]
	}
	for rule, paused := range p.paused {
		state(rule).Paused = paused
	}
	for of, m := range p.memories {
		for e := m.order.Back(); e != nil && of.Throttle; e = e.Prev() {
			if key, s := e.Value.(*remembered).key, state(of.Rule); len(m.live(key, now)) > 0 {
				if s.ThrottledKeys++; len(s.Throttled) < maxThrottled {
					s.Throttled = append(s.Throttled, key)
				}
			}
		}
	}
	for key := range p.bursts {
		state(key.rule).Debouncing++
	}
	for key, l := range p.lanes {
		state(key.rule).Holding += len(l.holding)
		state(key.rule).Queued += len(l.queue)
	}
	for _, rule := range slices.Sorted(maps.Keys(p.clocks)) {
		state(rule).NextTick = p.clocks[rule].deadline
	}
	return states
}
