package engine_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func liveMiB() float64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// restingMiB is the live heap once it has stopped falling. The log's server keeps
// each block that was written or read for 10 s, which says nothing about runs.
func restingMiB() float64 {
	const longerThanBlocksAreKept = 12 * time.Second
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	least, fell := liveMiB(), time.Now()
	for time.Since(fell) < longerThanBlocksAreKept {
		<-ticks.C
		if now := liveMiB(); now < least-1 {
			least, fell = now, time.Now()
		}
	}
	return liveMiB()
}

// crowd is an engine whose runbook "many" begins with a step that is counted.
type crowd struct {
	running
	begun *sync.WaitGroup
}

func startCrowd(tb testing.TB, laterSteps string) crowd {
	begun := new(sync.WaitGroup)
	count := state("t.count", func(context.Context, *orchestrate.Call, value.Value) orchestrate.Result {
		begun.Done()
		return orchestrate.Result{}
	})
	files := map[string]string{"many.sls": "host {{ pillar.n }}: t.count\n" + laterSteps, "last.sls": "a: test.nop\nb: test.nop\nc: test.nop"}
	return crowd{start(tb, configure(tb, files, count)), begun}
}

// react sends n events, and returns once their runs have got as far as they can.
func (c crowd) react(n int64) {
	c.begun.Add(int(n))
	var sent atomic.Int64
	var senders sync.WaitGroup
	for range 256 {
		senders.Go(func() {
			for i := sent.Add(1); i <= n; i = sent.Add(1) {
				if _, err := c.Emit(c.tb.Context(), "go/many", value.NewMap(value.F("n", value.Int(i)))); !assert.NoError(c.tb, err) {
					c.begun.Done()
				}
			}
		})
	}
	senders.Wait()
	c.begun.Wait()
	c.wait(c.emit("go/last", "{}")) // steps take turns, so it ends behind the rest
}

// BenchmarkWaitingRuns measures the whole live heap, the log's server included,
// while 100,000 runs of three steps wait in their second: just after they started, and at rest.
func BenchmarkWaitingRuns(b *testing.B) {
	for _, wait := range [][2]string{
		{"sleep", "natron.sleep: [duration: 1d]"},
		{"approval", "natron.approval: [name: 'Patch host {{ pillar.n }}?']"},
		{"event", "salt.wait_for_event: [name: salt/minion/*/start, id_list: ['host{{ pillar.n }}'], timeout: 1d]"},
	} {
		b.Run(wait[0], func(b *testing.B) {
			var busy, heap float64
			for b.Loop() {
				c := startCrowd(b, "wait:\n  "+wait[1]+"\npatch:\n  cmd.run: [name: 'echo {{ pillar.n }}', require: [wait]]\n")
				c.react(100_000)
				busy, heap = liveMiB(), restingMiB()
				c.stop()
			}
			b.ReportMetric(busy, "MiB-just-after")
			b.ReportMetric(heap, "MiB")
			require.Less(b, heap, 500.0)
		})
	}
}

// BenchmarkMemoryAtRest measures the live heap after 10,000 reactions, and after 90,000 more.
func BenchmarkMemoryAtRest(b *testing.B) {
	var early, late float64
	for b.Loop() {
		c := startCrowd(b, "")
		c.react(10_000)
		early = restingMiB()
		c.react(90_000)
		late = restingMiB()
		c.stop()
	}
	b.ReportMetric(early, "MiB-after-10k")
	b.ReportMetric(late, "MiB-after-100k")
	require.Less(b, late, early+16, "finished runs must not stay in memory")
}
