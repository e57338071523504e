package spool

import (
	"crypto/cipher"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

func newKey(t testing.TB) cipher.AEAD {
	key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
	require.NoError(t, err)
	return key
}

func open(t testing.TB, path string, key cipher.AEAD) *Spool {
	s, _, err := Open(path, key)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func fresh(t testing.TB) *Spool { return open(t, filepath.Join(t.TempDir(), "spool"), newKey(t)) }

// crash opens a copy of the file as it is now.
func crash(t *testing.T, s *Spool) *Spool {
	data, err := os.ReadFile(s.path)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "spool")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return open(t, path, s.codec.Seal)
}

func claim(t testing.TB, s *Spool, jid string) bool {
	isNew, err := s.Claim(jid)
	require.NoError(t, err)
	return isNew
}

func run(t testing.TB, s *Spool, jid string, v value.Value) {
	require.True(t, claim(t, s, jid))
	require.NoError(t, s.Begin(jid, "cmd.run"))
	require.NoError(t, s.Return(jid, wire.Return{Fun: "cmd.run", Value: v}))
}

func drain(t testing.TB, s *Spool) {
	if items := s.Next(1 << 30).Items; len(items) > 0 {
		require.NoError(t, s.Acknowledge(items[len(items)-1].Number))
	}
}

func TestEachStageOutlastsACrash(t *testing.T) {
	s := fresh(t)
	run(t, s, "acknowledged", nil)
	drain(t, s)
	require.True(t, claim(t, s, "claimed"))
	require.True(t, claim(t, s, "begun"))
	require.NoError(t, s.Begin("begun", "state.apply"))
	require.NoError(t, s.Event("begun", wire.Event{Tag: "half/way"}))
	run(t, s, "returned", value.Int(7))
	assert.ElementsMatch(t, []string{"claimed", "begun", "returned"}, s.Jobs())

	// The second reads a file that was written anew.
	for _, after := range []*Spool{crash(t, s), crash(t, crash(t, s))} {
		assert.Equal(t, s.Next(1<<20), after.Next(1<<20))
		assert.Equal(t, []wire.Job{{JID: "begun", Fun: "state.apply"}}, after.Interrupted())
		assert.ElementsMatch(t, []string{"begun", "returned"}, after.Jobs())
		for _, jid := range []string{"acknowledged", "begun", "returned", "claimed"} {
			assert.Equal(t, jid == "claimed", claim(t, after, jid), jid)
		}
	}
}

func TestOnlyAReturnThatTheMasterIsSlowToStoreIsSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fresh(t)
		unsynced := func() bool {
			time.Sleep(returnSync)
			synctest.Wait()
			s.syncing.Lock()
			defer s.syncing.Unlock()
			return s.synced < s.written
		}
		run(t, s, "stored", nil)
		drain(t, s)
		assert.True(t, unsynced())
		run(t, s, "waiting", nil)
		assert.False(t, unsynced())
	})
}

func TestTornAnywhere(t *testing.T) {
	s := fresh(t)
	start := s.size
	run(t, s, "1", value.Str("one"))
	whole := s.size
	run(t, s, "2", value.Str("two"))
	sent := s.Next(1 << 20)
	data, err := os.ReadFile(s.path)
	require.NoError(t, err)

	path := filepath.Join(t.TempDir(), "spool")
	for end := start; end < len(data); end += 3 {
		// A power cut may leave zeros where the rest should be.
		require.NoError(t, os.WriteFile(path, append(slices.Clone(data[:end]), make([]byte, end%2*100)...), 0o600))
		torn := open(t, path, s.codec.Seal)
		require.NoError(t, torn.Event("", wire.Event{Tag: "next"}))
		got := torn.Next(1 << 20)
		last := len(got.Items) - 1
		assert.Equal(t, sent.Spool, got.Spool)
		assert.Equal(t, sent.Items[:last], got.Items[:last])
		assert.True(t, end < whole || last > 0, "what is whole is kept")
		assert.Greater(t, got.Items[last].Number, sent.Items[1].Number, "no number is used twice")
		require.NoError(t, torn.Close())
	}
}

func TestSecretsAreSealed(t *testing.T) {
	s := fresh(t)
	secret := value.Concat(value.Str("password="), value.MarkedStr("hunter2", value.Secret))
	run(t, s, "1", secret)
	run(t, s, "2", value.Str("plain"))
	s = crash(t, s)
	assert.True(t, value.Identical(secret, s.Next(0).Items[0].Return.Value))
	data, err := os.ReadFile(s.path)
	require.NoError(t, err)
	assert.NotContains(t, string(data), "hunter2")

	// Without the key, that job alone is lost.
	s.codec.Seal = newKey(t)
	s = crash(t, s)
	assert.Equal(t, []wire.Job{{JID: "1", Fun: "cmd.run"}}, s.Interrupted())
	assert.Equal(t, "2", s.Next(0).Items[0].JID)
}

func TestStaysSmall(t *testing.T) {
	s := fresh(t)
	const jobs = Remembered + 1000
	for i := range jobs {
		// Straight to memory, which spares the test its fsyncs.
		item := wire.Item{JID: strconv.Itoa(i), Return: &wire.Return{Value: value.Str(strings.Repeat("x", 300))}}
		require.NoError(t, s.queue(item, s.codec.Marshal(&record{Item: &item})))
		drain(t, s)
	}
	run(t, s, "large", value.Str(strings.Repeat("x", 4<<20)))
	drain(t, s)
	info, err := os.Stat(s.path)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(200<<10))
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	s = crash(t, s)
	assert.Len(t, s.jobs, Remembered)
	assert.False(t, claim(t, s, strconv.Itoa(jobs-1)))
	assert.True(t, claim(t, s, "0"))
}

func TestBatchesKeepTheOrder(t *testing.T) {
	s := fresh(t)
	for i, size := range []int{10, 10, 5000, 10} {
		run(t, s, strconv.Itoa(i), value.Str(strings.Repeat("x", size)))
	}
	for _, want := range []string{"01", "2", "3", ""} {
		var got string
		for _, item := range s.Next(1000).Items {
			got += item.JID
			require.NoError(t, s.Acknowledge(item.Number))
		}
		assert.Equal(t, want, got)
	}
}

func TestBounds(t *testing.T) {
	s := fresh(t)
	s.backlog = eventBytes
	require.ErrorIs(t, s.Event("1", wire.Event{Tag: "a"}), ErrFull)
	large := wire.Return{Value: value.Str(strings.Repeat("x", 1<<20))}
	require.NoError(t, s.Return("1", large))
	s.backlog = returnBytes
	require.ErrorIs(t, s.Return("2", large), ErrFull)
	require.NoError(t, s.Return("2", wire.Return{Value: value.Bool(true)}))

	for i := len(s.Jobs()); i < MaxJobs; i++ {
		claim(t, s, fmt.Sprint("job", i))
	}
	_, err := s.Claim("one more")
	require.ErrorIs(t, err, ErrFull)
}

func TestFailingFileIsWrittenAnew(t *testing.T) {
	s := fresh(t)
	dir := filepath.Dir(s.path)
	require.NoError(t, s.file.Close())
	require.NoError(t, os.RemoveAll(dir))
	require.True(t, claim(t, s, "1"))
	require.ErrorContains(t, s.Begin("1", "cmd.run"), "write the minion's spool")
	require.Error(t, s.Return("1", wire.Return{Retcode: 1}))
	assert.Len(t, s.Next(0).Items, 1, "the return is delivered all the same")

	require.NoError(t, os.Mkdir(dir, 0o700))
	run(t, s, "2", nil)
	assert.Len(t, crash(t, s).Next(1<<20).Items, 2)
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	s := fresh(t)
	require.NoError(t, os.WriteFile(s.path, frame(0, s.codec.Marshal(&record{Head: &head{Format: format + 1}})), 0o600))
	_, _, err := Open(s.path, s.codec.Seal)
	require.ErrorContains(t, err, "newer natron")
}

func BenchmarkJobs(b *testing.B) {
	s := fresh(b)
	var n atomic.Int64
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			run(b, s, strconv.FormatInt(n.Add(1), 10), value.Bool(true))
			drain(b, s)
		}
	})
}
