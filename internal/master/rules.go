package master

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Rules compiles the reactor and schedule settings. Its error joins a [*config.Fault] for each
// fault in any rule.
func Rules(settings *config.Master) (*reactor.Rules, error) {
	var rules []reactor.Rule
	var places []config.Located
	jobs, faults := readSchedule(settings)
	for _, entry := range settings.Reactor {
		rule, err := reactor.ParseRule(entry.Value)
		if err != nil {
			faults = append(faults, locate(err, []config.Located{entry})...)
			continue
		}
		rule.TrustEventText = rule.TrustEventText || settings.TrustEventText
		for i, name := range rule.React {
			if !strings.HasPrefix(name, "salt://") && !filepath.IsAbs(name) {
				rule.React[i] = filepath.Join(settings.Dir, name)
			}
		}
		rules, places = append(rules, rule), append(places, entry)
	}
	for _, job := range jobs {
		rules, places = append(rules, job.rule), append(places, job.place)
	}
	compiled, err := reactor.Compile(rules...)
	return compiled, errors.Join(append(faults, locate(err, places)...)...)
}

// locate gives each [*reactor.RuleError] in err its file and line.
func locate(err error, places []config.Located) (faults []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			faults = append(faults, locate(part, places)...)
		}
		return faults
	}
	fault, ok := errors.AsType[*reactor.RuleError](err)
	if !ok {
		return []error{err}
	}
	place := places[fault.Rule]
	line := place.Line()
	if keys, _ := place.Value.(value.Map); keys.Has(fault.Key) {
		line = place.Line(value.Str(fault.Key))
	}
	return []error{&config.Fault{File: place.File, Line: line, Err: fault}}
}
