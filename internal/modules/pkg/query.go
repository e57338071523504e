package pkg

import (
	"context"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type refreshArgs struct {
	repoArgs
	Failhard bool `arg:"failhard" help:"fail if apt cannot fetch one of the lists"`
}

func refreshDB(ctx context.Context, s *session, args refreshArgs) (orchestrate.Result, error) {
	return host.Return(s.fetchLists(ctx, args.repoArgs, args.Failhard))
}

type listArgs struct {
	VersionsAsList bool `arg:"versions_as_list" help:"give each package's versions as a list"`
	Removed        bool `arg:"removed" help:"list the packages of which only the configuration is left"`
}

func (a listArgs) versions(have inventory, name string) value.Value {
	statuses := complete
	if a.Removed {
		statuses = configOnly
	}
	if a.VersionsAsList {
		return host.Texts(have.versions(name, statuses))
	}
	return have.version(name, statuses)
}

// matching adds the packages whose names match a glob.
func (a listArgs) matching(all *value.MapBuilder, have inventory, pattern string) {
	compiled := glob.Compile(pattern)
	for _, name := range have.names() {
		if versions := a.versions(have, name); compiled.Match(name) && value.Truth(versions) {
			all.Put(host.Text(name), versions)
		}
	}
}

func listPkgs(_ context.Context, s *session, args listArgs) (orchestrate.Result, error) {
	var all value.MapBuilder
	args.matching(&all, s.have, "*")
	return orchestrate.Return(all.Map()), nil
}

type versionArgs struct {
	Names value.List `arg:"*" help:"the packages"`
	listArgs
}

func installedVersion(_ context.Context, s *session, args versionArgs) (orchestrate.Result, error) {
	names, err := coerce.Texts(args.Names)
	if err != nil {
		return orchestrate.Result{}, err
	}
	var all value.MapBuilder
	for _, name := range names {
		text, err := guard.Pattern(name, "*?[")
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case glob.HasMeta(text):
			args.matching(&all, s.have, text)
		case len(names) == 1:
			return orchestrate.Return(args.versions(s.have, s.have.normal(text))), nil
		default:
			all.Put(name, args.versions(s.have, s.have.normal(text)))
		}
	}
	return orchestrate.Return(all.Map()), nil
}

type latestArgs struct {
	Names value.List `arg:"*" help:"the packages; several give a map"`
	repoArgs
	ShowInstalled bool `arg:"show_installed" help:"return the version even if it is installed"`
}

func latestVersion(ctx context.Context, s *session, args latestArgs) (orchestrate.Result, error) {
	wants, err := targetArgs{Pkgs: args.Names}.wants(s.have)
	if err != nil {
		return orchestrate.Result{}, err
	}
	offers, err := s.offers(ctx, wantNames(wants), args.refreshing(true))
	var all value.MapBuilder
	var version value.String
	for _, w := range wants {
		candidate := offers[w.name].candidate
		version = host.Text(either(args.ShowInstalled || s.newer(w.name, candidate), candidate, ""))
		all.Put(host.Text(w.name), version)
	}
	if len(wants) <= 1 {
		return host.Return(version, err)
	}
	return host.Return(all.Map(), err)
}

type availableArgs struct {
	Name value.String `arg:"name,required" help:"the package"`
	repoArgs
}

func upgradeAvailable(ctx context.Context, s *session, args availableArgs) (orchestrate.Result, error) {
	result, err := latestVersion(ctx, s, latestArgs{Names: value.NewList(args.Name), repoArgs: args.repoArgs})
	return host.Return(value.Bool(value.Truth(result.Value)), err)
}

type compareArgs struct {
	A           string `arg:"pkg1,required" help:"a version"`
	B           string `arg:"pkg2,required" help:"another"`
	IgnoreEpoch bool   `arg:"ignore_epoch" help:"compare them without their epochs"`
}

func (f *family) versionCmp(_ context.Context, _ *orchestrate.Call, args compareArgs) (orchestrate.Result, error) {
	m, err := f.manager()
	if err != nil {
		return orchestrate.Result{}, err
	}
	if args.IgnoreEpoch {
		args.A, args.B = withoutEpoch(args.A), withoutEpoch(args.B)
	}
	return orchestrate.Return(value.Int(m.compare(args.A, args.B))), nil
}
