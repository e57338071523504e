package roster

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// compiles is how many pillars one target compiles at a time. They may wait on external sources.
const compiles = 16

// Resolve returns the accepted minions that a target means, sorted. unknown are
// the ids that a list target names and that have no accepted key.
func (r *Roster) Resolve(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids, unknown []string, err error) {
	t, err := target.ParseDelimited(tgt, tgtType, delimiter, r.options.Nodegroups)
	if err != nil {
		return nil, nil, err
	}
	named, literal := t.IDs()
	if !literal {
		ids, err = r.scan(ctx, t)
		return ids, nil, err
	}
	slices.Sort(named)
	for _, id := range named {
		if r.options.Keys.IsAccepted(id) {
			ids = append(ids, id)
		} else if tgtType != "" && tgtType != "glob" { // a glob that matches nothing names nobody
			unknown = append(unknown, id)
		}
	}
	return ids, unknown, nil
}

func (r *Roster) scan(ctx context.Context, t *target.Target) ([]string, error) {
	ids := slices.Clone(r.options.Keys.Accepted())
	if !t.UsesPillar() {
		return slices.DeleteFunc(ids, func(id string) bool { return !t.Match(r.facts(id)) }), nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(compiles)
	for i, id := range ids {
		group.Go(func() error {
			matched, err := r.match(ctx, t, id)
			if !matched {
				ids[i] = ""
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" }), nil
}

// match reports whether a target means a minion. If the answer hangs on a pillar
// that has a fault, it is no, also under "not".
func (r *Roster) match(ctx context.Context, t *target.Target, id string) (bool, error) {
	var failure error
	facts := r.facts(id)
	facts.Pillar = func() (data value.Map) {
		if failure == nil {
			data, failure = r.pillarOf(ctx, id)
		}
		return data
	}
	matched := t.Match(facts)
	if isFault(failure) {
		return false, nil
	}
	return matched && failure == nil, failure
}

// facts leaves the pillar to the caller. Without grains that is unknown too, as it is compiled from them.
func (r *Roster) facts(id string) target.Facts {
	m, _ := r.minions.get(id)
	return target.Facts{ID: id, Grains: m.Grains, OnlyID: m.Grains.Len() == 0}
}

// isFault tells a fault in a minion's pillar from a compile that could not be made.
func isFault(err error) bool {
	_, ok := errors.AsType[*renderers.Error](err)
	return ok
}
