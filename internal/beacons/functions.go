package beacons

import (
	"context"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type listArgs struct {
	YAML   bool `arg:"return_yaml" default:"True" help:"return YAML text, and not a map"`
	Pillar bool `arg:"include_pillar" default:"True" help:"list those from pillar"`
	Opts   bool `arg:"include_opts" default:"True" help:"list those from the settings"`
}

// Functions returns the family.
func Functions(settings *config.Common) []orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Module, Name: "beacons.list", Help: "List this minion's beacons.", ReadOnly: true, Idempotent: true}
	return []orchestrate.Function{orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a listArgs) (orchestrate.Result, error) {
		own, pillar := settings, call.Pillar
		if !a.Opts {
			own = new(config.Common)
		}
		if !a.Pillar {
			pillar = value.Map{}
		}
		all, err := own.Merged(Setting, pillar)
		if a.YAML {
			return orchestrate.Return(saltyaml.Dump(value.NewMap(value.F(Setting, all)), saltyaml.DumpOptions{SortKeys: true})), err
		}
		return orchestrate.Return(all), err
	})}
}
