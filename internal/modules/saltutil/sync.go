package saltutil

import (
	"context"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// kinds are the kinds of Python module that Salt syncs, in its order.
func kinds() []string {
	return []string{
		"clouds", "beacons", "modules", "states", "sdb", "grains", "renderers", "returners", "output",
		"utils", "log_handlers", "executors", "proxymodules", "engines", "thorium", "serializers", "matchers",
	}
}

type syncArgs struct {
	Saltenv   value.Value `arg:"saltenv" help:"makes no difference: nothing is synced"`
	Refresh   bool        `arg:"refresh" default:"True" help:"refresh what Salt would"`
	Whitelist value.Value `arg:"extmod_whitelist" help:"makes no difference"`
	Blacklist value.Value `arg:"extmod_blacklist" help:"makes no difference"`
}

// syncFunctions sync nothing, as natron runs no Python. Files call them for the refresh.
func (d Deps) syncFunctions() []orchestrate.Function {
	var all value.MapBuilder
	var functions []orchestrate.Function
	for _, kind := range kinds() {
		all.Set(kind, value.List{})
		a := about("sync_"+kind, "Read the grains anew, and return an empty list: there are no Python modules to sync.")
		if kind == "output" {
			a.Aliases = []string{"saltutil.sync_outputters"}
		}
		functions = append(functions, orchestrate.Define(a, d.sync(value.List{}, kind == "grains")))
	}
	a := about("sync_all", "Refresh the grains and the pillar, and return empty lists: there are no Python modules to sync.")
	return append(functions, orchestrate.Define(a, d.sync(all.Map(), true)))
}

func (d Deps) sync(synced value.Value, pillar bool) func(context.Context, *orchestrate.Call, syncArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, a syncArgs) (_ orchestrate.Result, err error) {
		if a.Refresh {
			err = d.refresh(ctx, pillar)
		}
		return orchestrate.Return(synced), err
	}
}
