// Package heap paces Go's collector for a master, whose heap may be 10 MiB or 1 GiB.
//
// The default lets either double. That has a small one collected many times a second, and
// wastes much memory on a large one, which is mostly connections and runs that stay.
package heap

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by as much again as is live, but within these bounds.
	leastRoom, mostRoom = 16 << 20, 160 << 20
	// A master that makes this many objects a second is in a storm of events, and has more room.
	busyObjects, busyRoom = 500_000, 128 << 20
	// Past mostRoom, collections would take too much time.
	leastPercent = 40
	// Go lets a heap grow to this times the percentage in any case.
	leastHeap = 4 << 20
)

// Govern sets the pace after each collection, until ctx ends. GOGC in the environment has the last word.
func Govern(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	since, before := time.Now(), objectsMade()
	var pace func(context.Context)
	pace = func(ctx context.Context) {
		if ctx.Err() != nil {
			return
		}
		now, made := time.Now(), objectsMade()
		debug.SetGCPercent(percent(Live(), float64(made-before) > busyObjects*now.Sub(since).Seconds()))
		since, before = now, made
		// The next collection finds this unreachable.
		runtime.AddCleanup(new(*byte), pace, ctx)
	}
	pace(ctx)
}

func objectsMade() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// Live returns the bytes that the last collection found in use.
func Live() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

func percent(live uint64, busy bool) int {
	room := min(max(live, leastRoom), mostRoom)
	if busy {
		room = max(room, busyRoom)
	}
	return int(max(100*room/max(live, leastHeap), leastPercent))
}
