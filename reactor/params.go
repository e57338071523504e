package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Param is an input of a rule's runs.
type Param struct {
	Name string
	// Type is string, integer, number, boolean, list or map. Without one it is the Default's, or string.
	Type string
	// Without a Default the parameter must be given, unless it is Optional.
	Default  value.Value
	Optional bool
	// Choices, if any, are the values that it, or each item of a list, may have.
	Choices value.List
	Help    string
}

func (r *Rule) readParams(v value.Value) error {
	params, err := coerce.As[value.Map](v)
	for name, settings := range params.All() {
		p := Param{Name: fmt.Sprint(name)}
		var required *bool
		if typ, isShort := settings.(value.String); isShort {
			p.Type = typ.Text()
		} else if settings != nil {
			err := setAll(settings, ruleKey{"type", &p.Type}, ruleKey{"default", &p.Default}, ruleKey{"required", &required},
				ruleKey{"choices", &p.Choices}, ruleKey{"help", &p.Help}, ruleKey{"description", &p.Help})
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		p.Type, p.Optional = cmp.Or(p.Type, typeOf(p.Default)), required != nil && !*required
		r.Params = append(r.Params, p)
	}
	return err
}

var errUnknownType = errors.New("the type must be string, integer, number, boolean, list or map")

func (p Param) check(needsDefault bool) error {
	_, err := p.convert(value.Str(""))
	if !errors.Is(err, errUnknownType) {
		err = nil
	}
	for _, choice := range p.Choices.All() {
		if _, bad := p.convert(choice); err == nil && bad != nil && cmp.Or(p.Type, typeOf(p.Default)) != "list" {
			err = fmt.Errorf("choices: %w", bad)
		}
	}
	switch {
	case err == nil && p.Default != nil:
		_, err = p.accept(p.Default)
	case err == nil && needsDefault && !p.Optional:
		err = errors.New("it needs a default, as the clock gives no value")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	return nil
}

// convert also reads text, as a command line or a form gives it.
func (p Param) convert(v value.Value) (value.Value, error) {
	text, isText := v.(value.String)
	switch cmp.Or(p.Type, typeOf(p.Default)) {
	case "string", "str":
		return coerce.Text(v)
	case "integer", "int":
		n, err := coerce.Int(v)
		return value.Int(n), err
	case "number", "float":
		if n, err := coerce.Int(v); err == nil {
			return value.Int(n), nil
		}
		f, err := coerce.Float(v)
		return value.Float(f), err
	case "boolean", "bool":
		b, err := coerce.Bool(v)
		return value.Bool(b), err
	case "list":
		if isText && !strings.HasPrefix(text.Text(), "[") {
			return value.Marked(splitItems(text.Text()), text.Marks()), nil
		}
		return coerce.As[value.List](parsed(v))
	case "map", "dict":
		return coerce.As[value.Map](parsed(v))
	}
	return nil, errUnknownType
}

// typeOf keeps `default: false` from becoming the text "False", which holds in a template.
func typeOf(v value.Value) string {
	switch v.(type) {
	case value.Bool:
		return "boolean"
	case value.Int:
		return "integer"
	case value.Float:
		return "number"
	case value.List:
		return "list"
	case value.Map:
		return "map"
	}
	return "string"
}

func splitItems(text string) value.List {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return value.Strings(items...)
}

func parsed(v value.Value) value.Value {
	if text, isText := v.(value.String); isText {
		return value.Marked(callargs.ParseValue(text.Text()), text.Marks())
	}
	return v
}

func (p Param) accept(v value.Value) (value.Value, error) {
	v, err := p.convert(v)
	if err != nil || p.Choices.Len() == 0 {
		return v, err
	}
	for _, item := range callargs.List(v).All() {
		if !slices.ContainsFunc(p.Choices.Items(), func(choice value.Value) bool { return value.Equal(item, choice) || spellKey(item) == spellKey(choice) }) {
			return nil, fmt.Errorf("got %s, want one of %s", value.JSON(item), p.Choices)
		}
	}
	return v, nil
}

// fillParams checks the parameters in a pillar, and adds the defaults. Those in late come later.
// written is the pillar as the rule has it.
func fillParams(params []Param, pillar, late, written value.Map) (value.Map, error) {
	var errs []error
	for _, p := range params {
		v := pillar.Get(p.Name)
		if v == nil {
			v = p.Default
		}
		if v == nil || late.Has(p.Name) {
			if !p.Optional && !late.Has(p.Name) {
				why := ""
				if source := written.Get(p.Name); pillar.Has(p.Name) && expression.Holds(source) {
					why = fmt.Sprintf(", as %v is nil", source)
				}
				errs = append(errs, fmt.Errorf("parameter %q is missing%s", p.Name, why))
			}
			continue
		}
		v, err := p.accept(v)
		if pillar = pillar.With(p.Name, v); err != nil {
			errs = append(errs, fmt.Errorf("parameter %q: %w", p.Name, err))
		}
	}
	return pillar, errors.Join(errs...)
}

// ErrUnknownRule is wrapped by the error for a name that no rule has.
var ErrUnknownRule = errors.New("there is no rule")

// Trigger checks the parameters, and returns the event that starts a rule by hand.
func (r *Rules) Trigger(name string, params value.Map, user string) (Event, error) {
	i, ok := r.byName[name]
	if !ok {
		return Event{}, fmt.Errorf("%w called %q%s", ErrUnknownRule, name, suggest.Hint(name, slices.Collect(maps.Keys(r.byName))))
	}
	rule := &r.rules[i]
	var names []string
	for _, p := range rule.Params {
		names = append(names, p.Name)
	}
	for k := range params.Without(names...).All() {
		hint := cmp.Or(suggest.Hint(fmt.Sprint(k), names), "; it has "+cmp.Or(strings.Join(names, ", "), "none"))
		return Event{}, fmt.Errorf("rule %q has no parameter %q%s", name, fmt.Sprint(k), hint)
	}
	event := Event{Tag: eventtag.Start(eventtag.FromHand, name), Source: eventtag.FromHand, Data: value.NewMap(value.F("params", params), value.F("user", value.MarkedStr(user, value.Outside)))}
	if m := rule.decide(&matching{Event: event, byHand: true})[0]; m.Outcome != Ran {
		return Event{}, fmt.Errorf("rule %q: %s", name, m.Detail)
	}
	return event, nil
}
