package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/metrics"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

func scrape(t *testing.T, m *metrics.Metrics, state metrics.State) string {
	page := httptest.NewRecorder()
	m.Handler(func(context.Context) metrics.State { return state }).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, page.Code, page.Body)
	return page.Body.String()
}

func named(name string) []driver.Fact {
	return []driver.Fact{
		driver.EventStored{Event: &reactor.Event{Tag: name, Source: "minion:" + name}},
		driver.RuleDecided{Rule: name, Outcome: reactor.Ran},
		driver.StepEnded{ID: name, Fun: name, Result: &orchestrate.Result{}},
		driver.MinionAnswered{Fun: name, Answer: &orchestrate.Answer{Minion: name, Status: orchestrate.MinionOK}},
		driver.RunEnded{Run: &driver.Run{Name: name, Rule: name}, Status: orchestrate.StatusSucceeded},
	}
}

func TestSeriesStopGrowingAndNothingGoesUncounted(t *testing.T) {
	m := metrics.New()
	observe := func(from, to int) string {
		for n := from; n < to; n++ {
			for _, fact := range named(fmt.Sprint("name", n)) {
				m.Observe(fact)
			}
		}
		return scrape(t, m, metrics.State{})
	}
	before, after := observe(0, 600), observe(600, 2000)
	assert.Equal(t, strings.Count(before, "\n"), strings.Count(after, "\n"))
	for _, line := range []string{
		`natron_events_total{source="minion"} 2000`, `natron_runs_total{rule="name499",status="succeeded"} 1`,
		`natron_runs_total{rule="(other)",status="succeeded"} 1500`, `natron_steps_total{function="(other)",result="ok"} 1800`,
	} {
		assert.Contains(t, after, line+"\n")
	}
}

func TestANameStaysALabel(t *testing.T) {
	m := metrics.New()
	for _, name := range []string{"a\"} 1\nforged 1\xff", "x" + strings.Repeat("é", 5000)} {
		for _, fact := range named(name) {
			m.Observe(fact)
		}
	}
	page := scrape(t, m, metrics.State{})
	assert.Contains(t, page, `natron_steps_total{function="a\"} 1\nforged 1?",result="ok"} 1`)
	assert.Contains(t, page, `function="x`+strings.Repeat("é", 99)+`?"`)
}

func TestTheBacklogHasAnAgeOnlyWhileThereIsOne(t *testing.T) {
	assert.Contains(t, scrape(t, metrics.New(), metrics.State{}), "natron_backlog_age_seconds 0\n")
	page := scrape(t, metrics.New(), metrics.State{Backlog: driver.Backlog{Events: 7, Oldest: time.Now().Add(-9000 * time.Second)}})
	assert.Contains(t, page, "natron_backlog_events 7\n")
	assert.Regexp(t, `natron_backlog_age_seconds 9\d\d\d\b`, page)
}

func BenchmarkObserve(b *testing.B) {
	m, facts := metrics.New(), named("deploy")
	for b.Loop() {
		for _, fact := range facts {
			m.Observe(fact)
		}
	}
}
