package check

import (
	"slices"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// noteOutputs warns where an argument reads a field that steps do not have. It would be null, and so quietly false.
func (s *steps) noteOutputs(at path, key string, v value.Value) {
	var paths []expression.Path
	if template, err := expression.CompileTemplate(v, highstate.MatchVariables()...); err == nil {
		paths = template.Paths()
	}
	if key == "when" || key == "match" {
		if e, err := expression.Compile(textOf(v), highstate.MatchVariables()...); err == nil {
			paths = e.Paths()
		}
	}
	for _, p := range paths {
		if len(p) < 3 || textOf(p[0]) != "steps" {
			continue
		}
		if hint := outputHint(p[:2], textOf(p[2])); hint != "" {
			s.notef(at, Warning, "a step has no %s%s", p[2], hint)
		}
	}
}

// outputHint is empty for a field that is right, and for one that a function may add.
func outputHint(step expression.Path, field string) string {
	fields := []string{"ran", "result", "changes", "comment", "minions", "events"}
	switch {
	case slices.Contains(fields, field):
		return ""
	case slices.Contains([]string{"ok", "failed", "lost", "unknown", "not_attempted"}, field):
		return "; whether it succeeded is " + step.String() + ".result, and its minions are in " + step.String() + ".minions." + field
	case slices.Contains([]string{"stdout", "stderr", "retcode"}, field):
		return "; a command's is " + step.String() + ".changes." + field
	}
	return suggest.Hint(field, fields)
}
