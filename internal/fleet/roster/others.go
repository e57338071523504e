package roster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/value"
)

// Others asks a runner of another master about those minions of a target that are not in this roster.
type Others func(ctx context.Context, runner string, tgt value.Value, tgtType string, kwargs value.Map) (value.Map, error)

// UseOthers has the mine and the cached grains cover another master's minions too. Call it before the roster is used.
func (r *Roster) UseOthers(others Others) { r.others = others }

func (r *Roster) askOthers(ctx context.Context, runner string, tgt value.Value, tgtType string, kwargs ...value.Field) (value.Map, error) {
	if r.others == nil {
		return value.Map{}, nil
	}
	return r.others(ctx, runner, tgt, tgtType, value.NewMap(kwargs...))
}

// joined sorts by minion, so that a file made from the result stays as it is when one moves.
func joined(own, others value.Map) value.Map {
	if others.Len() == 0 {
		return own
	}
	all := others.Merge(own)
	var ids []value.Value
	for id := range all.All() {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, func(a, b value.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	var sorted value.MapBuilder
	for _, id := range ids {
		entry, _ := all.Lookup(id)
		sorted.Put(id, entry)
	}
	return sorted.Map()
}
