package schedule

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type listArgs struct {
	All      bool   `arg:"show_all" help:"no effect, as natron has no hidden jobs"`
	Disabled bool   `arg:"show_disabled" default:"True" help:"list those that are not enabled, too"`
	Where    string `arg:"where" help:"list only those from opts, or from pillar"`
	YAML     bool   `arg:"return_yaml" default:"True" help:"return YAML text, and not a map"`
}

// Functions returns the family.
func Functions(settings *config.Common) []orchestrate.Function {
	about := orchestrate.About{
		Kind: orchestrate.Module, Name: "schedule.list", Help: "List this minion's scheduled jobs.",
		ReadOnly: true, Idempotent: true, Unsupported: []string{"offline"},
	}
	return []orchestrate.Function{orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a listArgs) (orchestrate.Result, error) {
		jobs, err := a.list(settings, call.Pillar)
		if a.YAML {
			return orchestrate.Return(saltyaml.Dump(value.NewMap(value.F(Setting, jobs)), saltyaml.DumpOptions{SortKeys: true})), err
		}
		return orchestrate.Return(jobs), err
	})}
}

func (a listArgs) list(settings *config.Common, pillar value.Map) (value.Map, error) {
	switch a.Where {
	case "":
	case "opts":
		pillar = value.Map{}
	case "pillar":
		settings = new(config.Common)
	default:
		return value.Map{}, fmt.Errorf("where is %q, and must be opts or pillar", a.Where)
	}
	all, err := settings.Merged(Setting, pillar)
	var jobs value.MapBuilder
	for name, v := range all.All() {
		if job, ok := v.(value.Map); ok {
			job = value.NewMap(value.F("name", name), value.F("enabled", value.Bool(true))).Merge(job)
			if enabled, _ := coerce.Bool(job.Get("enabled")); !enabled && !a.Disabled {
				continue
			}
			v = job
		}
		jobs.Put(name, v)
	}
	return jobs.Map(), err
}
