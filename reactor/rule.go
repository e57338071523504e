package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Rule says which events start what. It has either Orchestrate or React.
type Rule struct {
	// Name identifies the rule in history. A rule without one is in Salt's form:
	// it goes by its tag, and a file that several such rules reach reacts once.
	Name string
	// Tags are globs, in which * also crosses slashes.
	Tags []string
	// When is a condition in the expr language, over tag, data and event.
	When string
	// Orchestrate names the runbooks of the run to start, as in "runbooks.deploy".
	Orchestrate []string
	// React names Salt reaction files: salt:// URLs, paths, or globs of either.
	React []string
	// Pillar is given to the run, or shown to the reaction files. Its strings
	// may hold $[[ expr ]].
	Pillar value.Map
	// TrustEventText lets the event's text be YAML and shell syntax, as in Salt.
	TrustEventText bool
}

// RuleError is a fault in one rule.
type RuleError struct {
	// Rule is the rule's index among those given to [Compile].
	Rule int
	// Key is the key at fault as it is spelt in YAML, or "" for the whole rule.
	Key string
	Err error
}

func (e *RuleError) Error() string {
	if e.Key == "" {
		return e.Err.Error()
	}
	return e.Key + ": " + e.Err.Error()
}

func (e *RuleError) Unwrap() error { return e.Err }

type ruleKey struct {
	name  string
	field any // a pointer that coerce can fill
}

func (r *Rule) keys() []ruleKey {
	return []ruleKey{
		{"name", &r.Name}, {"tag", &r.Tags}, {"when", &r.When}, {"orchestrate", &r.Orchestrate},
		{"react", &r.React}, {"pillar", &r.Pillar}, {"trust_event_text", &r.TrustEventText},
	}
}

// ParseRule reads one entry of the reactor setting, in either form. Its error
// joins a [*RuleError] for each fault.
func ParseRule(entry value.Value) (Rule, error) {
	m, ok := entry.(value.Map)
	if !ok || m.Len() == 0 {
		return Rule{}, &RuleError{Err: fmt.Errorf("a rule is a map, such as {TAG: [FILE]} or {name, tag, orchestrate}; got %s", value.JSON(entry))}
	}
	var rule Rule
	if m.Len() == 1 && !slices.ContainsFunc(rule.keys(), func(k ruleKey) bool { return m.Has(k.name) }) {
		return parseSaltRule(m)
	}
	var errs []error
	for k, v := range m.All() {
		if err := rule.set(fmt.Sprint(k), v); err != nil {
			errs = append(errs, &RuleError{Key: fmt.Sprint(k), Err: err})
		}
	}
	rule.Name = cmp.Or(rule.Name, strings.Join(slices.Concat(rule.Orchestrate, rule.React), ","), strings.Join(rule.Tags, ","))
	return rule, errors.Join(errs...)
}

func (r *Rule) set(name string, v value.Value) error {
	var names []string
	for _, key := range r.keys() {
		if key.name == name {
			return coerce.Into(reflect.ValueOf(key.field).Elem(), v)
		}
		names = append(names, key.name)
	}
	hint := suggest.Hint(name, names)
	if hint == "" {
		hint = "; a rule has " + strings.Join(names, ", ") + ", or else one tag with its files"
	}
	return errors.New("not a key of a rule" + hint)
}

func parseSaltRule(m value.Map) (rule Rule, err error) {
	for tag, files := range m.All() {
		rule.Tags = []string{fmt.Sprint(tag)}
		if rule.React, err = coerce.Strings(files); err != nil {
			return rule, &RuleError{Key: rule.Tags[0], Err: fmt.Errorf("the reaction files: %w", err)}
		}
	}
	return rule, nil
}
