package state

import (
	"context"
	"fmt"
)

// maxDepth is how deeply state modules may call each other, so that a file which
// applies itself ends.
const maxDepth = 32

// nesting is what a call of a state module knows of those that led to it. It has
// to travel in the context, as the way between them leads through templates and
// other families' functions.
type nesting struct {
	depth   int
	hasTurn bool
}

type nestingKey struct{}

// enter waits, if the call is to run steps, until no other state run is under way.
// Call leave when it has ended.
func (f *family) enter(ctx context.Context, runs, concurrent bool) (_ context.Context, leave func(), _ error) {
	parent, _ := ctx.Value(nestingKey{}).(nesting)
	if parent.depth >= maxDepth {
		return nil, nil, fmt.Errorf("state runs nest more than %d deep", maxDepth)
	}
	ctx = context.WithValue(ctx, nestingKey{}, nesting{parent.depth + 1, parent.hasTurn || runs})
	if !runs || concurrent || parent.hasTurn {
		return ctx, func() {}, nil
	}
	select {
	case f.turn <- struct{}{}:
		return ctx, func() { <-f.turn }, nil
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("waiting for another state run to end: %w", context.Cause(ctx))
	}
}
