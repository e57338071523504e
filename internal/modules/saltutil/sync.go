package saltutil

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// saltKinds are the kinds of module that Salt syncs, in its order.
func saltKinds(form orchestrate.Kind) []string {
	if form == orchestrate.Runner {
		return strings.Fields(`clouds modules states grains renderers returners output proxymodules runners wheel engines thorium
			queues pillar utils sdb cache fileserver tops tokens serializers executors roster`)
	}
	return strings.Fields(`clouds beacons modules states sdb grains renderers returners output utils log_handlers executors
		proxymodules engines thorium serializers matchers`)
}

// Delivered lists the kinds of plugin that go to minions.
func Delivered() []string { return []string{"modules", "states", "grains"} }

type syncArgs struct {
	Saltenv   value.Value `arg:"saltenv" help:"the environments, of which the later wins; by default base and those that the top file gives the minion"`
	Refresh   bool        `arg:"refresh" default:"True" help:"read the grains anew, and after grains or all, the pillar"`
	Whitelist value.Value `arg:"extmod_whitelist" help:"the only plugins to have: a list, or a map of lists by kind"`
	Blacklist value.Value `arg:"extmod_blacklist" help:"plugins not to have, in the same form"`
}

type stepArgs struct {
	Name value.Value `arg:"name" help:"makes no difference"`
	syncArgs
}

// SyncFunctions returns saltutil.sync_all and its kin: as modules, as states, and on a master as runners.
func SyncFunctions(d Deps, master bool) []orchestrate.Function {
	functions := slices.Concat(d.syncFunctions(orchestrate.Module), d.syncFunctions(orchestrate.State))
	if master {
		functions = append(functions, d.syncFunctions(orchestrate.Runner)...)
	}
	return functions
}

func (d Deps) syncFunctions(form orchestrate.Kind) []orchestrate.Function {
	define := func(kind, help string, aliases ...string) orchestrate.Function {
		a := about("sync_"+kind, help, aliases...)
		if a.Kind = form; form == orchestrate.State {
			return orchestrate.Define(a, func(ctx context.Context, call *orchestrate.Call, a stepArgs) (orchestrate.Result, error) {
				return d.syncStep(ctx, call, kind, a.syncArgs)
			})
		}
		return orchestrate.Define(a, func(ctx context.Context, _ *orchestrate.Call, a syncArgs) (orchestrate.Result, error) {
			changed, err := d.sync(ctx, kind, a)
			if kind != "all" {
				return orchestrate.Return(value.Strings(changed[kind]...)), err
			}
			var all value.MapBuilder
			for _, kind := range saltKinds(form) {
				all.Set(kind, value.Strings(changed[kind]...))
			}
			return orchestrate.Return(all.Map()), err
		})
	}
	var functions []orchestrate.Function
	for _, kind := range append(Delivered(), "all") {
		help := "Bring the master's plugins in _" + kind + " to this minion, and name those that came, changed or went."
		if form == orchestrate.Runner {
			help = "Read the master's grains anew. Its other plugins need no sync: edits show at once."
		} else if kind == "all" {
			help = "Bring the master's plugins to this minion, and name those that came, changed or went, by kind."
		}
		functions = append(functions, define(kind, help))
	}
	others := []string{"saltutil.sync_outputters"}
	for _, kind := range saltKinds(form) {
		if kind != "utils" && !slices.Contains(Delivered(), kind) {
			others = append(others, "saltutil.sync_"+kind)
		}
	}
	return append(functions, define("utils", "Read the grains anew, and sync nothing.", others...))
}

func (d Deps) syncStep(ctx context.Context, call *orchestrate.Call, kind string, a syncArgs) (orchestrate.Result, error) {
	if call.Test {
		return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Str("The plugins would be synced")}, nil
	}
	changed, err := d.sync(ctx, kind, a)
	result := orchestrate.Result{Comment: value.Str("The plugins are up to date")}
	for _, kind := range Delivered() {
		if len(changed[kind]) > 0 {
			result.Changes, result.Comment = result.Changes.With(kind, value.Strings(changed[kind]...)), value.Str("The plugins were synced")
		}
	}
	return result, err
}

func (d Deps) sync(ctx context.Context, kind string, a syncArgs) (changed map[string][]string, err error) {
	c := plugins.Choice{Kinds: slices.DeleteFunc(Delivered(), func(k string) bool { return k != kind && kind != "all" })}
	if c.Envs, err = names(a.Saltenv); err != nil {
		return nil, fmt.Errorf("saltenv: %w", err)
	}
	white, err := byKind(a.Whitelist)
	if err != nil {
		return nil, fmt.Errorf("extmod_whitelist: %w", err)
	}
	black, err := byKind(a.Blacklist)
	if err != nil {
		return nil, fmt.Errorf("extmod_blacklist: %w", err)
	}
	c.Allows = func(kind, family string) bool {
		only, limited := white[kind]
		return (!limited || slices.Contains(only, family)) && !slices.Contains(black[kind], family)
	}
	if d.Sync != nil && len(c.Kinds) > 0 {
		if changed, err = d.Sync(ctx, c); err != nil {
			return nil, err
		}
	}
	if a.Refresh {
		err = d.refresh(ctx, slices.Contains(c.Kinds, "grains"))
	}
	return changed, err
}

// byKind reads a list for all kinds, or a map with one for each.
func byKind(v value.Value) (_ map[string][]string, err error) {
	lists := map[string][]string{}
	for _, kind := range Delivered() {
		own := v
		if m, ok := v.(value.Map); ok {
			own = m.Get(kind)
		}
		if own == nil {
			continue
		}
		if lists[kind], err = names(own); err != nil {
			return nil, err
		}
	}
	return lists, nil
}

// names reads a list, or text with commas.
func names(v value.Value) ([]string, error) {
	if v == nil {
		return nil, nil
	}
	items, err := coerce.Strings(v)
	return strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' || r == ' ' }), err
}
