package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// setHolds holds or releases packages, unless dry, and returns those that needed it.
func (s *session) setHolds(ctx context.Context, names []string, on, dry bool) ([]string, error) {
	holds, err := s.manager.holds(ctx, s.have)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(holds, name) == on })
	if len(names) == 0 || dry {
		return names, nil
	}
	for _, name := range names {
		if on && len(s.have.versions(name, complete)) == 0 {
			return nil, fmt.Errorf("package %s is not installed, so it cannot be held", name)
		}
	}
	if err := s.manager.hold(ctx, names, on); err != nil {
		return nil, err
	}
	return names, nil
}

// ensureHolds is setHolds for a state.
func (s *session) ensureHolds(ctx context.Context, r *host.Report, names []string, on bool) ([]string, error) {
	moved, err := s.setHolds(ctx, names, on, r.Dry)
	done := either(on, "held", "unheld")
	switch {
	case err != nil:
	case len(moved) == 0:
		r.Say("No package needs to be %s", done)
	case r.Dry:
		r.Would("The following packages would be %s: %s", done, strings.Join(moved, ", "))
	default:
		r.Say("The following packages are now %s: %s", done, strings.Join(moved, ", "))
	}
	return moved, err
}

func holdChange(on bool) value.Map {
	return host.OldNew(value.Str(either(on, "install", "hold")), value.Str(either(on, "hold", "install")))
}

// holdResult is what pkg.hold and pkg.unhold say of one package.
func holdResult(name string, on, moved, dry bool) value.Map {
	var changes value.Map
	var result value.Value = value.Bool(true)
	verb := "is already"
	if moved {
		changes, verb = holdChange(on), "is now"
	}
	if moved && dry {
		result, verb = nil, "would be"
	}
	return value.NewMap(
		value.F("name", host.Text(name)),
		value.F("changes", changes),
		value.F("result", result),
		value.F("comment", host.Text(fmt.Sprintf("Package %s %s %s.", name, verb, either(on, "held", "unheld")))),
	)
}

func holding(on bool) sessionFunc[targetArgs] {
	return func(ctx context.Context, s *session, args targetArgs) (orchestrate.Result, error) {
		wants, err := args.wants(s.have)
		if err != nil {
			return orchestrate.Result{}, err
		}
		moved, err := s.setHolds(ctx, wantNames(wants), on, s.call.Test)
		var results value.MapBuilder
		for _, w := range wants {
			results.Put(host.Text(w.name), holdResult(w.name, on, slices.Contains(moved, w.name), s.call.Test))
		}
		return host.Return(results.Map(), err)
	}
}

func (s *session) reportHolds(ctx context.Context, r *host.Report, names []string, on bool) error {
	moved, err := s.ensureHolds(ctx, r, names, on)
	for _, name := range moved {
		r.Change(name, holdResult(name, on, true, r.Dry))
	}
	return err
}

// releaseAll releases every held package but the kept.
func (s *session) releaseAll(ctx context.Context, r *host.Report, kept []string) error {
	holds, err := s.manager.holds(ctx, s.have)
	if err != nil {
		return err
	}
	return s.reportHolds(ctx, r, slices.DeleteFunc(holds, func(name string) bool { return slices.Contains(kept, name) }), false)
}

type heldArgs struct {
	targetArgs
	Replace bool `arg:"replace" help:"release all other packages"`
}

func held(ctx context.Context, s *session, args heldArgs) (orchestrate.Result, error) {
	r := &host.Report{Dry: s.call.Test}
	wants, err := args.wants(s.have)
	if err != nil {
		return r.Result(err)
	}
	for _, w := range wants {
		if len(w.conditions) > 0 && !s.met(w) && !r.Dry {
			return r.Result(fmt.Errorf("package %s is not installed at that version: use pkg.installed with hold: True", w.name))
		}
	}
	if err := s.reportHolds(ctx, r, wantNames(wants), true); err != nil || !args.Replace {
		return r.Result(err)
	}
	return r.Result(s.releaseAll(ctx, r, wantNames(wants)))
}

type unheldArgs struct {
	targetArgs
	All bool `arg:"all" help:"release every package"`
}

func unheld(ctx context.Context, s *session, args unheldArgs) (orchestrate.Result, error) {
	r := &host.Report{Dry: s.call.Test}
	if args.All {
		return r.Result(s.releaseAll(ctx, r, nil))
	}
	wants, err := args.wants(s.have)
	if err != nil {
		return r.Result(err)
	}
	wants = slices.DeleteFunc(wants, func(w want) bool { return len(w.conditions) > 0 && !s.met(w) })
	return r.Result(s.reportHolds(ctx, r, wantNames(wants), false))
}
