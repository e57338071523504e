package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// met reports whether the package is installed at a version that meets the conditions.
func (s *session) met(w want) bool {
	return len(w.matching(s.manager, s.have.versions(w.name, complete))) > 0
}

// provided reports whether another installed package may stand in for a missing one.
func (s *session) provided(w want) bool {
	return len(w.conditions) == 0 && !s.met(w) && s.have.provides(w.name)
}

// unsettled drops the wants that can be seen to be met without fresh lists. A
// virtual package is met by what provides it, but a real one only by itself.
func (s *session) unsettled(ctx context.Context, wants []want, args changeArgs) (open []want, _ error) {
	for _, w := range wants {
		if s.met(w) && !w.latest && !args.Reinstall {
			continue
		}
		if s.provided(w) {
			offers, err := s.manager.offers(ctx, s.have, []string{w.name}, args.repoArgs)
			if err != nil {
				return nil, err
			}
			if offers[w.name].candidate == "" {
				continue
			}
		}
		open = append(open, w)
	}
	return open, nil
}

// plan returns what has to be installed to meet the wants. A dry plan is only
// to be shown: it also has the packages that cannot be had.
func (s *session) plan(ctx context.Context, wants []want, args changeArgs, dry bool) (picks []pick, _ error) {
	wants, err := s.unsettled(ctx, wants, args)
	if err != nil {
		return nil, err
	}
	offers, err := s.offers(ctx, wantNames(wants), args.repoArgs)
	if err != nil {
		return nil, err
	}
	for _, w := range wants {
		p, err := s.choose(w, offers)
		// In a dry run the lists may be old, or an earlier step about to add a repository.
		if err != nil && !dry {
			return nil, err
		}
		if args.Reinstall || !slices.Contains(s.have.versions(w.name, complete), p.version) {
			picks = append(picks, p)
		}
	}
	return picks, nil
}

// choose picks a version of a package, which may be the one that is installed.
func (s *session) choose(w want, offers map[string]offer) (pick, error) {
	p := pick{name: w.name, file: w.file}
	o, known := offers[w.name]
	installed := w.matching(s.manager, s.have.versions(w.name, complete))
	switch {
	case w.file != "":
		p.version = w.conditions[0].version
	case w.latest && s.newer(w.name, o.candidate):
		p.version = o.candidate
	case len(installed) > 0:
		p.version = slices.MaxFunc(installed, s.manager.compare)
	case !known:
		return p, fmt.Errorf("package %s was not found in the repositories", w.name)
	case len(w.conditions) > 0:
		fitting := w.matching(s.manager, o.versions)
		if len(fitting) == 0 {
			return p, fmt.Errorf("no version of %s fits; there are: %s", w.name, cmp.Or(strings.Join(o.versions, ", "), "none"))
		}
		if p.version = o.candidate; !slices.Contains(fitting, p.version) {
			p.version = slices.MaxFunc(fitting, s.manager.compare)
		}
	}
	return p, nil
}

// install installs the picks, and checks that they are there. It returns the changes even with an error.
func (s *session) install(ctx context.Context, picks []pick, args changeArgs) (value.Map, error) {
	if len(picks) == 0 {
		return value.Map{}, nil
	}
	var lifted []string
	if args.UpdateHolds {
		var err error
		if lifted, err = s.setHolds(ctx, pickNames(picks), false, false); err != nil {
			return value.Map{}, err
		}
	}
	err := s.manager.install(ctx, s.have, picks, args)
	if len(lifted) > 0 {
		err = errors.Join(err, s.manager.hold(context.WithoutCancel(ctx), lifted, true))
	}
	err = s.after(ctx, err)
	changes := s.changes()
	if err != nil {
		return changes, err
	}
	var failed []string
	for _, p := range picks {
		versions := s.have.versions(p.name, complete)
		switch {
		case p.version != "" && !slices.Contains(versions, p.version), len(versions) == 0 && !s.have.provides(p.name):
			failed = append(failed, p.name)
		case args.Reinstall && len(versions) > 0:
			changes = changes.With(p.name, host.OldNew(s.had.version(p.name, complete), s.have.version(p.name, complete)))
		}
	}
	if len(failed) > 0 {
		return changes, fmt.Errorf("the following packages failed to install or update: %s", strings.Join(failed, ", "))
	}
	return changes, nil
}

func install(ctx context.Context, s *session, args installArgs) (orchestrate.Result, error) {
	wants, err := s.wants(ctx, args)
	if err != nil {
		return orchestrate.Result{}, err
	}
	args.repoArgs = args.refreshing(false)
	picks, err := s.plan(ctx, newest(wants), args.changeArgs, false)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return outcome(s.install(ctx, picks, args.changeArgs))
}

// newest asks for the latest version of each package that has no conditions.
func newest(wants []want) []want {
	for i, w := range wants {
		wants[i].latest = len(w.conditions) == 0
	}
	return wants
}

type installedArgs struct {
	installArgs
	Hold            *bool `arg:"hold" help:"whether the packages are held as well; by default that is left alone"`
	AllowUpdates    bool  `arg:"allow_updates" help:"be content with a newer version than the one given"`
	SkipSuggestions bool  `arg:"skip_suggestions" help:"has no effect, as no names are suggested"`
}

func installed(ctx context.Context, s *session, args installedArgs) (orchestrate.Result, error) {
	r := &host.Report{Dry: s.call.Test}
	wants, err := s.wants(ctx, args.installArgs)
	if err != nil {
		return r.Result(err)
	}
	for i, w := range wants {
		if args.AllowUpdates && len(w.conditions) == 1 && w.conditions[0].operator == "=" {
			if w.conditions = []condition{{">=", w.conditions[0].version}}; s.met(w) {
				wants[i] = w
			}
		}
	}
	args.UpdateHolds = args.UpdateHolds || args.Hold != nil
	changes, err := s.ensure(ctx, r, wants, args.changeArgs)
	if err == nil && args.Hold != nil {
		var moved []string
		moved, err = s.ensureHolds(ctx, r, wantNames(wants), *args.Hold)
		for _, name := range moved {
			if !changes.Has(name) {
				changes = changes.With(name, holdChange(*args.Hold))
			}
		}
	}
	r.Changes(changes)
	return r.Result(err)
}

func latest(ctx context.Context, s *session, args installedArgs) (orchestrate.Result, error) {
	wants, err := args.wants(s.have)
	if err != nil {
		return new(host.Report).Result(err)
	}
	if args.Sources != nil {
		return new(host.Report).Result(errors.New("sources have no latest version: use pkg.installed"))
	}
	var pkgs value.MapBuilder
	for _, w := range wants {
		pkgs.Set(w.name, value.Str("latest"))
	}
	args.Pkgs = pkgs.Map()
	return installed(ctx, s, args)
}

// ensure is the state's way to meet the wants.
func (s *session) ensure(ctx context.Context, r *host.Report, wants []want, args changeArgs) (changes value.Map, _ error) {
	picks, err := s.plan(ctx, wants, args, r.Dry)
	names := strings.Join(pickNames(picks), ", ")
	switch {
	case err != nil:
	case len(picks) == 0:
		r.Say("All specified packages are already installed")
	case r.Dry:
		r.Would("The following packages would be installed/updated: %s", names)
		for _, p := range picks {
			changes = changes.With(p.name, host.OldNew(s.have.version(p.name, complete), host.Text(cmp.Or(p.version, "installed"))))
		}
	default:
		if changes, err = s.install(ctx, picks, args); err == nil {
			r.Say("The following packages were installed/updated: %s", names)
		}
	}
	return changes, err
}

type watchArgs struct {
	Sfun string    `arg:"sfun,required" help:"the function of the watching step"`
	Rest value.Map `arg:"**" help:"its arguments"`
}

func modWatch(ctx context.Context, call *orchestrate.Call, args watchArgs) (orchestrate.Result, error) {
	return call.Invoke(ctx, orchestrate.State, "pkg."+args.Sfun, value.List{}, args.Rest)
}
