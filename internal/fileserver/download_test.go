package fileserver

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/file"
	"github.com/natron/natron/orchestrate"
)

// parts is the length of most large files here, in parts.
const parts = 32

// manage runs file.managed, and returns the hash of what it wrote.
func (r *rig) manage(m minion, name string) string {
	states := calltest.New(orchestrate.State, file.Functions(file.Deps{Tree: m.Client}))
	result := states.Do(r.t, "file.managed", "name: "+r.path("out")+", source: 'salt://"+name+"'")
	require.Equal(r.t, orchestrate.OK, result.Verdict, result.Comment)
	out, err := os.Open(r.path("out"))
	require.NoError(r.t, err)
	defer out.Close()
	digest, err := hashOf(out)
	require.NoError(r.t, err)
	return digest
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLargeFileStreams(t *testing.T) {
	const size = 40 << 20
	r := newRig(t)
	want, m := r.putRandom("base/big", size+7, 1), r.minion()
	var grown atomic.Int64
	before := liveHeap()
	r.at(size/partSize-window, func() { grown.Store(liveHeap() - before) })
	assert.Equal(t, want, r.manage(m, "big"))
	assert.NotZero(t, grown.Load())
	assert.Less(t, grown.Load(), int64(size/3), "both sides together, near the end")

	trips, _ := m.cost(func() { r.manage(m, "big") })
	assert.Equal(t, 1, trips)
}

func TestOpenAloneFetchesNothing(t *testing.T) {
	r := newRig(t)
	r.putRandom("base/big", 2*partSize, 1)
	m := r.minion()
	_, bytes := m.cost(func() {
		file, err := m.Open(t.Context(), "", "big")
		require.NoError(t, err)
		require.NoError(t, file.Close())
	})
	assert.Less(t, bytes, 256)
}

func TestOtherCallsWaitBehindFewParts(t *testing.T) {
	r := newRig(t)
	r.put("base/small", "text")
	m := r.minion()
	var opened []io.ReadCloser
	for seed, name := range []string{"a", "b", "c"} {
		r.putRandom("base/"+name, 2*window*partSize, byte(seed))
		file, err := m.Open(t.Context(), "", name)
		require.NoError(t, err)
		opened = append(opened, file)
	}
	release := make(chan struct{})
	r.at(1, func() { <-release })
	start := m.conn.Stats().OutMsgs
	sent := func(n uint64) {
		assert.Eventually(t, func() bool { return m.conn.Stats().OutMsgs-start == n }, time.Minute, time.Millisecond)
	}
	var wg sync.WaitGroup
	for _, file := range opened {
		wg.Go(func() {
			_, err := hashOf(file)
			assert.NoError(t, errors.Join(err, file.Close()))
		})
	}
	sent(window)
	wg.Go(func() { assert.Equal(t, "text", m.text("small")) })
	sent(window + 1)
	close(release)
	wg.Wait()
}

func TestFetchedOnceForAll(t *testing.T) {
	r := newRig(t)
	want := r.putRandom("base/big", parts*partSize, 1)
	daemon, caller := r.minion(), r.minion()
	var wg sync.WaitGroup
	jobs := []minion{daemon, daemon, daemon, caller, caller}
	for _, m := range jobs {
		wg.Go(func() {
			got, err := m.read(t.Context(), "big")
			assert.Equal(t, want, got, err)
		})
	}
	wg.Wait()
	assert.EqualValues(t, len(jobs)+parts, r.calls.Load())
}

func TestResumesAfterTheMinionRestarts(t *testing.T) {
	r := newRig(t)
	want := r.putRandom("base/big", parts*partSize, 1)
	ctx, cancel := context.WithCancel(t.Context())
	r.at(parts/2+window+1, cancel)
	_, err := r.minion().read(ctx, "big")
	require.ErrorIs(t, err, context.Canceled)

	m := r.minion()
	trips, _ := m.cost(func() { assert.Equal(t, want, m.mustRead("big")) })
	assert.LessOrEqual(t, trips, 1+parts/2)
}

func TestResumesAfterTheMasterRestarts(t *testing.T) {
	r := newRig(t)
	want, m := r.putRandom("base/big", parts*partSize, 1), r.minion()
	halfway, broken := make(chan struct{}), make(chan struct{})
	r.at(parts/2, func() {
		close(halfway)
		<-broken
	})
	var wg sync.WaitGroup
	wg.Go(func() {
		got, err := m.read(t.Context(), "big")
		assert.Equal(t, want, got, err)
	})
	<-halfway
	require.NoError(t, m.conn.ForceReconnect())
	close(broken)
	r.master.Stop()
	r.master.Start()
	wg.Wait()
	assert.Less(t, m.conn.Stats().InBytes, uint64((parts+2*window)*partSize))
}

func TestStartsAgainIfTheFileChanges(t *testing.T) {
	r := newRig(t)
	m := r.minion()
	var want atomic.Value
	r.putRandom("base/big", parts*partSize, 1)
	r.at(parts/2, func() { want.Store(r.putRandom("base/big", 3*partSize, 2)) })
	got := r.manage(m, "big")
	assert.Equal(t, want.Load(), got)

	// With the same size and time, only the hash shows the change.
	r.putRandom("base/big", 8*partSize, 3)
	info, err := os.Stat(r.path("base/big"))
	require.NoError(t, err)
	r.at(7, func() {
		want.Store(r.putRandom("base/next", 8*partSize, 4))
		assert.NoError(t, os.Chtimes(r.path("base/next"), time.Time{}, info.ModTime()))
		assert.NoError(t, os.Rename(r.path("base/next"), r.path("base/big")))
	})
	got = m.mustRead("big")
	assert.Equal(t, want.Load(), got)

	r.putRandom("base/big", 2*partSize, 5)
	r.before.Store(new(func(call int64) { assert.NoError(t, os.Truncate(r.path("base/big"), 2*partSize+call)) }))
	_, err = m.read(t.Context(), "big")
	require.EqualError(t, err, "fetching salt://big: it keeps changing while it is fetched")
}

func TestEviction(t *testing.T) {
	const size = 2 * partSize
	r := newRig(t)
	m := r.minion()
	m.disk.limit = 2 * size
	digests := map[string]string{}
	for seed, name := range []string{"a", "b", "c"} {
		digests[name] = r.putRandom("base/"+name, size, byte(seed))
	}
	kept := func() (names []string) {
		for name, digest := range digests {
			if _, err := os.Stat(m.disk.entry(digest)); err == nil {
				names = append(names, name)
			}
		}
		return names
	}
	for _, name := range []string{"a", "b", "a", "c"} {
		m.mustRead(name)
	}
	assert.ElementsMatch(t, []string{"a", "c"}, kept(), "b was used longest ago")

	inUse, err := r.minion().Open(t.Context(), "", "a")
	require.NoError(t, err)
	_, err = inUse.Read(make([]byte, 1))
	require.NoError(t, err)
	digests["huge"] = r.putRandom("base/huge", 3*size, 9)
	assert.Equal(t, digests["huge"], m.mustRead("huge"), "a file may be larger than the cache")
	assert.Equal(t, []string{"a"}, kept())
	require.NoError(t, inUse.Close())
}
