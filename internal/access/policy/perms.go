package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// ParsePerms reads one of Salt's permission lists. Under "@natron" it takes scopes.
func ParsePerms(list value.Value) ([]Permit, error) {
	var permits []Permit
	for _, item := range callargs.List(list).All() {
		more, err := parsePerm(item)
		if err != nil {
			return nil, fmt.Errorf("the permission %s: %w", value.JSON(item), err)
		}
		permits = append(permits, more...)
	}
	return permits, nil
}

func parsePerm(item value.Value) ([]Permit, error) {
	name, inner, err := entry(item)
	module, onMaster := strings.CutPrefix(name, "@")
	_, bare := item.(value.String)
	switch {
	case err != nil:
		return nil, err
	case name == "@natron":
		scopes, err := coerce.Strings(inner)
		if err != nil || len(scopes) == 0 {
			return nil, errors.New("want a list of scopes")
		}
		return ParseScopes(scopes...)
	case bare && !onMaster:
		return functions(item, Permit{Verb: Exec, Target: Everywhere}, "")
	case !onMaster:
		return functions(inner, Permit{Verb: Exec, Target: name}, "")
	case bare:
		inner = value.Str(".*")
	}
	if verb := Verb(strings.TrimSuffix(module, "s")); verb == Runner || verb == Wheel {
		return functions(inner, Permit{Verb: verb}, "")
	}
	runners, err := functions(inner, Permit{Verb: Runner}, module+".")
	wheels, _ := functions(inner, Permit{Verb: Wheel}, module+".") // it fails as the other does
	return append(runners, wheels...), err
}

// entry reads a name, or a map with one key.
func entry(item value.Value) (name string, inner value.Value, err error) {
	if m, ok := item.(value.Map); ok && m.Len() == 1 {
		for k, v := range m.All() {
			item, inner = k, v
		}
		if inner == nil {
			return "", nil, errors.New("nothing follows the colon")
		}
	}
	text, ok := item.(value.String)
	if !ok || text.Len() == 0 {
		return "", nil, errors.New("want a name, or a map with one key")
	}
	return text.Text(), inner, nil
}

// functions makes a permit like base for each pattern. As in Salt, a pattern needs
// to match only the start of the name after prefix.
func functions(list value.Value, base Permit, prefix string) ([]Permit, error) {
	var permits []Permit
	for _, item := range callargs.List(list).All() {
		pattern, limits, err := entry(item)
		if err != nil {
			return nil, err
		}
		re, err := compile("^"+regexp.QuoteMeta(prefix), pattern, "")
		if err != nil {
			return nil, err
		}
		p := base
		p.covers = re.MatchString
		if limits != nil {
			if p.limits, err = parseLimits(limits); err != nil {
				return nil, fmt.Errorf("%s: %w", pattern, err)
			}
		}
		permits = append(permits, p)
	}
	return permits, nil
}

func compile(before, pattern, after string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil { // alone, so that it cannot close our group
		return nil, err
	}
	return regexp.Compile(before + "(?:" + pattern + ")" + after)
}

// limit has a pattern for every argument of a call. A nil one takes any value.
type limit struct {
	args   []*regexp.Regexp
	kwargs map[string]*regexp.Regexp
}

func parseLimits(v value.Value) ([]limit, error) {
	var limits []limit
	for _, item := range callargs.List(v).All() {
		l, err := parseLimit(item)
		if err != nil {
			return nil, err
		}
		limits = append(limits, l)
	}
	if len(limits) == 0 {
		return nil, errors.New("the list of limits is empty")
	}
	return limits, nil
}

func parseLimit(v value.Value) (limit, error) {
	l := limit{kwargs: map[string]*regexp.Regexp{}}
	fields, isMap := v.(value.Map)
	args, isList := fields.Get("args").(value.List)
	kwargs, hasNames := fields.Get("kwargs").(value.Map)
	if !isMap || fields.Without("args", "kwargs").Len() > 0 || isList != fields.Has("args") || hasNames != fields.Has("kwargs") {
		return l, errors.New("want a list under args, a map under kwargs, and nothing else")
	}
	for _, pattern := range args.All() {
		re, err := whole(pattern)
		if err != nil {
			return l, err
		}
		l.args = append(l.args, re)
	}
	for name, pattern := range kwargs.All() {
		re, err := whole(pattern)
		if err != nil {
			return l, err
		}
		l.kwargs[pyfmt.Str(name).Text()] = re
	}
	return l, nil
}

func whole(pattern value.Value) (*regexp.Regexp, error) {
	if pattern == nil {
		return nil, nil
	}
	return compile("^", pyfmt.Str(pattern).Text(), "$")
}

// fits is stricter than Salt, where a limit of "uptime" lets "uptime; reboot" through,
// and any further argument.
func (l limit) fits(args value.List, kwargs value.Map) bool {
	if _, disguised := callargs.Keywords(args); disguised.Len() > 0 || args.Len() != len(l.args) || kwargs.Len() != len(l.kwargs) {
		return false
	}
	matches := func(re *regexp.Regexp, v value.Value) bool { return re == nil || re.MatchString(pyfmt.Str(v).Text()) }
	for i, re := range l.args {
		if !matches(re, args.At(i)) {
			return false
		}
	}
	for name, re := range l.kwargs {
		if !kwargs.Has(name) || !matches(re, kwargs.Get(name)) {
			return false
		}
	}
	return true
}
