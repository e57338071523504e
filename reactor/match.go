package reactor

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/value"
)

const (
	// maxItems is the longest list that a rule's each takes.
	maxItems     = 10_000
	maxKeyLength = 128
)

// Outcome is what became of a rule whose tag matched an event.
type Outcome string

// Outcomes are stored.
const (
	Ran            Outcome = "ran"
	ConditionFalse Outcome = "condition false"
	TooOld         Outcome = "too old"
	Paused         Outcome = "paused"
	BelowThreshold Outcome = "below threshold"
	Debounced      Outcome = "debounced"
	Throttled      Outcome = "throttled"
	Skipped        Outcome = "skipped"
	Failed         Outcome = "error"
	LoopStopped    Outcome = "loop stopped"
	SetAside       Outcome = "set aside"
)

// Faulty reports whether the outcome is one that the rule's author did not ask for.
func (o Outcome) Faulty() bool { return o == Failed || o == LoopStopped || o == SetAside }

// Match is what a rule makes of an event, before its controls have their say. A
// rule in Salt's form gives one for each file, and a rule with each one for each item.
type Match struct {
	Rule    string  `pack:"rule"`
	Outcome Outcome `pack:"outcome"`
	// Detail explains any outcome but Ran.
	Detail string `pack:"detail"`
	// A match that ran has Files to render, runbooks to Orchestrate or a Runner to call.
	Files       []string  `pack:"files"`
	Orchestrate []string  `pack:"orchestrate"`
	Runner      *Call     `pack:"runner"`
	Pillar      value.Map `pack:"pillar"`
	Trusted     bool      `pack:"trusted"`
	// Extra is what the rule adds to the event's value: the item, under each.
	Extra    value.Map `pack:"extra"`
	Key      string    `pack:"key"`
	Controls Controls  `pack:"controls"`
	// Late has the entries of the pillar that read events, which a debounce has yet to collect.
	Late value.Map `pack:"late"`
}

// Complete returns the match with its Late entries in its pillar, given the event's value with its events.
func (m Match) Complete(event value.Map) (Match, error) {
	late, err := expression.CompileTemplate(m.Late, "tag", "data", "event", "item", "events")
	if err != nil {
		return m, err
	}
	pillar, err := m.expand(late, expression.EventVars(event))
	m.Pillar, m.Late = m.Pillar.Merge(pillar), value.Map{}
	return m, err
}

func (m Match) expand(template *expression.Template, vars value.Map) (value.Map, error) {
	pillar, err := template.Expand(vars)
	if err != nil {
		return value.Map{}, fmt.Errorf("pillar: %w", err)
	}
	if m.Trusted {
		pillar = value.Unmarked(pillar, value.Outside)
	}
	return pillar.(value.Map), nil
}

func (m Match) became(outcome Outcome, format string, args ...any) Match {
	return Match{Rule: m.Rule, Files: m.Files, Key: m.Key, Outcome: outcome, Detail: fmt.Sprintf(format, args...)}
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
func (r *Rules) Match(e Event, now time.Time, find Finder) []Match {
	candidates := r.index.find(e.Tag)
	started := -1
	if e.Source == eventtag.FromClock || e.Source == eventtag.FromHand {
		if i, ok := r.byName[strings.TrimPrefix(e.Tag, eventtag.Start(e.Source, ""))]; ok {
			started = i
			candidates = insertOnce(candidates, i)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	var matches []Match
	in := &matching{Event: e, now: now, find: find, reached: map[string]bool{}}
	for _, i := range candidates {
		in.byHand = i == started && e.Source == eventtag.FromHand
		for _, m := range r.rules[i].decide(in) {
			matches = append(matches, r.rules[i].withFiles(m, in)...)
		}
	}
	return matches
}

// matching is one event on its way through the rules.
type matching struct {
	Event
	now     time.Time
	find    Finder
	reached map[string]bool
	byHand  bool
	value   value.Map // made when first needed
}

func (c *compiled) decide(in *matching) []Match {
	m := Match{Rule: c.Label(), Outcome: Ran, Trusted: c.TrustEventText, Controls: c.Controls, Orchestrate: c.Orchestrate, Runner: c.Runner}
	if age := in.now.Sub(in.Time); c.MaxAge > 0 && age > c.MaxAge {
		return []Match{m.became(TooOld, "it was %s old, and max_age is %s", age.Round(time.Millisecond), c.MaxAge)}
	}
	if c.when == nil && c.each == nil && c.key == nil && c.Pillar.Len()+len(c.Params) == 0 {
		return []Match{m}
	}
	if in.value.Len() == 0 {
		in.value = in.Value()
	}
	if c.each == nil || in.byHand {
		return []Match{c.evaluate(m, in)}
	}
	list, err := c.each.Eval(expression.EventVars(in.value))
	items, isList := list.(value.List)
	switch {
	case err != nil:
		return []Match{m.became(Failed, "each: %v%s", err, c.each.Facts(expression.EventVars(in.value)))}
	case !isList && list != nil, items.Len() > maxItems:
		return []Match{m.became(Failed, "each needs a list of at most %d items: %s", maxItems, c.each.Explain(expression.EventVars(in.value)))}
	case items.Len() == 0:
		return []Match{m.became(ConditionFalse, "each has no items: %s", c.each.Explain(expression.EventVars(in.value)))}
	}
	matches := make([]Match, items.Len())
	for i, item := range items.All() {
		m.Extra = value.NewMap(value.F("item", item))
		matches[i] = c.evaluate(m, in)
	}
	return matches
}

// evaluate applies when, and works out the pillar and the key. Whoever starts a rule
// by hand has decided that it should run, so when is not asked.
func (c *compiled) evaluate(m Match, in *matching) Match {
	vars := expression.EventVars(in.value.Merge(m.Extra))
	if c.when != nil && !in.byHand {
		switch holds, err := c.when.Holds(vars); {
		case err != nil:
			return m.became(Failed, "when: %v%s", err, c.when.Facts(vars))
		case !holds:
			return m.became(ConditionFalse, "%s", c.when.Explain(vars))
		}
	}
	var given value.Map
	if in.byHand {
		given, _ = in.Data.Get("params").(value.Map)
	}
	var err error
	if m, err = c.withPillar(m, vars, given, in.byHand); err != nil {
		return m.became(Failed, "%v", err)
	}
	if c.key == nil {
		return m
	}
	vars = vars.With("params", m.Pillar)
	key, err := c.key.Eval(vars)
	if err != nil {
		return m.became(Failed, "key: %v%s", err, c.key.Facts(vars))
	}
	m.Key = spellKey(key)
	return m
}

// withPillar lays what was given by hand over the rule's pillar, and checks the parameters.
func (c *compiled) withPillar(m Match, vars, given value.Map, byHand bool) (_ Match, err error) {
	template := c.pillar
	if c.Controls.Debounce > 0 || byHand {
		now := c.Pillar
		for k, v := range c.Pillar.All() {
			// By hand there is no event to work a parameter out from.
			name := fmt.Sprint(k)
			if given.Has(name) || byHand && expression.Holds(v) && slices.ContainsFunc(c.Params, func(p Param) bool { return p.Name == name }) {
				now = now.Without(name)
			} else if readsEvents(v) {
				now, m.Late = now.Without(name), m.Late.With(name, v)
			}
		}
		if template, err = expression.CompileTemplate(now, "tag", "data", "event", "item"); err != nil {
			return m, err
		}
	}
	if m.Pillar, err = m.expand(template, vars); err != nil {
		return m, err
	}
	m.Pillar, err = fillParams(c.Params, m.Pillar.Merge(given), m.Late, c.Pillar)
	return m, err
}

func readsEvents(v value.Value) bool {
	template, _ := expression.CompileTemplate(v, "tag", "data", "event", "item", "events") // it has been checked
	for _, path := range template.Paths() {
		if path[0] == value.Str("events") {
			return true
		}
	}
	return false
}

// spellKey gives a key in a form that is short and may be shown.
func spellKey(key value.Value) string {
	text, isText := key.(value.String)
	if !isText {
		text = value.Str(string(value.JSON(value.Unmarked(key, value.Secret))))
	}
	if text.Len() <= maxKeyLength && value.Marks(key)&value.Secret == 0 {
		return text.Text()
	}
	return fmt.Sprintf("sha256:%.16x", sha256.Sum256([]byte(text.Text())))
}

// withFiles finds a match's reaction files.
func (c *compiled) withFiles(m Match, in *matching) (matches []Match) {
	if m.Outcome != Ran || len(c.Orchestrate) > 0 || c.Runner != nil {
		return []Match{m}
	}
	reached := in.reached
	if c.Name != "" {
		reached = map[string]bool{}
	}
	var together []string
	for _, name := range c.React {
		files, err := in.find(name)
		if m.Files = []string{name}; err != nil {
			// The controls decide which master deals with it, and another may have the file.
			failed := m.became(Failed, "%v", err)
			failed.Controls = m.Controls
			matches = append(matches, failed)
		}
		for _, file := range files {
			if reached[file.Path] {
				continue
			}
			if reached[file.Path], m.Files = true, []string{file.Name}; c.Name == "" {
				matches = append(matches, m)
			} else {
				together = append(together, file.Name)
			}
		}
	}
	// The controls of a named rule count the event once, however many files it has.
	if m.Files = together; len(together) > 0 {
		matches = append(matches, m)
	}
	return matches
}
