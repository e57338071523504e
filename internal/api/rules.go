package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Rules is the rules that are serving.
type Rules struct {
	Rules []Rule `json:"rules"`
	// ReloadError, if set, is why the rules on disk are not the ones that serve.
	ReloadError string `json:"reload_error,omitempty"`
}

// Rule is a rule, with what it has done and what its controls hold.
type Rule struct {
	Name   string   `json:"name"`
	Tags   []string `json:"tags"`
	When   string   `json:"when,omitempty"`
	Cron   string   `json:"cron,omitempty"`
	Starts []string `json:"starts"`
	Params []Param  `json:"params,omitempty"`
	// May has those of trigger and pause that the caller can do.
	May []policy.Verb `json:"may,omitempty"`

	Paused   bool      `json:"paused"`
	PausedBy string    `json:"paused_by,omitempty"`
	NextTick time.Time `json:"next_tick,omitzero"`
	// Throttled has up to 100 of the ThrottledKeys. Running and Queued count runs under a concurrency limit.
	Throttled     []string `json:"throttled,omitempty"`
	ThrottledKeys int      `json:"throttled_keys"`
	Debouncing    int      `json:"debouncing"`
	Running       int      `json:"running"`
	Queued        int      `json:"queued"`

	Outcomes       map[reactor.Outcome]int `json:"outcomes"`
	LastEvent      string                  `json:"last_event,omitempty"`
	LastError      string                  `json:"last_error,omitempty"`
	LastErrorEvent string                  `json:"last_error_event,omitempty"`
}

// Param is an input of a rule.
type Param struct {
	Name     string     `json:"name"`
	Type     string     `json:"type"`
	Required bool       `json:"required"`
	Default  Any        `json:"default,omitzero"`
	Choices  value.List `json:"choices,omitzero"`
	Help     string     `json:"help,omitempty"`
}

// RuleRequest names a rule to pause, resume or trigger. A rule in Salt's form goes by its tag.
type RuleRequest struct {
	Rule   string    `json:"rule"`
	Params value.Map `json:"params,omitzero"`
}

func (s *server) listRules(w http.ResponseWriter, r *http.Request) error {
	rules := s.rulesFor(caller(r))
	states, err := s.Driver.RuleStates(r.Context())
	if err != nil {
		return err
	}
	tallies, err := s.Driver.History().Tallies(r.Context(), labels(rules))
	if err != nil {
		return err
	}
	out := Rules{Rules: make([]Rule, len(rules))}
	if caller(r).Has(policy.Read) {
		out.ReloadError = s.ReloadError()
	}
	for i, rule := range rules {
		out.Rules[i] = ruleOf(rule, states[rule.Label()], tallies[i])
		if out.Rules[i].May = permitted(caller(r), rule.Label(), policy.Pause); rule.Name != "" {
			out.Rules[i].May = append(out.Rules[i].May, permitted(caller(r), rule.Name, policy.Trigger)...)
		}
	}
	return reply(w, out)
}

func labels(rules []reactor.Rule) []string {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = rule.Label()
	}
	return names
}

func ruleOf(r reactor.Rule, state *core.RuleState, tally history.RuleTally) Rule {
	out := Rule{
		Name: r.Label(), Tags: append([]string{}, r.Tags...), When: r.When, Cron: r.Cron, Starts: slices.Concat(r.Orchestrate, r.React),
		Outcomes: map[reactor.Outcome]int{}, LastEvent: tally.LastEvent, LastError: tally.LastFault, LastErrorEvent: tally.LastFaultEvent,
	}
	for _, p := range r.Params {
		out.Params = append(out.Params, Param{p.Name, cmp.Or(p.Type, "string"), p.Default == nil && !p.Optional, Any{p.Default}, p.Choices, p.Help})
	}
	for _, c := range tally.Outcomes {
		out.Outcomes[c.Outcome] = c.Count
	}
	if state == nil {
		return out
	}
	if state.Paused != nil {
		out.Paused, out.PausedBy = true, state.Paused.By
	}
	out.NextTick, out.Throttled, out.ThrottledKeys = state.NextTick, state.Throttled, state.ThrottledKeys
	out.Debouncing, out.Running, out.Queued = state.Debouncing, state.Holding, state.Queued
	return out
}

// pause returns the handler that pauses or resumes a rule.
func (s *server) pause(on bool) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var in RuleRequest
		if err := readJSON(w, r, &in); err != nil {
			return err
		}
		if err := caller(r).May(policy.Pause, in.Rule); err != nil {
			return err
		}
		if names := labels(s.rulesFor(caller(r))); !slices.Contains(names, in.Rule) {
			return statusf(http.StatusNotFound, "there is no rule called %q%s", in.Rule, suggest.Hint(in.Rule, names))
		}
		if err := s.Driver.Tell(r.Context(), core.Pausing{Rule: in.Rule, By: caller(r).User, Pause: on}); err != nil {
			return err
		}
		return s.listRules(w, r)
	}
}

func (s *server) trigger(w http.ResponseWriter, r *http.Request) error {
	var in RuleRequest
	if err := readJSON(w, r, &in); err != nil {
		return err
	}
	if err := caller(r).May(policy.Trigger, in.Rule); err != nil {
		return err
	}
	if !caller(r).Admin() {
		in.Params = value.Marked(in.Params, value.Outside).(value.Map)
	}
	event, err := s.Driver.Rules().Trigger(in.Rule, in.Params, caller(r).User)
	if errors.Is(err, reactor.ErrUnknownRule) {
		return statusError{http.StatusNotFound, err}
	}
	if err != nil {
		return badRequest(err)
	}
	id, err := s.Driver.Emit(r.Context(), event)
	if err != nil {
		return statusError{http.StatusServiceUnavailable, err}
	}
	return reply(w, Created{id, true})
}
