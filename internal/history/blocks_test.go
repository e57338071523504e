package history

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/natron/natron/internal/boltguard"
	"github.com/natron/natron/internal/pack"
)

func TestBlocksHoldWhatAMapWould(t *testing.T) {
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &bbolt.Options{NoSync: true})
	require.NoError(t, err)
	defer db.Close()
	random, codec, want := rand.New(rand.NewPCG(1, 2)), &pack.Codec{}, map[string]uint64{}
	id := func() string { return fmt.Sprintf("%04d", random.IntN(2000)) }
	seqOf := func(data []byte) uint64 { return headerOf(data).seq }
	for range 40 {
		jobs := newTable("jobs", func(j *jobEntry) stamp { return stamp{time: time.Now(), seq: j.Seq} })
		for range random.IntN(400) {
			id, seq := id(), 1+random.Uint64N(100)
			jobs.changed[id], want[id] = &jobEntry{Seq: seq}, seq
		}
		floor := below(random.IntN(40))
		maps.DeleteFunc(want, func(_ string, seq uint64) bool { return seq < uint64(floor) })
		require.NoError(t, db.Update(func(tx *bbolt.Tx) error {
			require.NoError(t, jobs.write(tx, codec))
			b := jobs.blocks(tx)
			for _, block := range b.next("", 1000, floor) {
				require.NoError(t, b.remove(block, floor, nil))
			}

			within := span{id(), id()}
			inSpan := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(id string) bool { return id < within.start || id >= within.end })
			scanned := []string{}
			require.NoError(t, b.scan(t.Context(), within, below(1000), func(id, _ []byte) bool {
				scanned = slices.Insert(scanned, 0, string(id))
				return true
			}))
			require.Equal(t, inSpan, scanned)
			for range 200 {
				id := id()
				if data := b.get(id); data == nil {
					require.NotContains(t, want, id)
				} else {
					require.Equal(t, want[id], seqOf(data))
				}
			}
			return nil
		}))
	}
}

func TestABlockThatIsCutShortIsDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	require.NoError(t, err)
	defer db.Close()
	err = boltguard.Use(path, func() error {
		return db.Update(func(tx *bbolt.Tx) error {
			entries, err := tx.CreateBucket([]byte("entries"))
			require.NoError(t, err)
			require.NoError(t, entries.Put([]byte("a"), []byte{0x80}))
			for range (blocks{entries: entries}).rows([]byte("a")) {
				return errors.New("it yields a row, and would for ever")
			}
			return nil
		})
	})
	require.ErrorContains(t, err, "is damaged")
}
