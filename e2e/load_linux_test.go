package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

var loadMinions = flag.Int("minions", 0, "run the load test, with this many minions") //nolint:gochecknoglobals // a flag

// The targets.
const (
	pingLimit = 5 * time.Second
	rssLimit  = 1536 // MiB
	idleLimit = 0.2  // of a core
	// loneTolerance is the noise allowed between two medians that ought to be equal.
	loneTolerance = 1.2
)

const (
	pings    = 5
	loneJobs = 500
	// idleTime covers four heartbeats, and two of the server's pings.
	idleTime = 30 * time.Second
)

// TestFleetLoad is `make fleet-load`.
func TestFleetLoad(t *testing.T) {
	if *loadMinions == 0 {
		t.Skip("it needs -minions")
	}
	require.Greater(t, *loadMinions, handful, "-minions")
	// Ctrl-C ends the other processes, and so fails the test, which then removes its files.
	_, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	t.Cleanup(stop)

	small := makeLab(t).newCrowd(handful)
	small.connect()
	l := &load{crowd: makeLab(t).newCrowd(*loadMinions), table: tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
	defer l.table.Flush()
	fmt.Fprintf(l.table, "%d minions\tmeasured\ttarget\tCPU s: master\tminions\n", len(l.ids))

	connecting := l.spend(l.connect)
	l.report("all connect", seconds(connecting.wall), "", true, connecting)
	// A minion goes on to fetch its pillar, and this function waits for that.
	l.answered(l.startExec("--timeout=30", "pillar.get", "absent", "True"), pong)
	l.loneJob(small)
	l.idle()
	l.ping()
	l.peak("master's peak RSS")
	l.restart()
	l.peak("the same, since the restart")
}

// load measures a crowd.
type load struct {
	*crowd
	table *tabwriter.Writer
}

// cost is the time that something took, and the CPU time that it used.
type cost struct{ wall, master, minions time.Duration }

// cpu returns the CPU time that a process has used.
func (p *process) cpu() (used time.Duration) {
	const tick = 10 * time.Millisecond // USER_HZ
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[11:13] { // utime and stime
		ticks, err := strconv.Atoi(field)
		require.NoError(p.t, err)
		used += time.Duration(ticks) * tick
	}
	return used
}

func (l *load) minionsCPU() (used time.Duration) {
	for _, s := range l.swarms {
		used += s.cpu()
	}
	return used
}

// spend returns the cost of work, which may start the master.
func (l *load) spend(work func()) cost {
	var master time.Duration
	if l.master.running() {
		master = l.master.cpu()
	}
	minions, began := l.minionsCPU(), time.Now()
	work()
	return cost{time.Since(began), l.master.cpu() - master, l.minionsCPU() - minions}
}

// report adds a row to the table, and fails the test for a target that is not met.
func (l *load) report(what, measured, target string, met bool, c cost) {
	l.t.Helper()
	if !met {
		l.t.Errorf("%s: %s, and the target is %s", what, measured, target)
		target += " MISSED"
	}
	cpu := "\t"
	if c != (cost{}) {
		cpu = fmt.Sprintf("%.2f\t%.2f", c.master.Seconds(), c.minions.Seconds())
	}
	fmt.Fprintf(l.table, "%s\t%s\t%s\t%s\n", what, measured, target, cpu)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// loneJob compares a job for one minion with the same in a small crowd. The two take
// turns, so that whatever else the machine does slows both alike.
func (l *load) loneJob(small *crowd) {
	var here, there []time.Duration
	c := l.spend(func() {
		inLarge, inSmall := l.timeLoneJob(), small.timeLoneJob()
		for range loneJobs {
			here, there = append(here, inLarge()), append(there, inSmall())
		}
	})
	large, few := median(here), median(there)
	l.report(fmt.Sprintf("job for one, median of %d", loneJobs), fmt.Sprintf("%.2f ms", large.Seconds()*1000),
		fmt.Sprintf("<= %g x %.2f ms, as with %d", loneTolerance, few.Seconds()*1000, handful), float64(large) <= loneTolerance*float64(few), c)
}

// timeLoneJob returns a function that times a ping of one minion. It asks as the
// command line does, since starting that would take longer than the job.
func (c *crowd) timeLoneJob() func() time.Duration {
	master, ctx := c.client(), c.t.Context()
	request := api.Request{Fun: "test.ping", Job: value.NewMap(value.F("tgt", value.Str(c.ids[0])))}
	return func() time.Duration {
		began := time.Now()
		id, err := master.Submit(ctx, request)
		require.NoError(c.t, err)
		run, err := master.FollowRun(ctx, id, client.Watcher{})
		require.NoError(c.t, err)
		require.Equal(c.t, orchestrate.StatusSucceeded, run.Status, run.Return)
		return time.Since(began)
	}
}

func (l *load) idle() {
	c := l.spend(func() {
		select {
		case <-time.After(idleTime):
		case <-l.master.ended:
			require.FailNow(l.t, "the master has ended", l.logs())
		}
	})
	share := c.master.Seconds() / c.wall.Seconds()
	l.report(fmt.Sprint("idle master, over ", idleTime), fmt.Sprintf("%.3f cores", share), fmt.Sprint("< ", idleLimit), share < idleLimit, c)
}

// ping holds the slowest of several to the target, from the command's start to its end.
func (l *load) ping() {
	var times []time.Duration
	var slowest cost
	answers := len(l.ids)
	for range pings {
		var job *process
		c := l.spend(func() {
			job = l.startExec("test.ping")
			job.wait()
		})
		answers = min(answers, l.answered(job, pong))
		if times = append(times, c.wall); c.wall > slowest.wall {
			slowest = c
		}
	}
	l.report(fmt.Sprint("exec '*' test.ping, slowest of ", pings), fmt.Sprintf("%s (median %s)", seconds(slowest.wall), seconds(median(times))),
		fmt.Sprint("< ", pingLimit), slowest.wall < pingLimit, slowest)
	l.reportAll("  fewest answers", answers)
}

func (l *load) reportAll(what string, n int) {
	l.t.Helper()
	l.report(what, strconv.Itoa(n), strconv.Itoa(len(l.ids)), n == len(l.ids), cost{})
}

func (l *load) peak(what string) {
	rss := l.master.mebibytes("status", "VmHWM")
	l.report(what, fmt.Sprintf("%.0f MiB", rss), fmt.Sprintf("< %d MiB", rssLimit), rss < rssLimit, cost{})
}

func (l *load) restart() {
	job := l.crashUnderJob()
	crashed := time.Now()
	c := l.spend(func() {
		l.restartMaster()
		l.awaitReturn(crashed)
	})
	l.report("all are back after kill -9", seconds(c.wall), "", true, c)
	l.reportAll("  answers to the job under way", l.answered(job, ownID))
	l.reportAll("  minions that ran it once", l.ranOnce())
}
