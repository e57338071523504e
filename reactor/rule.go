package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Rule says which events start what. It has one of Orchestrate, React and Runner.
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
	// Runner is a runner function to call.
	Runner *Call
	// Pillar is given to the run, or shown to the reaction files. Its strings
	// may hold $[[ expr ]].
	Pillar value.Map
	// TrustEventText lets the event's text be YAML and shell syntax, as in Salt.
	TrustEventText bool

	// MaxAge passes over an event that is older than this when it is matched.
	MaxAge time.Duration
	// Each is an expression for a list. Each item of it counts as an event of its own.
	Each string
	// Key is an expression. The Controls apply to each of its values apart.
	Key      string
	Controls Controls

	// Cron starts the rule by the clock, in the Timezone, which defaults to the machine's.
	Cron, Timezone string
	// Next, if set, gives the ticks as [Schedule.Next] does. Cron then only describes
	// them, and must change whenever they do.
	Next func(after time.Time) time.Time
	// Params are checked, and given to the run as pillar.
	Params []Param
}

// Call is a function with its arguments.
type Call struct {
	Fun    string     `pack:"fun"`
	Args   value.List `pack:"args"`
	Kwargs value.Map  `pack:"kwargs"`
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
	field any // a pointer that coerce can fill, or a function that reads the value
}

func (r *Rule) keys() []ruleKey {
	return []ruleKey{
		{"name", &r.Name}, {"tag", &r.Tags}, {"when", readExpression(&r.When)}, {"orchestrate", &r.Orchestrate},
		{"react", &r.React}, {"pillar", &r.Pillar}, {"trust_event_text", &r.TrustEventText},
		{"max_age", &r.MaxAge}, {"each", readExpression(&r.Each)}, {"key", readExpression(&r.Key)},
		{"threshold", r.Controls.readThreshold},
		{"debounce", r.Controls.readDebounce}, {"throttle", &r.Controls.Throttle}, {"concurrency", r.Controls.readConcurrency},
		{"cron", &r.Cron}, {"timezone", &r.Timezone}, {"params", r.readParams},
	}
}

// readExpression refuses an empty one, which would let every event through.
func readExpression(source *string) func(value.Value) error {
	return func(v value.Value) error {
		if b, ok := v.(value.Bool); ok {
			v = value.Str(strconv.FormatBool(bool(b)))
		}
		text, err := coerce.Text(v)
		switch bare := strings.TrimSpace(text.Text()); {
		case err != nil:
			return err
		case bare == "":
			return errors.New("it is empty; write an expression, or leave the key out")
		case strings.HasPrefix(bare, "{{"), strings.HasPrefix(bare, "$[["):
			return errors.New(`write the expression bare, without {{ }} or $[[ ]], as in data.post.ref == "main"`)
		}
		*source = text.Text()
		return nil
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
		if err := set(rule.keys(), fmt.Sprint(k), v); err != nil {
			errs = append(errs, &RuleError{Key: fmt.Sprint(k), Err: err})
		}
	}
	rule.Name = cmp.Or(rule.Name, strings.Join(slices.Concat(rule.Orchestrate, rule.React), ","), strings.Join(rule.Tags, ","))
	return rule, errors.Join(errs...)
}

// set stores a value under one of the keys. Without a near miss, its error lists them.
func set(keys []ruleKey, name string, v value.Value) error {
	var names []string
	for _, key := range keys {
		if names = append(names, key.name); key.name == name {
			return coerce.Store(key.field, v)
		}
	}
	return coerce.UnknownKey(name, names)
}

// setAll reads a map of settings.
func setAll(v value.Value, keys ...ruleKey) error {
	m, err := coerce.As[value.Map](v)
	for k, v := range m.All() {
		if err := set(keys, fmt.Sprint(k), v); err != nil {
			return fmt.Errorf("%s: %w", k, err)
		}
	}
	return err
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
