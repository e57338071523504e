package check

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// noteHookFields warns where a rule for webhooks alone reads a field that their data never has.
func (c *checker) noteHookFields(entry config.Located, rule reactor.Rule) {
	isOther := func(tag string) bool { return !strings.HasPrefix(tag+"/", ingest.HookTag("")+"/") }
	if len(rule.Tags) == 0 || rule.Cron != "" || slices.ContainsFunc(rule.Tags, isOther) {
		return
	}
	roots := []string{"tag", "data", "event", "item", "events", "params"}
	for key, source := range map[string]string{"when": rule.When, "each": rule.Each, "key": rule.Key} {
		if e, err := expression.Compile(source, roots...); err == nil {
			c.noteHookPaths(place{Path: entry.File, Line: entry.Line(value.Str(key))}, e.Paths())
		}
	}
	for name, v := range rule.Pillar.All() {
		if t, err := expression.CompileTemplate(v, roots...); err == nil {
			c.noteHookPaths(place{Path: entry.File, Line: entry.Line(value.Str("pillar"), name)}, t.Paths())
		}
	}
}

func (c *checker) noteHookPaths(at place, paths []expression.Path) {
	fields := ingest.HookFields()
	// Every event has _stamp, and one that starts a rule by hand has params and user.
	known := append(ingest.HookFields(), "_stamp", "params", "user")
	for _, p := range paths {
		if textOf(p[0]) == "event" {
			p = p[1:]
		}
		if len(p) < 2 || textOf(p[0]) != "data" || slices.Contains(known, textOf(p[1])) {
			continue
		}
		c.findings = append(c.findings, findingf(at, Warning, "a webhook has no %s; a field of its body is data.post.%s%s",
			p[:2], p[1:], suggest.Hint(textOf(p[1]), fields)))
	}
}
