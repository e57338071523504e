package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// lapRuns is how many runs a rate is taken over.
const lapRuns = 20_000

func eachPlace(b *testing.B, bench func(*testing.B, *track, place)) {
	for _, p := range []place{onMaster, onMinion} {
		b.Run("on the "+string(p), func(b *testing.B) {
			bench(b, newTrack(b), p)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func middle(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }

func BenchmarkThroughput(b *testing.B) {
	eachPlace(b, func(b *testing.B, t *track, p place) {
		var rates []float64
		for b.Loop() {
			rates = append(rates, t.lap(p).flatOut(lapRuns))
		}
		b.ReportMetric(middle(rates), "runs/s")
	})
}

// BenchmarkLoneWebhook measures from a request to its effect, on a master that has nothing else to do.
func BenchmarkLoneWebhook(b *testing.B) {
	eachPlace(b, func(b *testing.B, t *track, p place) {
		l := t.lap(p)
		effects := l.effects(1)
		send, hangUp := l.sender()
		defer hangUp()
		var times []time.Duration
		for b.Loop() {
			began := time.Now()
			require.True(b, send(len(times)))
			times = append(times, l.next(effects).at.Sub(began))
			t.awaitRuns(1)
		}
		b.ReportMetric(milliseconds(median(times)), "ms")
	})
}

// BenchmarkSteadyLoad measures from a request to its effect, at a share of the throughput that it has just found.
func BenchmarkSteadyLoad(b *testing.B) {
	for _, percent := range []float64{50, 80} {
		b.Run(fmt.Sprint(percent, " percent"), func(b *testing.B) {
			eachPlace(b, func(b *testing.B, t *track, p place) { steadyLoad(b, t, p, percent/100) })
		})
	}
}

func steadyLoad(b *testing.B, t *track, p place, share float64) {
	// Watching the files takes some of the machine, so it goes on while the throughput is found too.
	top := func() float64 {
		l := t.lap(p)
		l.effects(lapRuns)
		return l.flatOut(lapRuns)
	}
	atStart := t.cpu()
	rate := share * middle([]float64{top(), top(), top()})
	atTop, began := t.cpu(), time.Now()
	var times []time.Duration
	for b.Loop() {
		times = append(times, t.lap(p).steady(int(10*rate), rate)...)
	}
	used := t.cpu() - atTop
	b.ReportMetric(used.Seconds()/time.Since(began).Seconds(), "cores")
	b.ReportMetric(milliseconds(used)/float64(len(times)), "cpu-ms/run")
	b.ReportMetric(milliseconds(atTop-atStart)/(3*lapRuns), "cpu-ms/run-at-top")
	slices.Sort(times)
	b.ReportMetric(rate, "runs/s")
	b.ReportMetric(milliseconds(median(times)), "ms-p50")
	b.ReportMetric(milliseconds(times[len(times)*99/100]), "ms-p99")
}

// cpu returns the CPU time that the master, the minion and the senders have used.
func (t *track) cpu() time.Duration {
	var own syscall.Rusage
	require.NoError(t.t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	return t.master.cpu() + t.minions["m1"].cpu() + time.Duration(own.Utime.Nano()+own.Stime.Nano())
}

// BenchmarkCommandLine measures from the start of a command to its end.
func BenchmarkCommandLine(b *testing.B) {
	for _, job := range [][]string{{"test.ping"}, {"state.apply", "echo"}} {
		b.Run(job[0], func(b *testing.B) {
			l := makeLab(b)
			l.write("states/echo.sls", "echo 1: cmd.run\n")
			l.startFleet("m1")
			for b.Loop() {
				out, err := l.on("master", "salt", append([]string{"m1"}, job...)...).CombinedOutput()
				require.NoError(b, err, "%s", out)
			}
		})
	}
}

func BenchmarkMemoryAtStart(b *testing.B) {
	var master, minion float64
	for b.Loop() {
		f := makeLab(b).startFleet("m1")
		master, minion = f.master.mebibytes("smaps_rollup", "Pss"), f.minions["m1"].mebibytes("smaps_rollup", "Pss")
		f.killMinion("m1")
		f.master.crash()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(master, "MiB-master")
	b.ReportMetric(minion, "MiB-minion")
}

// BenchmarkAfterAMillionRuns compares a master with one that has done a tenth as many. It takes about eight minutes.
func BenchmarkAfterAMillionRuns(b *testing.B) {
	for b.Loop() {
		young, old := newTrack(b), newTrack(b)
		sameFile := func(int) int { return 0 }
		young.lap(onMaster).send(100_000, sameFile)
		for range 10 {
			old.lap(onMaster).send(100_000, sameFile)
		}
		heaps := heapsAtRest(young, old)
		b.ReportMetric(heaps[0], "MiB-heap-100k")
		b.ReportMetric(heaps[1], "MiB-heap-1M")

		// They take turns, so that whatever else the machine does slows both alike.
		var freshRates, oldRates []float64
		for range 3 {
			freshRates = append(freshRates, newTrack(b).lap(onMaster).flatOut(lapRuns))
			oldRates = append(oldRates, old.lap(onMaster).flatOut(lapRuns))
		}
		b.ReportMetric(middle(freshRates), "runs/s-fresh")
		b.ReportMetric(middle(oldRates), "runs/s-1M")
		b.ReportMetric(old.restart(syscall.SIGKILL).Seconds(), "s-after-kill")
		b.ReportMetric(old.restart(syscall.SIGTERM).Seconds(), "s-after-stop")
	}
	b.ReportMetric(0, "ns/op")
}

// restTime is longer than the log's server keeps the blocks that it has written.
const restTime = 15 * time.Second

// heapsAtRest returns the MiB that are live in each master at the second collection after a rest.
// The first leaves the buffers in the server's pools. An idle program makes one every two minutes.
func heapsAtRest(tracks ...*track) []float64 {
	<-time.After(restTime)
	heaps, seen := make([]float64, len(tracks)), make([]int, len(tracks))
	for tick := time.Tick(time.Second); slices.Min(seen) < 3; <-tick {
		for i, t := range tracks {
			if now := t.scrape()["natron_heap_live_bytes"] / (1 << 20); now != heaps[i] {
				heaps[i] = now
				seen[i]++
			}
		}
	}
	return heaps
}

// restart returns the time from a signal until the next master has ended a run.
func (t *track) restart(signal syscall.Signal) time.Duration {
	began := time.Now()
	t.master.stop(signal)
	t.master, t.sent = t.startMaster(), 0
	t.lap(onMaster).flatOut(1)
	return time.Since(began)
}
