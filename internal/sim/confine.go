package sim

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/fileserver"
	"github.com/natron/natron/internal/fleet/keys"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/saltbridge/handover"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type anyArgs struct {
	Args   value.List `arg:"*"`
	Kwargs value.Map  `arg:"**"`
}

// confine gives templates and steps their functions. The compiler reads how states are
// declared, so the templates' host has the real ones; nothing that they may call runs a state.
func (s *Sim) confine(host *orchestrate.Host, files *tree.Tree, checkReturner func(name string) error) {
	// What is given nothing to work with is only there for its declaration.
	all := slices.Concat(
		builtin.Functions(builtin.Deps{Tree: files, Logger: slog.New(slog.DiscardHandler), Pillar: s.pillar.Fetch}),
		runners.Functions(noRuns{s}), runners.FleetFunctions(fleet{s}, fleet{s}, nil, checkReturner),
		keys.Functions(nil, ""), roster.Functions(&roster.Roster{}), fileserver.Functions(files),
		saltutil.SyncFunctions(saltutil.Deps{}, true),
	)
	var forTemplates, forSteps []orchestrate.Function
	for _, f := range all {
		forTemplates, forSteps = append(forTemplates, s.asCall(f)), append(forSteps, s.asStep(f))
	}
	s.stepHost = new(*host)
	outline := plugins.Outline{Files: plugins.Files{Tree: files, Env: s.site.Settings.Saltenv}}
	salts := handover.Outline{Settings: &s.site.Settings.SaltBridge, Own: orchestrate.NewRegistry(all...)}
	host.Functions = orchestrate.NewRegistry(forTemplates...).Or(standIns{outline, s.asCall}).Or(standIns{salts, s.asCall})
	s.stepHost.Functions = orchestrate.NewRegistry(forSteps...).Or(standIns{outline, s.asStep}).Or(standIns{salts, s.asStep})
}

// standIns take the place of plugins and of Salt's functions, which a simulation never runs.
type standIns struct {
	orchestrate.Fallback
	as func(orchestrate.Function) orchestrate.Function
}

func (s standIns) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	f, ok := s.Fallback.Lookup(kind, name)
	if ok {
		f = s.as(f)
	}
	return f, ok
}

// asCall returns what stands in for a function when a template calls it.
func (s *Sim) asCall(f orchestrate.Function) orchestrate.Function {
	names := append([]string{f.Name}, f.Aliases...)
	stub := slices.IndexFunc(names, s.world.Calls.Has)
	// A request for a runbook is read by calling its runner, which starts nothing.
	if f.Kind == orchestrate.State || f.Name == "state.orchestrate" || stub < 0 && isHarmless(f) {
		return f
	}
	return orchestrate.Define(f.About, func(ctx context.Context, call *orchestrate.Call, a anyArgs) (orchestrate.Result, error) {
		switch {
		case stub >= 0:
			s.Called[names[stub]] = true
			return orchestrate.Return(value.Marked(s.world.Calls.Get(names[stub]), value.Outside)), checkArguments(f, a.Args, a.Kwargs)
		case f.ReadOnly && family(f.Name) == "cp" && !namesServer(a):
			return callAlone(ctx, call, f, a)
		}
		return orchestrate.Result{}, s.refuse(f.Name)
	})
}

// isHarmless reports whether a template may call the real function. Being read-only is
// not enough: it must also run no command, need no master, and answer the same each time.
func isHarmless(f orchestrate.Function) bool {
	switch f.Name {
	case "saltutil.runner", "saltutil.wheel", "salt.cmd", "event.send", "event.fire_master":
		return true // they only pass a call on, or an event
	case "random.get_str", "random.rand_int", "random.sample", "random.shuffle", "test.sleep", "test.rand_sleep", "test.rand_str", "test.random_hash", "pillar.show_pillar":
		return false
	}
	switch family(f.Name) {
	case "cmd", "config", "defaults", "environ", "file", "fileserver", "grains", "hashutil", "log", "manage", "match", "minions",
		"network", "pillar", "random", "slsutil", "state", "sys", "test":
		return f.ReadOnly
	}
	return false
}

func namesServer(a anyArgs) (found bool) {
	value.MapStrings(Arguments(a.Args, a.Kwargs), func(s value.String) value.String {
		scheme, _, isURL := strings.Cut(s.Text(), "://")
		found = found || isURL && scheme != "salt" && scheme != "file"
		return s
	})
	return found
}

func (s *Sim) refuse(fun string) error {
	s.Refused[s.event] = fun
	return fmt.Errorf("a simulation does not call it; in a test, say what it returns with `calls: {%s: VALUE}`", fun)
}

// noRuns refuses the runs that a template asks for.
type noRuns struct{ *Sim }

func (n noRuns) Complete(_ context.Context, request orchestrate.Request, _ string) (orchestrate.Outcome, error) {
	return orchestrate.Outcome{}, n.refuse(request.Fun)
}

// Has reports whether [World.Calls] may have this name.
func (s *Sim) Has(name string) bool {
	return slices.ContainsFunc([]orchestrate.Kind{orchestrate.Module, orchestrate.Runner, orchestrate.Wheel}, func(kind orchestrate.Kind) bool {
		_, ok := s.stepHost.Functions.Lookup(kind, name)
		return ok
	})
}

// Functions lists the built-in names that [World.Calls] may have.
func (s *Sim) Functions() []string {
	all := s.stepHost.Functions
	return slices.Concat(all.Names(orchestrate.Module), all.Names(orchestrate.Runner), all.Names(orchestrate.Wheel))
}
