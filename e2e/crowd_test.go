package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/value"
)

const (
	// handful is the size of a crowd's first swarm. Those minions cost the same in any
	// crowd, and can be held back while the rest go on.
	handful = 10
	// swarmSize leaves room under a limit of 20,000 open files. A minion at rest holds three.
	swarmSize = 2500
)

// crowd is a fleet whose minions share a few processes of the program in ./swarm.
type crowd struct {
	*fleet
	ids    []string
	swarms []swarm
}

type swarm struct {
	*process
	input io.Writer
}

// newCrowd starts a master, and returns once n minions have their keys. None has connected.
func (l *lab) newCrowd(n int) *crowd {
	l.t.Helper()
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", l.path("swarm"), "./swarm").CombinedOutput()
	require.NoError(l.t, err, "%s", out)
	c := &crowd{fleet: l.startFleet()}
	for i := range n {
		c.ids = append(c.ids, fmt.Sprintf("m%05d", i))
	}
	c.addSwarm(c.ids[:handful])
	for ids := range slices.Chunk(c.ids[handful:], swarmSize) {
		c.addSwarm(ids)
	}
	for _, s := range c.swarms {
		s.awaitText("ready\n")
	}
	return c
}

func (c *crowd) addSwarm(ids []string) {
	cmd := c.command(c.path("swarm"), append([]string{c.path("minions"), c.busAddr()}, ids...)...)
	input, err := cmd.StdinPipe()
	require.NoError(c.t, err)
	c.swarms = append(c.swarms, swarm{c.start(cmd), input})
}

// connect starts all the minions at once, and waits for their start events.
func (c *crowd) connect() {
	c.t.Helper()
	since := time.Now()
	for _, s := range c.swarms {
		_, err := fmt.Fprintln(s.input)
		require.NoError(c.t, err)
	}
	c.awaitAll("salt/minion/*/start", since, func(data value.Map) []value.Value { return []value.Value{data.Get("id")} })
}

// awaitReturn waits until a master that started after since has heard from every minion.
func (c *crowd) awaitReturn(since time.Time) {
	c.t.Helper()
	c.awaitAll("salt/presence/change", since, func(data value.Map) []value.Value { return data.Get("new").(value.List).Items() })
}

// awaitAll waits until events have named every minion. It follows them, as asking
// again and again would be a load of its own.
func (c *crowd) awaitAll(tag string, since time.Time, named func(data value.Map) []value.Value) {
	c.t.Helper()
	missing := map[string]bool{}
	for _, id := range c.ids {
		missing[id] = true
	}
	// A large crowd may need more than the usual patience.
	ctx, stop := context.WithTimeout(c.t.Context(), patience*time.Duration(len(c.swarms)))
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop()
	for _, p := range append(c.processes(), c.master.process) {
		watchers.Go(func() {
			select {
			case <-p.ended:
				stop()
			case <-ctx.Done():
			}
		})
	}
	err := c.client().FollowEvents(ctx, client.EventFilter{Tag: tag, Window: client.Window{Since: since}}, func(e api.Event) error {
		for _, id := range named(e.Data) {
			delete(missing, id.(value.String).Text())
		}
		if len(missing) == 0 {
			stop()
		}
		return nil
	})
	require.Zero(c.t, len(missing), "minions that no event %s names: %v\n%s", tag, err, c.logs()) //nolint:testifylint // Empty would print them all
}

// processes are those that hold the minions.
func (c *crowd) processes() (all []*process) {
	for _, s := range c.swarms {
		all = append(all, s.process)
	}
	return all
}

// logs returns the end of what each process has logged.
func (c *crowd) logs() string {
	var text strings.Builder
	for _, p := range append(c.processes(), c.master.process) {
		log := p.stderr.String()
		text.WriteString(log[max(0, len(log)-2000):])
	}
	return text.String()
}

// startExec starts `natron exec` on every minion.
func (c *crowd) startExec(args ...string) *process {
	c.t.Helper()
	return c.start(c.on("master", "natron", append([]string{"exec", "--out=json", "*"}, args...)...))
}

// answered waits for `natron exec`, and counts the minions for which it has printed what
// is wanted, and nothing else. It fails the test if that is not all.
func (c *crowd) answered(job *process, want func(id string) any) (n int) {
	c.t.Helper()
	r := job.wait()
	printed := map[string][]any{}
	for stream := json.NewDecoder(strings.NewReader(r.stdout)); stream.More(); {
		var returns map[string]any
		require.NoError(c.t, stream.Decode(&returns))
		for id, v := range returns {
			printed[id] = append(printed[id], v)
		}
	}
	assert.Zero(c.t, r.code, r.stderr)
	return c.count("answered", func(id string) (any, any) { return []any{want(id)}, printed[id] })
}

// count returns for how many minions a thing is as wanted, and reports the first for which it is not.
func (c *crowd) count(what string, compare func(id string) (want, got any)) int {
	c.t.Helper()
	wrong := slices.DeleteFunc(slices.Clone(c.ids), func(id string) bool { return assert.ObjectsAreEqual(compare(id)) })
	if len(wrong) > 0 {
		want, got := compare(wrong[0])
		c.t.Errorf("%d of %d minions have not %s: %s has %#v, and not %#v", len(wrong), len(c.ids), what, wrong[0], got, want)
	}
	return len(c.ids) - len(wrong)
}

func pong(string) any { return true }

func ownID(id string) any { return id }

// tally is a template that adds a line to a minion's file each time that it runs, and
// gives the minion's id. A shell for each minion would cost more than all that is measured.
const tally = `string={% do salt['file.append']('@LAB@/out/' ~ grains.id, 'ran') %}{{ grains.id }}`

// crashUnderJob kills the master once the first minion has answered a job to all, and
// returns the command that awaits the rest. A handful is held back, so the job cannot have ended.
func (c *crowd) crashUnderJob() *process {
	c.t.Helper()
	for _, id := range c.ids {
		c.write("out/"+id, "")
	}
	held := c.swarms[0]
	held.pause()
	// After a restart any job has the grace to be taken, so this time-out eases only the pause.
	job := c.startExec("--timeout=30", "slsutil.renderer", tally, "default_renderer=jinja")
	job.await("a minion has answered", func() bool { return job.stdout.String() != "" })
	c.master.crash()
	held.signal(syscall.SIGCONT)
	require.True(c.t, job.running(), "the job ended before the crash")
	return job
}

// ranOnce counts the minions that have run [tally] just once. It fails the test if that is not all.
func (c *crowd) ranOnce() int {
	c.t.Helper()
	// A minion takes orders in turn, so a repeat that was on its way is ahead of this one.
	c.answered(c.startExec("--timeout=30", "test.ping"), pong)
	return c.count("run the job once", func(id string) (any, any) {
		text, _ := c.read("out/" + id)
		return "ran\n", text
	})
}

func TestCrowdLosesNoJobOverACrash(t *testing.T) {
	c := newLab(t).newCrowd(50)
	c.connect()
	c.answered(c.startExec("--timeout=30", "test.ping"), pong)

	job := c.crashUnderJob()
	crashed := time.Now()
	c.restartMaster()
	c.awaitReturn(crashed)
	c.answered(job, ownID)
	c.ranOnce()
}
