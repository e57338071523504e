package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/value"
)

//nolint:gochecknoglobals // flags are declared before the tests parse them
var (
	crashKills = flag.Int("kills", 5, "how often the crash test kills the master")
	crashSeed  = flag.Uint64("seed", 1, "the seed of the crash test's moments")
)

const (
	crashLimit = 2
	hookEvery  = 25 * time.Millisecond
)

// ruleFor says to which rule the event with a number goes.
func ruleFor(n int) string { return [...]string{"deploy", "limited", "burst"}[n%3] }

// effectsOf returns the marks that a runbook's steps leave for each event, in their order.
func effectsOf(runbook string) []string {
	switch runbook {
	case "deploy":
		return []string{"build", "ship@m1", "ship@m2", "ship@m3", "check@m2", "repeatable", "done@m1"}
	case "inner":
		return []string{"check@m2", "repeatable"}
	case "limited":
		return []string{"enter@m1", "work", "leave@m3"}
	}
	return []string{"collect@m2"}
}

// writeCrashTree gives each step an effect: it logs NUMBER:STEP, or on a minion NUMBER:STEP@MINION.
// Key, which is YAML with a comma after it, is added to the limited rule.
func writeCrashTree(l *lab, key string) {
	mark := func(word string) string {
		return "{% for n in pillar.numbers %}echo {{ n }}:" + word + " >> @LAB@/out/log; {% endfor %}sleep 0.03"
	}
	here := func(id string, more ...string) string { return step(id, mark(id), more...) }
	there := func(id, tgt string) string { return onMinions(id, tgt, mark(id+"@$MINION"), "timeout: 600") }
	l.write("states/deploy.sls", here("build")+there("ship", "m*")+nests("nest", "inner", "pillar: {{ pillar | json }}")+there("done", "m1"))
	l.write("states/inner.sls", there("check", "m2")+here("repeatable", "idempotent: True"))
	l.write("states/limited.sls", there("enter", "m1")+here("work")+there("leave", "m3"))
	l.write("states/burst.sls", there("collect", "m2"))
	l.rules(fmt.Sprintf(`
- {name: deploy, tag: salt/netapi/hook/deploy, orchestrate: deploy, pillar: {numbers: '$[[ [data.post.n] ]]'}}
- {name: limited, tag: salt/netapi/hook/limited, orchestrate: limited, pillar: {numbers: '$[[ [data.post.n] ]]'}, %sconcurrency: {limit: %d, overflow: queue}}
- {name: burst, tag: salt/netapi/hook/burst, orchestrate: burst, pillar: {numbers: '$[[ map(events, #.data.post.n) ]]'}, debounce: {quiet: 400ms, max: 1s}}
`, key, crashLimit))
}

// sendHooks sends numbered webhooks at a steady pace, each once. Stopping it
// returns, by number, whether each was acknowledged.
func sendHooks(m *master) (stop func() []bool) {
	var acknowledged []bool
	var sender sync.WaitGroup
	done := make(chan struct{})
	sender.Go(func() {
		for n, tick := 0, time.Tick(hookEvery); ; n++ {
			select {
			case <-done:
				return
			case <-tick:
				acknowledged = append(acknowledged, m.hook(ruleFor(n), fmt.Sprintf(`{"n": %d}`, n)) == http.StatusOK)
			}
		}
	})
	return sync.OnceValue(func() []bool {
		close(done)
		sender.Wait()
		return acknowledged
	})
}

// killOften kills the master as it starts, as it takes up its runs, and in full flow.
func (f *fleet) killOften(kills int, random *rand.Rand) (moments map[string]int) {
	moments = map[string]int{}
	within := func(d time.Duration) { <-time.After(time.Duration(random.Float64() * float64(d))) }
	p, startup := f.master.process, 100*time.Millisecond
	for kill := range kills {
		began, moment := time.Now(), "in full flow"
		switch dice := random.IntN(4); {
		case kill > 0 && dice == 0:
			moment = "while starting"
			within(startup)
		case kill > 0 && dice == 1:
			moment = "while taking up runs"
			p.ready()
			within(20 * time.Millisecond)
		default:
			if p.ready(); kill > 0 {
				startup = time.Since(began)
			}
			f.awaitMinionsAtWork(p)
			within(time.Second)
		}
		require.True(f.t, p.running(), "the master ended by itself: %s", &p.stderr)
		(&master{process: p}).crash()
		moments[moment]++
		p = f.start(f.on("master", "natron", "master"))
	}
	f.master = p.ready()
	return moments
}

func (f *fleet) awaitMinionsAtWork(p *process) {
	before, _ := f.read("out/log")
	p.await("every minion is at work", func() bool {
		now, _ := f.read("out/log")
		return !slices.ContainsFunc([]string{"@m1", "@m2", "@m3"}, func(id string) bool { return !strings.Contains(now[len(before):], id) })
	})
}

// awaitRest fails if a run stays open while no step has any effect.
func (f *fleet) awaitRest() {
	c := f.client()
	anyOpen := func() bool {
		return slices.ContainsFunc([]string{"queued", "running", "waiting"}, func(status string) bool {
			runs, err := c.Runs(f.t.Context(), client.RunFilter{Status: status, Window: client.Window{Limit: 1}})
			require.NoError(f.t, err)
			return len(runs) > 0
		})
	}
	for anyOpen() {
		effects := len(f.log())
		f.master.await("an open run moves", func() bool { return len(f.log()) > effects || !anyOpen() })
	}
	f.settle()
}

// casualties are the failures that crashes may cause: a step on the master is
// interrupted, and work that was under way for three in a row is set aside.
type casualties struct {
	runs, interrupted, stepsSetAside, runsSetAside int
	// excused has the steps that need not have had their effect, as NUMBER:STEP.
	excused map[string]bool
}

func (c *casualties) excuse(numbers []int, steps ...string) {
	for _, n := range numbers {
		for _, step := range steps {
			c.excused[fmt.Sprint(n, ":", step)] = true
		}
	}
}

// readCasualties fails the test for any other failure.
func (f *fleet) readCasualties() casualties {
	runs := f.runs()
	c := casualties{runs: len(runs), excused: map[string]bool{}}
	for _, run := range runs {
		if run.Status != succeeded {
			c.note(f.t, f.show(run.ID))
		}
	}
	return c
}

func (c *casualties) note(t testing.TB, run shownRun) {
	numbers := decode[struct{ Numbers []int }](t, string(value.JSON(run.Request.Kwargs.Get("pillar")))).Numbers
	for _, cause := range run.Errors {
		assert.Contains(t, cause, "set aside", "run %s", run.ID)
		c.runsSetAside++
		c.excuse(numbers, stepsIn(effectsOf(run.Name))...)
	}
	for _, s := range run.Steps {
		switch comment := run.said(s.ID, "comment"); {
		case s.Result.Get("result") == value.Bool(true), s.ID == "nest" && strings.Contains(comment, "failed, as run"):
		case strings.HasPrefix(comment, "interrupted") && s.Fun == "cmd.run":
			c.interrupted++
			c.excuse(numbers, s.ID)
		case strings.HasPrefix(comment, "set aside") && s.ID == "nest":
			c.stepsSetAside++
			c.excuse(numbers, stepsIn(effectsOf("inner"))...)
		case strings.HasPrefix(comment, "set aside"):
			c.stepsSetAside++
			c.excuse(numbers, s.ID)
		default:
			t.Errorf("step %s of run %s failed: %s", s.ID, run.ID, comment)
		}
	}
}

// checkEffects returns how often the idempotent step was repeated.
func checkEffects(t *testing.T, log []string, acknowledged []bool, c casualties) (repeats int) {
	byEvent := make([][]string, len(acknowledged))
	for _, line := range log {
		number, word, _ := strings.Cut(line, ":")
		n, err := strconv.Atoi(number)
		require.NoError(t, err)
		// That step may run again, but only until the next one begins.
		if got := byEvent[n]; word == "repeatable" && len(got) > 0 && got[len(got)-1] == word {
			repeats++
			continue
		}
		byEvent[n] = append(byEvent[n], word)
	}
	for n, got := range byEvent {
		if len(got) == 0 && !acknowledged[n] {
			continue
		}
		want := slices.DeleteFunc(effectsOf(ruleFor(n)), func(word string) bool {
			step, _, _ := strings.Cut(word, "@")
			return !slices.Contains(got, word) && c.excused[fmt.Sprint(n, ":", step)]
		})
		assert.ElementsMatch(t, want, got, "the effects of event %d", n)
		assert.Equal(t, stepsIn(want), stepsIn(got), "the order of event %d", n)
	}
	return repeats
}

func stepsIn(marks []string) (steps []string) {
	for _, mark := range marks {
		step, _, _ := strings.Cut(mark, "@")
		steps = append(steps, step)
	}
	return steps
}

// mostAtOnce returns how many runs of the limited rule were ever between their first and last effects.
func mostAtOnce(log []string) (most int) {
	last, inside := map[string]int{}, map[string]bool{}
	for i, line := range log {
		if number, word, _ := strings.Cut(line, ":"); slices.Contains(effectsOf("limited"), word) {
			last[number] = i
		}
	}
	for i, line := range log {
		number, _, _ := strings.Cut(line, ":")
		if end, limited := last[number]; limited {
			inside[number] = true
			if most = max(most, len(inside)); i == end {
				delete(inside, number)
			}
		}
	}
	return most
}

func TestKillingTheMasterUnderLoad(t *testing.T) {
	l := newLab(t)
	writeCrashTree(l, "")
	f := l.startFleet("m1", "m2", "m3")
	stop := sendHooks(f.master)
	defer stop()
	moments := f.killOften(*crashKills, rand.New(rand.NewPCG(*crashSeed, 0)))
	acknowledged := stop()
	f.awaitRest()

	log, c := f.log(), f.readCasualties()
	repeats := checkEffects(t, log, acknowledged, c)
	assert.LessOrEqual(t, mostAtOnce(log), crashLimit)

	t.Logf("seed %d, %d kills: %v", *crashSeed, *crashKills, moments)
	t.Logf("%d webhooks sent, %d acknowledged; %d runs, all ended; %d effects",
		len(acknowledged), len(slices.DeleteFunc(slices.Clone(acknowledged), func(ok bool) bool { return !ok })), c.runs, len(log))
	t.Logf("at most %d runs at once under a limit of %d", mostAtOnce(log), crashLimit)
	t.Logf("steps on the master: %d interrupted, %d idempotent ones repeated", c.interrupted, repeats)
	t.Logf("set aside, though they caused no crash: %d steps and %d runs", c.stepsSetAside, c.runsSetAside)
}
