package pkg

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// removal removes or purges packages.
type removal struct{ purge bool }

// picks returns those of the named packages that are there to be removed.
func (rm removal) picks(s *session, args targetArgs) (picks []pick, _ error) {
	statuses := complete | broken
	if rm.purge {
		statuses |= configOnly
	}
	wants, err := args.wants(s.have)
	for _, w := range wants {
		for _, version := range w.matching(s.manager, s.have.versions(w.name, statuses)) {
			picks = append(picks, pick{name: w.name, version: version})
		}
	}
	return picks, err
}

// run removes the packages, and checks that they are gone. It returns the changes even with an error.
func (rm removal) run(ctx context.Context, s *session, picks []pick, args targetArgs) (value.Map, error) {
	err := s.after(ctx, s.manager.remove(ctx, s.have, picks, rm.purge))
	if left, _ := rm.picks(s, args); err == nil && len(left) > 0 {
		err = fmt.Errorf("the following packages are still there: %s", strings.Join(pickNames(left), ", "))
	}
	changes := s.have.changesSince(s.had, complete|broken)
	if _, isApt := s.manager.(apt); isApt && rm.purge {
		if purged := s.have.changesSince(s.had, configOnly); purged.Len()+changes.Len() > 0 {
			changes = value.NewMap(value.F("removed", purged), value.F("installed", changes))
		}
	}
	return changes, err
}

func (rm removal) module(ctx context.Context, s *session, args targetArgs) (orchestrate.Result, error) {
	picks, err := rm.picks(s, args)
	if len(picks) == 0 {
		return outcome(value.Map{}, err)
	}
	return outcome(rm.run(ctx, s, picks, args))
}

func (rm removal) state(ctx context.Context, s *session, args targetArgs) (orchestrate.Result, error) {
	var r host.Report
	picks, err := rm.picks(s, args)
	done, names := either(rm.purge, "purged", "removed"), strings.Join(pickNames(picks), ", ")
	switch {
	case err != nil:
	case len(picks) == 0:
		r.Say("All specified packages are already absent")
	case s.call.Test:
		r.Would("The following packages would be %s: %s", done, names)
		for _, p := range picks {
			r.Change(p.name, host.OldNew(host.Text(p.version), value.Str(done)))
		}
	default:
		var changes value.Map
		if changes, err = rm.run(ctx, s, picks, args); err == nil {
			r.Say("The following packages were %s: %s", done, names)
		}
		r.Changes(changes)
	}
	return r.Result(err)
}
