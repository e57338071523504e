package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// mebibytes reads a field from one of a process's files in /proc.
func (p *process) mebibytes(file, field string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file))
	require.NoError(p.t, err)
	kibibytes, err := strconv.Atoi(regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(string(text))[1])
	require.NoError(p.t, err)
	return float64(kibibytes) / 1024
}

// jobs returns a function that has m1 do a job, without the cost of a command line.
func (f *fleet) jobs(fun, arg string) func() {
	c, ctx := f.client(), f.t.Context()
	return func() {
		id, err := c.Submit(ctx, api.Request{Fun: fun, Args: value.Strings(arg), Job: value.NewMap(value.F("tgt", value.Str("m1")))})
		require.NoError(f.t, err)
		run, err := c.FollowRun(ctx, id, client.Watcher{})
		require.NoError(f.t, err)
		require.Equal(f.t, orchestrate.StatusSucceeded, run.Status, run.Return)
	}
}

func BenchmarkOneLineState(b *testing.B) {
	for _, others := range []int{0, 20_000} {
		b.Run(fmt.Sprint(others, " other files"), func(b *testing.B) {
			l := makeLab(b)
			l.write("states/one.sls", "one: test.nop\n")
			for n := range others {
				l.write(fmt.Sprintf("states/other/%d/%d.sls", n%200, n), "")
			}
			apply := l.startFleet("m1").jobs("state.apply", "one")
			for b.Loop() {
				apply()
			}
		})
	}
}

// BenchmarkCommand also shows what a minion holds afterwards, which must not grow with -benchtime.
func BenchmarkCommand(b *testing.B) {
	f := makeLab(b).startFleet("m1")
	minion, run := f.minions["m1"], f.jobs("cmd.run", "true")
	atRest := minion.mebibytes("smaps_rollup", "Pss")
	for b.Loop() {
		run()
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", minion.cmd.Process.Pid))
	require.NoError(b, err)
	b.ReportMetric(float64(len(descriptors)), "descriptors")
	b.ReportMetric(atRest, "MiB-before")
	b.ReportMetric(minion.mebibytes("smaps_rollup", "Pss"), "MiB-after")
}

func BenchmarkLargeFile(b *testing.B) {
	const size = 1 << 30
	l := makeLab(b)
	l.write("states/large", "")
	require.NoError(b, os.Truncate(l.path("states/large"), size))
	l.write("states/a.sls", "@LAB@/out/large:\n  file.managed:\n    - source: salt://large\n")
	f := l.startFleet("m1")
	apply := f.jobs("state.apply", "a")
	b.SetBytes(size)
	for b.Loop() {
		apply()
		f.returns("m1", "saltutil.clear_cache")
		require.NoError(b, os.Remove(l.path("out/large")))
	}
	b.ReportMetric(f.master.mebibytes("status", "VmHWM"), "MiB-master")
	b.ReportMetric(f.minions["m1"].mebibytes("status", "VmHWM"), "MiB-minion")
}
