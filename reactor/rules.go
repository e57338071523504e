package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/expression"
)

// Rules is a checked and indexed list of rules. It is safe for concurrent use.
type Rules struct {
	rules  []compiled
	index  *index
	byName map[string]int
}

type compiled struct {
	Rule
	when, each, key *expression.Expr
	pillar          *expression.Template
	schedule        *Schedule
}

// Compile checks the rules and indexes their tags. Its error joins a
// [*RuleError] for each fault.
func Compile(rules ...Rule) (*Rules, error) {
	r := &Rules{index: newIndex(), byName: map[string]int{}}
	var errs []error
	for i, rule := range rules {
		fault := func(key string, err error) {
			if err != nil {
				errs = append(errs, &RuleError{i, key, err})
			}
		}
		if _, taken := r.byName[rule.Name]; taken {
			fault("name", fmt.Errorf("another rule is called %q; give each a name of its own", rule.Name))
		} else if rule.Name != "" {
			r.byName[rule.Name] = i
		}
		rule.check(fault)
		r.rules = append(r.rules, compile(rule, fault))
		for _, tag := range rule.Tags {
			r.index.add(tag, i)
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return r, nil
}

func (r Rule) check(fault func(key string, err error)) {
	switch {
	case len(r.Orchestrate) > 0 && len(r.React) > 0:
		fault("react", errors.New("a rule has either orchestrate or react, not both"))
	case r.Runner != nil && len(r.Orchestrate)+len(r.React) > 0:
		fault("", errors.New("a rule that calls a runner has neither orchestrate nor react"))
	case len(r.Orchestrate) == 0 && len(r.React) == 0 && r.Runner == nil && r.Name != "":
		fault("", fmt.Errorf("rule %q starts nothing: give it orchestrate or react", r.Name))
	}
	if slices.Contains(r.Tags, "") {
		fault("tag", errors.New("a tag cannot be empty"))
	}
	if r.Name == "" && (len(r.Tags) == 0 || r.Cron != "" || r.Controls != Controls{}) {
		fault("name", errors.New("a rule with controls, a clock or no tag needs a name"))
	}
	if r.Name != "" {
		fault("name", eventtag.Check(eventtag.Start(eventtag.FromHand, r.Name)))
	}
	if len(r.Tags) == 0 && r.When+r.Each != "" && r.Cron == "" {
		fault("tag", errors.New("the rule tests events, but has no tag; give it one, such as salt/netapi/hook/deploy"))
	}
	if r.Timezone != "" && r.Cron == "" {
		fault("timezone", errors.New("it has no effect without cron"))
	}
	r.Controls.check(fault)
	for _, p := range r.Params {
		fault("params", p.check(r.Cron != "" && !r.Pillar.Has(p.Name)))
	}
}

func compile(rule Rule, fault func(key string, err error)) compiled {
	c := compiled{Rule: rule}
	expr := func(key, source string, variables []string) *expression.Expr {
		if source == "" {
			return nil
		}
		e, err := expression.Compile(source, variables...)
		fault(key, err)
		return e
	}
	variables := []string{"tag", "data", "event"}
	if c.each = expr("each", rule.Each, variables); rule.Each != "" {
		variables = append(variables, "item")
	}
	c.when = expr("when", rule.When, variables)
	if len(rule.Params) > 0 {
		c.key = expr("key", rule.Key, append(slices.Clip(variables), "params"))
	} else {
		c.key = expr("key", rule.Key, variables)
	}
	if rule.Controls.Debounce > 0 {
		variables = append(variables, "events")
	}
	var err error
	c.pillar, err = expression.CompileTemplate(rule.Pillar, variables...)
	fault("pillar", err)
	if rule.Cron != "" {
		c.schedule = newSchedule(rule, fault)
	}
	return c
}

// Label is what history calls the rule: its name, or in Salt's form its tag.
func (r Rule) Label() string { return cmp.Or(r.Name, strings.Join(r.Tags, ",")) }

// All lists the rules in their order.
func (r *Rules) All() []Rule {
	rules := make([]Rule, len(r.rules))
	for i, c := range r.rules {
		rules[i] = c.Rule
	}
	return rules
}

// Schedules lists the clocks of the rules that have one.
func (r *Rules) Schedules() (schedules []*Schedule) {
	for _, c := range r.rules {
		if c.schedule != nil {
			schedules = append(schedules, c.schedule)
		}
	}
	return schedules
}
