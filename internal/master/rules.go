package master

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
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
			faults = append(faults, locate(errors.Join(err, furtherFaults(rule, entry, err)), []config.Located{entry})...)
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

// furtherFaults compiles what could be read of a faulty rule. It returns the faults of the
// keys that were read, as the rest may only follow from those that were not.
func furtherFaults(rule reactor.Rule, entry config.Located, unread error) error {
	keys, _ := entry.Value.(value.Map)
	for _, fault := range ruleErrors(unread) {
		keys = keys.Without(fault.Key)
	}
	_, err := reactor.Compile(rule)
	var further []error
	for _, fault := range ruleErrors(err) {
		if keys.Has(fault.Key) {
			further = append(further, fault)
		}
	}
	return errors.Join(further...)
}

// ruleErrors lists what an error of [reactor.ParseRule] or [reactor.Compile] joins.
func ruleErrors(err error) (faults []*reactor.RuleError) {
	for _, part := range errs.Parts(err) {
		if fault, ok := errors.AsType[*reactor.RuleError](part); ok {
			faults = append(faults, fault)
		}
	}
	return faults
}

// locate gives each [*reactor.RuleError] in err its file and line.
func locate(err error, places []config.Located) (faults []error) {
	for _, fault := range ruleErrors(err) {
		place := places[fault.Rule]
		line := place.Line()
		if keys, _ := place.Value.(value.Map); keys.Has(fault.Key) {
			line = place.Line(value.Str(fault.Key))
		}
		faults = append(faults, &config.Fault{File: place.File, Line: line, Err: fault})
	}
	return faults
}
