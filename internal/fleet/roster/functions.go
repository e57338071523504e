package roster

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the runners cache.*, mine.get and pillar.show_pillar, and the
// module function mine.get for templates on the master.
func Functions(r *Roster) []orchestrate.Function {
	reads := func(kind orchestrate.Kind, name, help string) orchestrate.About {
		return orchestrate.About{Kind: kind, Name: name, Help: help, ReadOnly: true, Idempotent: true}
	}
	const mineHelp = "Return what the targeted minions have put in the mine."
	return []orchestrate.Function{
		orchestrate.Define(reads(orchestrate.Runner, "cache.grains", "Return the grains that minions last sent."), r.shower(r.cachedGrains, "cache.grains")),
		orchestrate.Define(reads(orchestrate.Runner, "cache.pillar", "Return minions' pillars, as targets see them."), r.shower(r.pillarOf, "")),
		orchestrate.Define(reads(orchestrate.Runner, "cache.mine", "Return all that minions have in the mine."), r.shower(r.cachedMine, "cache.mine")),
		r.clearer("cache.clear_all", "Forget minions' grains, mine and cached pillar.", r.clearAll),
		r.clearer("cache.clear_grains", "Forget minions' grains, until their next heartbeat.", r.clearGrains),
		r.clearer("cache.clear_pillar", "Forget what is cached of minions' pillars.", r.clearPillar),
		r.clearer("cache.clear_mine", "Forget what minions have in the mine.", r.mines.delete),
		orchestrate.Define(reads(orchestrate.Runner, "mine.get", mineHelp), r.mineGet),
		orchestrate.Define(reads(orchestrate.Module, "mine.get", mineHelp), r.mineGet),
		orchestrate.Define(reads(orchestrate.Runner, "pillar.show_pillar", "Compile a minion's pillar."), r.showPillar),
	}
}

type targetArgs struct {
	Target value.Value `arg:"tgt" help:"the minions"`
	Type   string      `arg:"tgt_type|expr_form" default:"glob" help:"how tgt is matched"`
}

// shower returns a runner that maps the targeted minions, or all, to what show gives for each.
// theirs, if set, is the runner that does the same for [Others].
func (r *Roster) shower(
	show func(context.Context, string) (value.Map, error), theirs string,
) func(context.Context, *orchestrate.Call, targetArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, args targetArgs) (orchestrate.Result, error) {
		if args.Target == nil {
			args = targetArgs{Target: value.Str("*")}
		}
		ids, _, err := r.Resolve(ctx, args.Target, args.Type, "")
		if err != nil {
			return orchestrate.Result{}, err
		}
		var shown value.MapBuilder
		for _, id := range ids {
			data, err := show(ctx, id)
			if err != nil {
				return orchestrate.Result{}, fmt.Errorf("minion %s: %w", id, err)
			}
			shown.Put(outside(id), data)
		}
		var others value.Map
		if theirs != "" {
			others, err = r.askOthers(ctx, theirs, args.Target, args.Type)
		}
		return orchestrate.Return(joined(shown.Map(), others)), err
	}
}

func (r *Roster) cachedGrains(_ context.Context, id string) (value.Map, error) {
	m, _ := r.minions.get(id)
	return m.Grains, nil
}

func (r *Roster) cachedMine(_ context.Context, id string) (value.Map, error) {
	m, _ := r.mines.get(id)
	return m.Entries, nil
}

// clearer defines a runner that drops something of each targeted minion.
func (r *Roster) clearer(name, help string, drop func(context.Context, string) error) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Runner, Name: name, Help: help, Idempotent: true}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, args targetArgs) (orchestrate.Result, error) {
		if args.Target == nil {
			return orchestrate.Result{}, errors.New("tgt is missing; '*' means every minion")
		}
		ids, _, err := r.Resolve(ctx, args.Target, args.Type, "")
		if err != nil {
			return orchestrate.Result{}, err
		}
		if call.Test {
			return orchestrate.Result{Verdict: orchestrate.WouldChange, Value: value.Bool(true)}, nil
		}
		for _, id := range ids {
			if err := drop(ctx, id); err != nil {
				return orchestrate.Result{}, err
			}
		}
		return orchestrate.Return(value.Bool(true)), nil
	})
}

type mineArgs struct {
	Target  value.Value `arg:"tgt,required" help:"the minions whose entries to return"`
	Names   value.Value `arg:"fun,required" help:"an entry's name; several, in a list or with commas, give a map by name"`
	Type    string      `arg:"tgt_type|expr_form" default:"glob" help:"how tgt is matched"`
	Exclude bool        `arg:"exclude_minion" help:"leave out the caller's own entries"`
}

// mineGet reads the mine as the caller: the master, or in a pillar file the minion whose pillar it is.
func (r *Roster) mineGet(ctx context.Context, call *orchestrate.Call, args mineArgs) (orchestrate.Result, error) {
	names, byName, err := callargs.MineNames(args.Names)
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf("fun: %w", err)
	}
	id, _ := call.Opts.Get("id").(value.String)
	reader := target.Facts{ID: id.Text(), Grains: call.Grains, Pillar: func() value.Map { return call.Pillar }}
	data, err := r.readMine(ctx, wire.MineQuery{Target: args.Target, TargetType: args.Type, Names: names},
		func(t *target.Target) bool { return t.Match(reader) })
	if err != nil {
		return orchestrate.Result{}, err
	}
	var found value.MapBuilder
	for name, v := range data.All() {
		entries := v.(value.Map)
		if args.Exclude {
			entries = entries.Without(reader.ID)
		}
		if !byName {
			return orchestrate.Return(entries), nil
		}
		if entries.Len() > 0 {
			found.Put(name, entries)
		}
	}
	return orchestrate.Return(found.Map()), nil
}

type showPillarArgs struct {
	Minion    string    `arg:"minion" default:"*" help:"an id; the default gives what the top file has for every minion"`
	Saltenv   string    `arg:"saltenv" help:"the environment that the files see as saltenv"`
	Pillarenv string    `arg:"pillarenv" help:"the one environment to compile"`
	Grains    value.Map `arg:"**" help:"grains to lay over the minion's own"`
}

func (r *Roster) showPillar(ctx context.Context, _ *orchestrate.Call, args showPillarArgs) (orchestrate.Result, error) {
	if args.Minion != "*" {
		if err := wire.CheckID(args.Minion); err != nil {
			return orchestrate.Result{}, fmt.Errorf("minion: %w", err)
		}
	}
	m, _ := r.minions.get(args.Minion)
	if m.Grains.Len() == 0 {
		m.Grains = value.NewMap(value.F("fqdn", outside(args.Minion)))
	}
	grains := m.Grains.Builder()
	for name, v := range args.Grains.All() {
		grains.Put(name, v)
	}
	data, err := r.options.Pillar.Compile(ctx, pillar.Request{ID: args.Minion, Grains: grains.Map(), Saltenv: args.Saltenv, Pillarenv: args.Pillarenv})
	return orchestrate.Return(data), err
}
