package reactor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/value"
)

// Rules is a checked and indexed list of rules. It is safe for concurrent use.
type Rules struct {
	rules []compiled
	index *index
}

type compiled struct {
	Rule
	when   *expression.Expr
	pillar *expression.Template
}

// Compile checks the rules and indexes their tags. Its error joins a
// [*RuleError] for each fault.
func Compile(rules ...Rule) (*Rules, error) {
	r := &Rules{index: newIndex()}
	var errs []error
	named := map[string]bool{}
	for i, rule := range rules {
		fault := func(key string, err error) {
			if err != nil {
				errs = append(errs, &RuleError{i, key, err})
			}
		}
		if rule.Name != "" && named[rule.Name] {
			fault("name", fmt.Errorf("another rule is called %q; give each a name of its own", rule.Name))
		}
		named[rule.Name] = true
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

func compile(rule Rule, fault func(key string, err error)) compiled {
	switch {
	case len(rule.Orchestrate) > 0 && len(rule.React) > 0:
		fault("react", errors.New("a rule has either orchestrate or react, not both"))
	case len(rule.Orchestrate) == 0 && len(rule.React) == 0 && rule.Name != "":
		fault("", fmt.Errorf("rule %q starts nothing: give it orchestrate or react", rule.Name))
	}
	if len(rule.Tags) == 0 || slices.Contains(rule.Tags, "") {
		fault("tag", errors.New("the rule needs a tag, such as salt/netapi/hook/deploy"))
	}
	roots := []string{"tag", "data", "event"}
	c := compiled{Rule: rule}
	var err error
	if rule.When != "" {
		c.when, err = expression.Compile(rule.When, roots...)
		fault("when", err)
	}
	c.pillar, err = expression.CompileTemplate(rule.Pillar, roots...)
	fault("pillar", err)
	return c
}

// Outcome is what became of a rule whose tag matched an event.
type Outcome string

// Outcomes are stored.
const (
	Ran            Outcome = "ran"
	ConditionFalse Outcome = "condition false"
	Failed         Outcome = "error"
	LoopStopped    Outcome = "loop stopped"
	SetAside       Outcome = "set aside"
)

// Match is what one rule, or one of its reaction files, makes of an event.
type Match struct {
	Rule    string  `pack:"rule"`
	Outcome Outcome `pack:"outcome"`
	// Detail explains any outcome but Ran.
	Detail string `pack:"detail"`
	// A match that ran has a File to render or runbooks to Orchestrate.
	File        string    `pack:"file"`
	Orchestrate []string  `pack:"orchestrate"`
	Pillar      value.Map `pack:"pillar"`
	Trusted     bool      `pack:"trusted"`
}

// File is a reaction file that exists.
type File struct {
	// Name is a salt:// URL or a path.
	Name string
	// Path tells apart files whose names differ.
	Path string
}

// Finder lists the files that one name in [Rule.React] stands for.
type Finder func(name string) ([]File, error)

// Match returns what each rule whose tag matches makes of the event, in the
// order of the rules.
func (r *Rules) Match(e Event, find Finder) []Match {
	candidates := r.index.find(e.Tag)
	if len(candidates) == 0 {
		return nil
	}
	var matches []Match
	var vars value.Map
	reached := map[string]bool{}
	for _, i := range candidates {
		rule := &r.rules[i]
		if vars.Len() == 0 && (rule.when != nil || rule.Pillar.Len() > 0) {
			vars = Vars(e.Value())
		}
		switch m := rule.decide(vars); {
		case m.Outcome != Ran || len(rule.Orchestrate) > 0:
			matches = append(matches, m)
		case rule.Name == "":
			matches = append(matches, rule.perFile(m, find, reached)...)
		default:
			matches = append(matches, rule.perFile(m, find, map[string]bool{})...)
		}
	}
	return matches
}

func (c *compiled) decide(vars value.Map) Match {
	m := Match{Rule: c.Name, Outcome: Ran, Trusted: c.TrustEventText}
	if m.Rule == "" {
		m.Rule = strings.Join(c.Tags, ",")
	}
	if c.when != nil {
		switch holds, err := c.when.Holds(vars); {
		case err != nil:
			return m.failed(fmt.Errorf("when: %w", err))
		case !holds:
			return Match{Rule: m.Rule, Outcome: ConditionFalse, Detail: c.when.Explain(vars)}
		}
	}
	pillar, err := c.pillar.Expand(vars)
	if err != nil {
		return m.failed(fmt.Errorf("pillar: %w", err))
	}
	if m.Trusted {
		pillar = value.Unmarked(pillar, value.Outside)
	}
	m.Orchestrate, m.Pillar = c.Orchestrate, pillar.(value.Map)
	return m
}

func (c *compiled) perFile(m Match, find Finder, reached map[string]bool) []Match {
	var matches []Match
	for _, name := range c.React {
		m.File = name
		files, err := find(name)
		if err != nil {
			matches = append(matches, m.failed(err))
		}
		for _, file := range files {
			if !reached[file.Path] {
				reached[file.Path], m.File = true, file.Name
				matches = append(matches, m)
			}
		}
	}
	return matches
}

func (m Match) failed(err error) Match {
	return Match{Rule: m.Rule, File: m.File, Outcome: Failed, Detail: err.Error()}
}
