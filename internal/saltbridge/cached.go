package saltbridge

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/value"
)

// Cached returns what one of Salt's runners, such as mine.get, has of those minions of a target that are Salt's.
func (b *Bridge) Cached(ctx context.Context, runner string, tgt value.Value, tgtType string, kwargs value.Map) (value.Map, error) {
	ids, _, err := b.Resolve(ctx, tgt, tgtType, "")
	if ids = slices.DeleteFunc(ids, b.config.IsOwn); err != nil || len(ids) == 0 {
		return value.Map{}, err
	}
	kwargs = kwargs.With("tgt", value.Strings(ids...)).With("tgt_type", value.Str("list"))
	answer, err := b.config.Client.Ask(ctx, netapi.Lowstate("runner", runner, value.List{}, kwargs), b.settings.OutageTimeout)
	if err != nil {
		return value.Map{}, fmt.Errorf("ask Salt's runner %s about its minions: %w", runner, err)
	}
	found, ok := answer.(value.Map)
	if !ok {
		return value.Map{}, fmt.Errorf("ask Salt's runner %s about its minions: %.300s", runner, value.JSON(answer))
	}
	return found, nil
}
