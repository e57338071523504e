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
)

const (
	// The heap may grow by as much again as is live, but within these bounds.
	leastRoom, mostRoom = 16 << 20, 160 << 20
	// Past that, collections would take too much time.
	leastPercent = 30
	// Go lets a heap grow to 4 MiB times the percentage in any case.
	mostPercent = leastRoom / (4 << 20) * 100
)

// Govern sets the pace after each collection, until ctx ends. GOGC in the environment has the last word.
func Govern(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(percent(samples[0].Value.Uint64() + samples[1].Value.Uint64()))
	// The next collection finds this unreachable.
	runtime.AddCleanup(new(*byte), Govern, ctx)
}

func percent(live uint64) int {
	room := min(max(live, leastRoom), mostRoom)
	return int(min(max(100*room/max(live, 1), leastPercent), mostPercent))
}
