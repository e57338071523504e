package deliveries

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/natron/natron/reactor"
)

func TestAnIDIsKnownFor76HoursAndThenDropped(t *testing.T) {
	f, _, err := openFile(filepath.Join(t.TempDir(), "ids"), "log", 0)
	require.NoError(t, err)
	defer f.db.Close()
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	known := func(key string, now time.Time) string {
		event, err := f.lookup(key, now.Add(-Memory))
		require.NoError(t, err)
		return event
	}
	require.NoError(t, f.save([]*reactor.Event{{ID: "e1", Delivery: "a", Time: start}, {ID: "e2", Delivery: "b", Time: start}}, 1, start.Add(-Memory)))
	assert.Equal(t, "e1", known("a", start.Add(Memory-time.Second)))
	later := start.Add(Memory + time.Second)
	assert.Empty(t, known("a", later))

	require.NoError(t, f.save([]*reactor.Event{{ID: "e3", Delivery: "a", Time: later}}, 2, later.Add(-Memory)))
	assert.Equal(t, "e3", known("a", later))
	require.NoError(t, f.db.View(func(tx *bbolt.Tx) error {
		assert.Equal(t, 1, tx.Bucket([]byte("ids")).Stats().KeyN)
		return nil
	}))
}
