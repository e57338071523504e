package heap

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRoomToGrowIsBounded(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 400, 2: 400, 8: 200, 16: 100, 160: 100, 320: 50, 4000: 40} {
		assert.Equal(t, want, percent(mebibytes<<20, false), "with %d MiB", mebibytes)
	}
	for mebibytes, want := range map[uint64]int{0: 3200, 32: 400, 160: 100, 4000: 40} {
		assert.Equal(t, want, percent(mebibytes<<20, true), "busy with %d MiB", mebibytes)
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(100)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	Govern(ctx)
	reaches := func(holds func(percent uint64) bool) {
		require.Eventually(t, func() bool {
			runtime.GC()
			samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(samples)
			return holds(samples[0].Value.Uint64())
		}, time.Minute, time.Millisecond)
	}
	large := make([]byte, 2*mostRoom)
	reaches(func(percent uint64) bool { return percent <= 50 })
	runtime.KeepAlive(large)
	reaches(func(percent uint64) bool { return percent > 100 })
}
