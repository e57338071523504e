package store_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/store"
)

func TestASharedStoreIsAskedAgainUntilAllServersKnowAStream(t *testing.T) {
	for _, early := range []error{
		jetstream.ErrStreamNotFound, jetstream.ErrBucketNotFound, nats.ErrStreamNotFound, nats.ErrNoMatchingStream,
		&jetstream.APIError{Code: 400, ErrorCode: 10005, Description: "no suitable peers for placement, peer offline"},
	} {
		ask := func(s store.Store) error {
			answers := []error{fmt.Errorf("watch: %w", early), nil}
			return store.Do(t.Context(), s, func(context.Context) (err error) {
				err, answers = answers[0], answers[1:]
				return err
			})
		}
		require.NoError(t, ask(store.Store{Replicas: 3}))
		assert.ErrorIs(t, ask(store.Store{}), early)
	}
}
