package pkg

import (
	"context"
	"maps"
	"slices"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type someUpgradesArgs struct {
	upgradeArgs
	Pkgs value.Value `arg:"pkgs" help:"the packages to upgrade; by default all"`
}

// pending returns the upgrades that the arguments ask for.
func (s *session) pending(ctx context.Context, args someUpgradesArgs) (picks []pick, err error) {
	var wants []want
	if args.Pkgs != nil {
		if wants, err = (targetArgs{Pkgs: args.Pkgs}).wants(s.have); err != nil {
			return nil, err
		}
	}
	if err := s.refresh(ctx, args.repoArgs); err != nil {
		return nil, err
	}
	versions, err := s.manager.upgrades(ctx, s.have, args.upgradeArgs)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if args.Pkgs == nil || slices.Contains(wantNames(wants), name) {
			picks = append(picks, pick{name: name, version: versions[name]})
		}
	}
	return picks, err
}

func (s *session) upgrade(ctx context.Context, picks []pick, args someUpgradesArgs) (value.Map, error) {
	if args.Pkgs != nil || len(picks) == 0 {
		return s.install(ctx, picks, args.changeArgs)
	}
	err := s.after(ctx, s.manager.upgrade(ctx, args.upgradeArgs))
	return s.changes(), err
}

func upgrade(ctx context.Context, s *session, args someUpgradesArgs) (orchestrate.Result, error) {
	args.repoArgs = args.refreshing(true)
	picks, err := s.pending(ctx, args)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return outcome(s.upgrade(ctx, picks, args))
}

func listUpgrades(ctx context.Context, s *session, args upgradeArgs) (orchestrate.Result, error) {
	args.repoArgs = args.refreshing(true)
	if args.DistUpgrade == nil {
		args.DistUpgrade = new(true)
	}
	picks, err := s.pending(ctx, someUpgradesArgs{upgradeArgs: args})
	var versions value.MapBuilder
	for _, p := range picks {
		versions.Put(host.Text(p.name), host.Text(p.version))
	}
	return host.Return(versions.Map(), err)
}

type uptodateArgs struct {
	Name value.String `arg:"name" help:"any word"`
	someUpgradesArgs
}

func uptodate(ctx context.Context, s *session, args uptodateArgs) (orchestrate.Result, error) {
	var r host.Report
	args.repoArgs = args.refreshing(false)
	picks, err := s.pending(ctx, args.someUpgradesArgs)
	switch {
	case err != nil:
	case len(picks) == 0:
		r.Say("System is already up-to-date")
	case s.call.Test:
		r.Would("System update will be performed")
		for _, p := range picks {
			r.Change(p.name, host.OldNew(s.have.version(p.name, complete), host.Text(p.version)))
		}
	default:
		var changes value.Map
		if changes, err = s.upgrade(ctx, picks, args.someUpgradesArgs); err == nil {
			r.Say("Upgrade ran successfully")
		}
		r.Changes(changes)
	}
	return r.Result(err)
}
