package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// nth returns each host in turn.
func (r *rig) nth(n int) *host { return r.hosts[n%len(r.hosts)] }

// decided sends an event to a host, and returns what the rules have made of it, as the next host tells.
func (r *rig) decided(n int, tag string, data ...string) []api.Reaction {
	r.t.Helper()
	event, err := r.nth(n+1).client().Decided(r.t.Context(), r.nth(n).ok(append([]string{"emit", tag}, data...)...))
	require.NoError(r.t, err)
	return event.Reactions
}

func TestControlsHoldAcrossMasters(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := newLab(t)
		l.write("states/note.sls", step("say", "echo {{ pillar.word }} >> @LAB@/out/log"))
		l.write("states/tick.sls", stepOf("fine", "test.nop"))
		l.rules(`
- {name: throttled, tag: go, key: data.key, throttle: 1h, orchestrate: note, pillar: {word: 'throttled-$[[ data.key ]]'}}
- {name: plain, tag: go, orchestrate: tick}
- {name: counted, tag: go, key: data.key, threshold: {count: 3, within: 1h}, orchestrate: note, pillar: {word: 'counted-$[[ data.key ]]'}}
- {name: items, tag: list, each: data.items, key: item, throttle: 1h, orchestrate: tick}
- {name: hooked, tag: salt/netapi/hook/once, orchestrate: note, pillar: {word: 'hooked-$[[ data.post.n ]]'}}
- {name: clock, cron: '* * * * * *', orchestrate: tick}
`)
		l.set("master", "returners: {audit: {file: ../out/audit}}", "event_return: audit", "event_return_whitelist: [go]")
		r := newRig(l).up()
		var want []string
		for key := range 5 {
			for n, outcomes := range []string{"[ran ran below threshold]", "[throttled ran below threshold]", "[throttled ran ran]"} {
				var got []reactor.Outcome
				for _, reaction := range r.decided(key+n, "go", fmt.Sprint("key=", key)) {
					got = append(got, reaction.Outcome)
				}
				assert.Equal(t, outcomes, fmt.Sprint(got), "event %d of key %d", n, key)
			}
			want = append(want, fmt.Sprint("throttled-", key), fmt.Sprint("counted-", key), fmt.Sprint("hooked-", key))
			r.deliverToAll(key)
		}
		var keys []string
		for _, reaction := range r.decided(0, "list", "items=[a, b, c, d, e, f, g, h, a]") {
			keys = append(keys, fmt.Sprint(reaction.Key, len(reaction.Runs)))
		}
		assert.Equal(t, []string{"a1", "b1", "c1", "d1", "e1", "f1", "g1", "h1", "a0"}, keys)
		assert.Equal(t, 5, r.listedRules()[0].ThrottledKeys)

		r.nth(1).ok("rules", "pause", "plain")
		for n := range 12 {
			assert.Equal(t, reactor.Paused, r.decided(n, "go", "key=0")[1].Outcome)
			if n%3 == 2 {
				want = append(want, "counted-0")
			}
		}

		r.master.await("the clock has ticked", func() bool { return len(r.events("natron/cron/clock")) >= 3 })
		r.nth(2).ok("rules", "pause", "clock")
		ticks := map[time.Time]int{}
		for _, tick := range r.events("natron/cron/clock") {
			ticks[tick.Time]++
			assert.Equal(t, 1, ticks[tick.Time], "the tick of %s", tick.Time)
		}
		r.master.await("all runs have had their effect", r.logged(len(want)))
		assert.ElementsMatch(t, want, r.log())

		forwarded := func() int { text, _ := r.read("out/audit"); return strings.Count(text, "\n") }
		r.master.await("the events are forwarded", func() bool { return forwarded() >= 27 })
		assert.Equal(t, 27, forwarded())
		assert.Contains(t, r.nth(1).ok("replay", "--since", "1h", "--rule", "throttled"), "No difference in 27 ")
	})
}

// deliverToAll sends one webhook to all masters at once, twice each.
func (r *rig) deliverToAll(n int) {
	answers := make([]string, 2*len(r.hosts))
	inParallel(len(answers), func(i int) {
		_, answers[i] = r.nth(i).request(http.MethodPost, "/hook/once", r.master.token, fmt.Sprintf(`{"n": %d}`, n), fmt.Sprint("Idempotency-Key: ", n))
	})
	ids, fresh := map[string]bool{}, 0
	for _, answer := range answers {
		taken := decode[api.Taken](r.t, answer)
		if ids[taken.ID] = true; !taken.Duplicate {
			fresh++
		}
	}
	assert.Len(r.t, ids, 1, "%q", answers)
	assert.Equal(r.t, 1, fresh, "%q", answers)
}

func TestAnyMasterActsOnAnyRun(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := newLab(t)
		l.write("states/ask.sls", stepOf("ask", "natron.approval", "name: Go?")+
			stepOf("hear", "salt.wait_for_event", "name: 'heard/{{ pillar.n }}'")+step("try", "test -e @LAB@/out/mended")+logs("done"))
		l.set("master", "failhard: True")
		r := newRig(l).up()
		var ids []string
		for n := range 3 {
			ids = append(ids, r.nth(n).ok("orch", "--async", "ask", fmt.Sprintf("pillar={n: %d}", n)))
			r.awaitStatus(ids[n], waiting)
			// The event comes before the wait, which looks back for it.
			r.nth(n+2).ok("emit", fmt.Sprint("heard/", n))
			r.nth(n+1).ok("runs", "approve", ids[n], "--as", "ada")
			r.awaitStatus(ids[n], failed)
		}
		r.write("out/mended", "")
		for n, id := range ids {
			r.nth(n+1).ok("runs", "retry", id)
			r.awaitStatus(id, succeeded)
			assert.Contains(t, r.nth(n+2).natron("runs", "retry", id).stderr, "only a failed one")

			doomed := r.nth(n).ok("orch", "--async", "ask", "pillar={n: never}")
			r.nth(n+1).ok("runs", "cancel", doomed)
			assert.Equal(t, orchestrate.StatusCancelled, r.show(doomed).Status)
		}
		assert.Equal(t, []string{"done", "done", "done"}, r.log())

		token := r.newToken("ada", "read")
		readsAt := func(h *host) int {
			status, _ := h.request(http.MethodGet, "/api/v1/runs", token.Text, "")
			return status
		}
		assert.Equal(t, http.StatusOK, readsAt(r.nth(1)))
		r.nth(1).ok("token", "revoke", token.ID)
		assert.Equal(t, http.StatusUnauthorized, readsAt(r.nth(2)))
	})
}

func TestAnyMasterReachesAnyMinion(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := newLab(t)
		l.write("pillar/top.sls", "base: {'*': [word]}")
		l.write("pillar/word.sls", "word: from-pillar")
		l.write("states/source", strings.Repeat("0123456789abcdef", 100_000))
		l.write("states/copy.sls", "@LAB@/out/{{ grains.id }}-{{ pillar.word }}:\n  file.managed:\n    - source: salt://source\n")
		// Neither the job nor its return fits in a message.
		l.write("states/large.sls", stepOf("echo", "salt.function", "name: test.echo", "tgt: '*'", `arg: ['{{ "x" * 1500000 }}']`))
		r := newRig(l).up("m1", "m2", "m3")
		r.nth(1).ok("exec", "*", "state.apply", "copy", "-t", "60")
		assert.FileExists(t, r.path("out/m3-from-pillar"))
		r.nth(2).ok("orch", "large", "--out=quiet")
		for n, h := range r.hosts {
			h.ok("exec", "m*", "grains.setval", "round", strconv.Itoa(n), "-t", "60")
			assert.JSONEq(t, `{"m1": true, "m2": true, "m3": true}`, r.nth(n+1).ok("exec", "-G", fmt.Sprint("round:", n), "test.ping", "-t", "60", "--static", "--out=json"))
		}

		jid := r.async("m2", "cmd.run", gate)
		for _, h := range r.hosts {
			assert.Contains(t, h.ok("runner", "jobs.active", "--out=json"), jid)
		}
		r.openGate()
		r.awaitStatus(jid, succeeded)
		assert.Equal(t, "{}", r.nth(1).ok("runner", "jobs.active", "--out=json"))
		assert.Len(t, r.events("salt/minion/*/start"), 3)

		r.nth(1).ok("key", "-y", "-r", "m1", "--include-accepted")
		r.minions["m1"].awaitText("has not accepted this minion's key")
		assert.JSONEq(t, `{"m2": true, "m3": true}`, r.nth(2).ok("exec", "*", "test.ping", "-t", "60", "--static", "--out=json"))
	})
}

func TestARelayMovesToAnotherMaster(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := newLab(t)
		l.set("master", fmt.Sprintf("sites: {oslo: {minions: ['oslo-*'], relays: ['%s']}}", l.relayFinger("r1")))
		r := newRig(l)
		r.startMasters()
		s := &site{fleet: r.fleet}
		relay := s.startRelay("r1", r.nth(1).relays+", "+r.nth(2).relays)
		s.startBehind("oslo-1", relay)
		r.awaitBalance()
		assert.Regexp(t, `oslo +r1 +up`, r.nth(2).ok("cluster", "status"))

		job := s.gatedJob()
		for _, p := range r.nth(1).processes() {
			p.stop(syscall.SIGKILL)
		}
		r.openGate()
		assert.Zero(t, job.wait().code, "%s%s", &job.stdout, &job.stderr)
		assert.Equal(t, []string{"began", "ended"}, r.log())
	})
}

func TestARelayThatIsNoLongerListedLosesItsLinkToSeparateServers(t *testing.T) {
	l := newLab(t)
	const sites = "sites: {oslo: {minions: ['oslo-*'], relays: ['%s']}}"
	l.write("master/master.d/sites.conf", fmt.Sprintf(sites, l.relayFinger("r1")))
	r := l.newRig(true)
	r.startMasters()
	relay := (&site{fleet: r.fleet}).startRelay("r1", r.nth(1).relays)

	l.write("master/master.d/sites.conf", fmt.Sprintf(sites, l.relayFinger("r2")))
	for _, h := range r.hosts {
		h.stop(syscall.SIGTERM)
		h.awaitReady(h.boot())
	}
	relay.awaitText("the master refuses this relay's key")
}

func TestMastersSayThatTheirFilesDiffer(t *testing.T) {
	l := newLab(t)
	l.write("states/app/init.sls", logs("same"))
	r := l.newRig(false).up()
	assert.Regexp(t, `(?s)MASTER +STATE.*master2 +up +\S+ +\d \d.*PARTITION +MASTER +OPEN RUNS +LAG.*leader`, r.nth(1).ok("cluster", "status"))

	stray := r.nth(2)
	stray.stop(syscall.SIGTERM)
	status := r.natron("cluster", "status")
	assert.Equal(t, 1, status.code)
	assert.Contains(t, status.stdout, "2 of the 3 masters are at work")
	l.write("old/app/init.sls", logs("other"))
	settings, _ := l.read("master3/master")
	l.write("master3/master", strings.Replace(settings, "../states", "../old", 1)+"nodegroups: {web: 'web*'}\n")
	stray.awaitReady(stray.boot())

	const said = "salt://app (master, master2 against master3); the setting nodegroups (master, master2 against master3)"
	stray.awaitText(said)
	assert.Contains(t, r.natron("cluster", "status").stdout, said)
}
