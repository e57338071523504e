package journal

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/internal/store"
)

// staleLeader knows of no commit until it steps down. A real one cannot be made to answer in its successor's place.
type staleLeader struct {
	jetstream.Stream
	until time.Time
}

func (s staleLeader) GetMsg(_ context.Context, seq uint64, _ ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	if time.Now().Before(s.until) {
		return nil, jetstream.ErrMsgNotFound
	}
	return &jetstream.RawStreamMsg{Sequence: seq, Subject: checkpointSubject(0)}, nil
}

func (staleLeader) GetLastMsgForSubject(context.Context, string) (*jetstream.RawStreamMsg, error) {
	return nil, jetstream.ErrMsgNotFound
}

func TestAReaderOutlastsAReplacedLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		readDespite := func(denial time.Duration) (Commit, error) {
			l := &Log{
				store: store.Store{Replicas: 3}, stream: staleLeader{until: time.Now().Add(denial)},
				recent: newRecent(18), fetched: newRecent(0), readers: semaphore.NewWeighted(1),
			}
			l.remnant.Store(&remnant{floor: 1})
			return l.insist(t.Context(), 16)
		}
		commit, err := readDespite(20 * time.Second)
		require.NoError(t, err)
		assert.Equal(t, Commit{Seq: 16}, commit)

		_, err = readDespite(time.Hour)
		assert.ErrorContains(t, err, "though the log has 18; the NATS server that leads the stream NATRON")
	})
}
