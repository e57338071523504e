package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/replay"
	"github.com/natron/natron/orchestrate"
)

const replayedRules = `  - name: ship
    tag: salt/netapi/hook/ship
    when: data.headers["X-Token"] == "hunter2"
    orchestrate: ship
    pillar:
      version: $[[ data.post.version ]]
      token: $[[ data.headers["X-Token"] ]]
  - {name: after, tag: shipped, orchestrate: quiet}
  - {name: page, tag: alert, throttle: 1h, orchestrate: quiet}
  - {name: third, tag: alert, threshold: {count: 3, within: 1h}, orchestrate: quiet}
  - {name: stale, tag: late, max_age: 1us, orchestrate: quiet}
  - {name: gather, tag: burst, debounce: 300ms, orchestrate: quiet, pillar: {n: "$[[ len(events) ]]"}}
  - {name: ask, tag: ask, concurrency: {limit: 1, overflow: skip}, orchestrate: ask}
`

const replayedShip = `build:
  cmd.run:
    - name: echo {{ pillar['version'] }} >> @LAB@/out/log; echo image
    - env: {TOKEN: {{ pillar['token'] }}}
once:
  cmd.run:
    - name: echo never >> @LAB@/out/log
    - unless: 'true'
tell:
  event.send:
    - name: shipped
    - data: {image: "$[[ steps.build.changes.stdout ]]"}
`

func startReplayed(t *testing.T) (*lab, *master) {
	l := newLab(t)
	l.rules(replayedRules)
	l.write("states/ship.sls", replayedShip)
	l.write("states/quiet.sls", "quiet:\n  test.nop: []\n")
	l.write("states/ask.sls", "ask:\n  natron.approval: []\n")
	return l, l.startMaster()
}

// ship returns the id of a webhook's event, once all that follows from it has ended.
func (l *lab) ship(m *master) string {
	status, body := m.request(http.MethodPost, "/hook/ship?wait=1m", m.token, `{"version": "v1"}`, "X-Token: hunter2")
	require.Equal(l.t, http.StatusOK, status, body)
	m.await("the next rule", func() bool { return len(l.runs("--rule", "after", "--status", "succeeded")) > 0 })
	return decode[struct{ ID string }](l.t, body).ID
}

// emitDecided sends an event, and returns its id once its rules have had their say.
func (l *lab) emitDecided(tag string) string {
	id := l.id("emit", tag)
	_, err := l.client().Decided(l.t.Context(), id)
	require.NoError(l.t, err)
	return id
}

// passesAsTest returns the test that an event gives, having run it.
func (l *lab) passesAsTest(id string) string {
	l.t.Helper()
	text := l.ok("events", "--as-test", id)
	l.write("master/tests/stored.yaml", text)
	r := l.natron("test")
	assert.Zero(l.t, r.code, "%s\n%s", text, r.stdout)
	return text
}

func TestReplayFindsNoDifferenceUnderUnchangedFiles(t *testing.T) {
	l, m := startReplayed(t)
	l.ship(m)
	l.id("emit", "burst")
	l.emitDecided("burst")
	for _, tag := range []string{"alert", "alert", "alert", "late", "ask", "ask"} {
		l.emitDecided(tag)
	}
	l.awaitWaiting(m, "ask", "cancel")
	l.emitDecided("ask")
	l.awaitWaiting(m, "ask", "approve")
	l.ok("rules", "pause", "page")
	l.emitDecided("alert")

	assert.Regexp(t, `^No difference in \d+ replayed events.\n$`, l.ok("replay", "--since", "1h"))
	assert.Equal(t, []string{"v1"}, l.log(), "the replay must perform nothing")

	// What the controls remembered from before the window still counts.
	second := l.events("alert")[1]
	assert.Contains(t, l.ok("replay", "alert", "--since", second.Time.Format("2006-01-02T15:04:05.999999999Z07:00")), "No difference in 3 ")
}

func TestReplayKnowsTheCausesOfAnEvent(t *testing.T) {
	l := newLab(t)
	l.write("states/again.sls", "again: event.send\nask: natron.approval\n")
	l.write("states/loop.sls", "loop: event.send\n")
	l.rules("- {name: again, tag: again, concurrency: 1, orchestrate: again}\n- {name: loop, tag: loop, orchestrate: loop}\n")
	m := l.startMaster()
	l.ok("emit", "again")
	l.ok("emit", "loop")
	m.await("a run that needs the slot of its cause", func() bool { return len(l.runs("--rule", "again", "--status", "failed")) == 1 })
	m.await("the loop's end", func() bool { return strings.Contains(m.stderr.String(), "loop stopped") })
	l.awaitWaiting(m, "again", "approve")
	assert.Contains(t, l.natron("replay", "--since", "1h").stdout, "No difference")
}

func (l *lab) awaitWaiting(m *master, rule, verb string) {
	m.await("a run that waits", func() bool { return len(l.runs("--rule", rule, "--status", "waiting")) == 1 })
	l.ok("runs", verb, l.runs("--rule", rule, "--status", "waiting")[0].ID)
}

func TestReplayShowsWhatAnEditInACopyWouldChange(t *testing.T) {
	l, m := startReplayed(t)
	l.ship(m)
	for range 3 {
		l.emitDecided("alert")
	}
	settings, _ := l.read("master/master")
	l.write("draft/master", strings.Replace(settings, "../states", "states", 1)+"reactor:\n"+
		strings.NewReplacer("throttle: 1h, ", "", "version: $[[", "version: app-$[[", "token: $[[", "token: x$[[").Replace(replayedRules))
	l.write("draft/states/ship.sls", replayedShip+"extra:\n  cmd.run:\n    - name: echo new >> @LAB@/out/log\n")
	l.write("draft/states/quiet.sls", "quiet:\n  test.nop: []\n")
	draft := func(args ...string) result {
		return l.run(l.on("draft", "natron", append([]string{"replay", "--from", l.path("master")}, args...)...))
	}

	r := draft()
	assert.Equal(t, 2, r.code, r.stderr)
	for _, line := range []string{
		`-   pillar.version: "v1"`, `+   pillar.version: "app-v1"`, `+   pillar.token: "x********"`, "rule ship, run of ship, step build",
		`+   args.name: "echo app-v1 `, "+   step: cmd.run", "-   outcome: throttled", "+   run: quiet", "(and 1 more like it)", "3 of ",
	} {
		assert.Contains(t, r.stdout, line)
	}
	assert.NotContains(t, r.stdout, "hunter2")
	assert.NotContains(t, r.stdout, "rule after", "an event that a simulated run sends must not count")
	assert.Equal(t, []string{"v1"}, l.log())
	entries, err := os.ReadDir(l.path("draft"))
	require.NoError(t, err)
	assert.Len(t, entries, 2, "nothing may be written")

	report := decode[replay.Report](t, draft("--rule", "page", "--limit", "1", "--out=json").stdout)
	assert.Equal(t, 1, report.Events)
	require.Len(t, report.Differences, 1)
	assert.Equal(t, replay.Change{Rule: "page", What: "run", Now: "quiet"}, report.Differences[0].Changes[1])
	assert.Zero(t, draft("--rule", "third").code)
	assert.Contains(t, draft("--rule", "thirt").stderr, `closest is "third"`)
}

func TestStoredEventsBecomeTests(t *testing.T) {
	l, m := startReplayed(t)
	l.id("emit", "burst")
	ids := []string{l.emitDecided("burst")}
	for _, tag := range []string{"alert", "alert", "alert", "late", "ask", "ask", "unheard"} {
		ids = append(ids, l.emitDecided(tag))
	}
	l.awaitWaiting(m, "ask", "approve")
	m.await("the runs", func() bool { return len(l.runs("--status", "succeeded")) == len(l.runs()) })
	for _, id := range ids {
		l.passesAsTest(id)
	}
	l.write("states/quiet.sls", "loud:\n  test.nop: []\n")
	r := l.natron("events", "--as-test", ids[1])
	assert.Contains(t, r.stderr, "does not pass under today's files")

	r = l.natron("events", "--as-test", l.ship(m))
	assert.Contains(t, r.stderr, "Secrets are masked")
	assert.NotContains(t, r.stdout+r.stderr, "hunter2")
}

func TestAReleaseOnMinionsReplaysAndBecomesATest(t *testing.T) {
	l := newLab(t)
	l.rules("  - {name: release, tag: release, orchestrate: release}\n")
	l.write("states/release.sls", "roll:\n  natron.rollout:\n    - tgt: 'id:web*'\n    - tgt_type: grain\n    - orchestrate: batch\n"+
		onMinions("undo", "$[[ steps.roll.minions.failed ]]", "true", "tgt_type: list", "onfail: [roll]"))
	l.write("states/batch.sls", onMinions("check", "{{ pillar['batch'] }}", "test $MINION = web1", "tgt_type: list", "retry: {attempts: 2, interval: 0.01}"))
	f := l.startFleet("web1", "web2")
	id := l.emitDecided("release")
	event, err := l.client().Event(t.Context(), id)
	require.NoError(t, err)
	f.awaitStatus(event.Reactions[0].Runs[0], orchestrate.StatusFailed)

	assert.Contains(t, l.ok("replay"), "No difference")
	assert.Contains(t, l.passesAsTest(id), "minions: [web2]")
}
