package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scraper returns a function that reads /metrics, by series.
func (f *fleet) scraper() func() map[string]float64 {
	token := f.newToken("prometheus", "read").Text
	return func() map[string]float64 {
		status, page := f.master.request(http.MethodGet, "/metrics", token, "")
		require.Equal(f.t, http.StatusOK, status, page)
		series := map[string]float64{}
		for line := range strings.Lines(page) {
			if cut := strings.LastIndex(line, " "); line[0] != '#' {
				n, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
				require.NoError(f.t, err, line)
				series[line[:cut]] = n
			}
		}
		return series
	}
}

// awaitSeries returns the first scrape that has these values.
func (f *fleet) awaitSeries(scrape func() map[string]float64, want map[string]float64) (got map[string]float64) {
	f.t.Helper()
	missing := ""
	defer func() {
		if missing != "" {
			f.t.Log(missing)
		}
	}()
	f.master.await("the metrics have their values", func() bool {
		got, missing = scrape(), ""
		for name, n := range want {
			if have, served := got[name]; !served || have != n {
				missing += fmt.Sprintf("%s is %v (served: %t), want %v\n", name, have, served, n)
			}
		}
		return missing == ""
	})
	return got
}

// monitoredLab has a rule for each of the webhooks work, fail, ask, never and broken.
func monitoredLab(t *testing.T, settings ...string) *lab {
	l := storeLab(t, settings...)
	l.write("states/fail.sls", stepOf("bad", "test.fail_without_changes", "name: bad"))
	l.write("states/work.sls", onMinions("everywhere", "'*'", "true")+nests("nested", "child"))
	l.rules(`
  - {name: work, tag: salt/netapi/hook/work, orchestrate: work}
  - {name: never, tag: salt/netapi/hook/never, when: "false", orchestrate: work}
  - {name: broken, tag: salt/netapi/hook/broken, when: "data.post.n > 1", orchestrate: work}
`)
	return l
}

func TestMetricsCountWhatHappens(t *testing.T) {
	f := monitoredLab(t, "minion_grace: 2").startFleet("m1", "m2")
	scrape := f.scraper()
	f.awaitSeries(scrape, map[string]float64{`natron_runs_total{rule="fail",status="failed"}`: 0})
	f.startByHook("work", succeeded)
	f.startByHook("fail", failed)
	f.startByHook("ask", waiting)
	f.master.hook("never", "{}")
	f.master.hook("broken", `{"n": "text"}`)
	f.master.hook("malformed/1", "{")
	f.master.hook("malformed/2", "{")
	status, _ := f.master.request(http.MethodGet, "/metrics", "", "")
	assert.Equal(t, http.StatusUnauthorized, status)
	conn, _, err := f.connect(f.master, f.master.token)
	require.NoError(t, err)
	_, err = conn.Request("natron.emit", []byte("no event"), patience)
	require.NoError(t, err)
	f.killMinion("m2")

	got := f.awaitSeries(scrape, map[string]float64{
		`natron_events_total{source="webhook"}`:                                    5,
		`natron_events_refused_total{reason="invalid",source="nats"}`:              1,
		`natron_http_refusals_total{route="POST /hook/{path...}",status="400"}`:    2,
		`natron_http_refusals_total{route="GET /metrics",status="401"}`:            1,
		`natron_rule_outcomes_total{outcome="ran",rule="work"}`:                    1,
		`natron_rule_outcomes_total{outcome="condition false",rule="never"}`:       1,
		`natron_rule_outcomes_total{outcome="error",rule="broken"}`:                1,
		`natron_runs_total{rule="work",status="succeeded"}`:                        1,
		`natron_runs_total{rule="fail",status="failed"}`:                           1,
		`natron_runs_total{rule="",status="succeeded"}`:                            2,
		`natron_run_duration_seconds_count{rule="work"}`:                           1,
		`natron_steps_total{function="test.fail_without_changes",result="failed"}`: 1,
		`natron_step_duration_seconds_count{function="salt.function"}`:             1,
		`natron_minion_answers_total{status="ok"}`:                                 2,
		`natron_minions{state="up"}`:                                               1,
		`natron_minions{state="down"}`:                                             1,
		`natron_open_runs`:                                                         1,
		`natron_backlog_events`:                                                    0,
		`natron_ready`:                                                             1,
	})
	assert.Positive(t, got["natron_commit_duration_seconds_sum"])
	assert.Greater(t, got[`natron_run_duration_seconds_sum{rule="work"}`], got[`natron_step_duration_seconds_sum{function="salt.function"}`])

	served := map[string]bool{}
	for series := range got {
		name, _, _ := strings.Cut(series, "{")
		assert.True(t, strings.HasPrefix(name, "natron_"), name)
		served[name], served[strings.TrimSuffix(name, "_bucket")] = true, true
	}
	named := func(file string) []string {
		text, err := os.ReadFile("../docs/" + file)
		require.NoError(t, err)
		return slices.DeleteFunc(regexp.MustCompile(`\bnatron_\w+`).FindAllString(string(text), -1), func(s string) bool { return s == "natron_process" })
	}
	documented := named("monitoring.md")
	require.NotEmpty(t, named("alerts.yml"))
	assert.Subset(t, slices.Collect(maps.Keys(served)), append(named("alerts.yml"), documented...))
	for name := range served {
		if !strings.HasPrefix(name, "natron_process_") {
			assert.Contains(t, documented, regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""))
		}
	}
}

func TestPromtoolAcceptsTheAlertsAndTheMetrics(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("this needs promtool, from the package prometheus")
	}
	out, err := exec.Command(promtool, "check", "rules", "../docs/alerts.yml").CombinedOutput()
	require.NoError(t, err, "%s", out)

	f := monitoredLab(t).startFleet()
	f.startByHook("fail", failed)
	_, page := f.master.request(http.MethodGet, "/metrics", f.newToken("prometheus", "read").Text, "")
	require.Contains(t, page, "natron_ready 1")
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(page)
	out, err = lint.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestRecoveryCountsNothingAgain(t *testing.T) {
	f := monitoredLab(t).startFleet()
	scrape := f.scraper()
	f.startByHook("fail", failed)
	asking := f.startByHook("ask", waiting)
	f.awaitSeries(scrape, map[string]float64{`natron_events_total{source="webhook"}`: 2})
	f.master.crash()
	require.NoError(t, os.Remove(f.path(masterData+"/history.db")))
	f.restartMaster()

	f.ok("runs", "approve", asking.ID)
	got := f.awaitSeries(scrape, map[string]float64{
		`natron_runs_total{rule="ask",status="succeeded"}`:           1,
		`natron_steps_total{function="natron.approval",result="ok"}`: 1,
		`natron_runs_total{rule="fail",status="failed"}`:             0,
		`natron_events_total{source="webhook"}`:                      0,
	})
	assert.NotContains(t, got, `natron_rule_outcomes_total{outcome="ran",rule="ask"}`)
	assert.NotContains(t, got, `natron_steps_total{function="salt.runner",result="ok"}`)
	ended := f.show(asking.ID)
	assert.InDelta(t, ended.Ended.Sub(ended.Started).Seconds(), got[`natron_run_duration_seconds_sum{rule="ask"}`], 1e-6)
}

func TestReadinessFailsWhileTheStoreIsFull(t *testing.T) {
	f := monitoredLab(t, "min_free_mb: 1000000000").startFleet()
	status, answer := f.master.request(http.MethodGet, "/readyz", "", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, answer, "the store is full")
	assert.Equal(t, http.StatusServiceUnavailable, f.master.hook("work", "{}"))
	f.awaitSeries(f.scraper(), map[string]float64{`natron_ready`: 0, `natron_events_refused_total{reason="full",source="webhook"}`: 1})
}

func TestReadinessFailsOnceAWriteHas(t *testing.T) {
	l := monitoredLab(t, "min_free_mb: 0")
	fill, _ := l.smallDisk()
	m := l.startMaster()
	m.awaitReadiness(http.StatusOK)
	fill(300)
	for status := http.StatusOK; status == http.StatusOK; {
		status = m.hook("filler", ballast(10))
	}
	// It answers 503 until it has stopped serving, and then not at all.
	status, answer := m.request(http.MethodGet, "/readyz", "", "")
	assert.Contains(t, []int{http.StatusServiceUnavailable, 0}, status, answer)
	m.awaitText("the store cannot be written")
}

// startJSONMaster starts the master again, with its log as JSON.
func (f *fleet) startJSONMaster() {
	require.Zero(f.t, f.master.stop(syscall.SIGTERM).code)
	f.set("master", "log_format: json")
	f.master.process = f.start(f.on("master", "natron", "master"))
	f.master.awaitText("natron master is ready")
}

func TestJSONLogsCarryIDs(t *testing.T) {
	l := monitoredLab(t, "log_level: debug")
	l.set("m1", "log_format: json", "log_level: debug")
	f := l.startFleet()
	f.startJSONMaster()
	f.startMinions("m1")
	worked, broke := f.startByHook("work", succeeded), f.startByHook("fail", failed)

	var lines []map[string]any
	for line := range strings.Lines(f.minions["m1"].stop(syscall.SIGTERM).stderr + f.master.stop(syscall.SIGTERM).stderr) {
		lines = append(lines, decode[map[string]any](t, line))
	}
	for _, want := range []map[string]any{
		{"msg": "event stored", "event": worked.Event, "tag": "salt/netapi/hook/work"},
		{"msg": "rule ran", "event": worked.Event, "rule": "work"},
		{"msg": "run started", "event": worked.Event, "run": worked.ID, "rule": "work", "level": "INFO"},
		{"msg": "job ended", "event": worked.Event, "run": worked.ID, "minion": "m1", "status": "ok"},
		{"msg": "step ended", "event": broke.Event, "run": broke.ID, "step": "bad", "result": "failed"},
		{"msg": "run failed", "event": broke.Event, "run": broke.ID, "level": "WARN", "cause": "the step bad failed"},
		{"msg": "connected to the master"},
	} {
		assert.True(t, slices.ContainsFunc(lines, func(line map[string]any) bool {
			shared := maps.Clone(line)
			maps.DeleteFunc(shared, func(key string, _ any) bool { return want[key] == nil })
			return maps.Equal(shared, want)
		}), "no line has %v", want)
	}
}
