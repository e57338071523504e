// Package metrics counts what a master does, for Prometheus.
//
// Counters start at zero with the process. No label takes a value that a sender can
// choose freely, and those that files choose are limited in number.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/heap"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

const namespace = "natron"

// Metrics is safe for concurrent use.
type Metrics struct {
	registry         *prometheus.Registry
	rules, functions *names

	events, refused, requests, outcomes, runs, steps, answers *prometheus.CounterVec
	runTime, stepTime, commitTime                             *prometheus.HistogramVec
}

// New returns metrics that are all zero.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), rules: newNames(maxRules), functions: newNames(maxFunctions)}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
		m.registry.MustRegister(c)
		return c
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, labels)
		m.registry.MustRegister(h)
		return h
	}
	m.events = counter("events_total", "Events stored.", "source")
	m.refused = counter("events_refused_total", "Events that were not taken.", "source", "reason")
	m.requests = counter("http_refusals_total", "Requests that the HTTP listener refused.", "route", "status")
	m.outcomes = counter("rule_outcomes_total", "What rules made of the events whose tags they matched.", "rule", "outcome")
	m.runs = counter("runs_total", "Runs that ended.", "rule", "status")
	m.steps = counter("steps_total", "Steps on the master that ended.", "function", "result")
	m.answers = counter("minion_answers_total", "Jobs that ended on a minion.", "status")
	work := []float64{.01, .05, .25, 1, 5, 15, 60, 300, 900, 3600, 14400}
	m.runTime = histogram("run_duration_seconds", "From a run's opening to its end, with its waits.", work, "rule")
	m.stepTime = histogram("step_duration_seconds", "From a step's start to its end, with its waits and retries.", work, "function")
	m.commitTime = histogram("commit_duration_seconds", "The time to write a commit to the disk.",
		[]float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10})
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: namespace}))
	m.registry.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Namespace: namespace, Name: "heap_live_bytes", Help: "What the last collection found in use."}, liveHeap))
	m.startAtZero()
	return m
}

func liveHeap() float64 { return float64(heap.Live()) }

// startAtZero makes the series that alerts ask about. Prometheus sees no increase in one that is born at 1.
func (m *Metrics) startAtZero() {
	m.commitTime.WithLabelValues()
	for _, source := range []string{"webhook", "api", "nats"} {
		m.events.WithLabelValues(source)
		for _, reason := range []string{"full", "overloaded"} {
			m.refused.WithLabelValues(source, reason)
		}
	}
	for _, status := range []orchestrate.MinionStatus{
		orchestrate.MinionOK, orchestrate.MinionFailed, orchestrate.MinionLost, orchestrate.MinionUnknown, orchestrate.MinionNotAttempted,
	} {
		m.answers.WithLabelValues(string(status))
	}
}

// expect does the same for the rules that serve, which a reload may change.
func (m *Metrics) expect(rules []string) {
	for _, rule := range append(rules, "") {
		label := m.rules.label(rule)
		m.runs.WithLabelValues(label, string(orchestrate.StatusFailed))
		if rule != "" {
			for _, outcome := range []reactor.Outcome{reactor.Failed, reactor.LoopStopped, reactor.SetAside} {
				m.outcomes.WithLabelValues(label, string(outcome))
			}
		}
	}
}

// Observe counts a fact.
func (m *Metrics) Observe(fact driver.Fact) {
	switch f := fact.(type) {
	case driver.EventStored:
		m.events.WithLabelValues(driver.SourceKind(f.Event.Source)).Inc()
	case driver.EventRefused:
		m.refused.WithLabelValues(driver.SourceKind(f.Source), reason(f.Err)).Inc()
	case driver.RuleDecided:
		m.outcomes.WithLabelValues(m.rules.label(f.Rule), string(f.Outcome)).Inc()
	case driver.StepEnded:
		function := m.functions.label(f.Fun)
		m.steps.WithLabelValues(function, f.Verdict()).Inc()
		m.stepTime.WithLabelValues(function).Observe(max(f.End.Sub(f.Start), 0).Seconds())
	case driver.MinionAnswered:
		m.answers.WithLabelValues(string(f.Answer.Status)).Inc()
	case driver.RunEnded:
		rule := "" // for a nested run, which would count a second time toward its rule
		if f.Run.Parent == nil {
			rule = m.rules.label(f.Run.Rule)
		}
		m.runs.WithLabelValues(rule, string(f.Status)).Inc()
		m.runTime.WithLabelValues(rule).Observe(max(f.End.Sub(f.Run.Start), 0).Seconds())
	case driver.Committed:
		m.commitTime.WithLabelValues().Observe(f.Took.Seconds())
	}
}

func reason(err error) string {
	switch {
	case errors.Is(err, journal.ErrFull):
		return "full"
	case errors.Is(err, journal.ErrOverloaded):
		return "overloaded"
	case errors.Is(err, journal.ErrStopped):
		return "stopping"
	case errors.Is(err, store.ErrNoQuorum):
		return "no_quorum"
	}
	return "invalid"
}

// Refused counts a request, by the pattern of its route and never by its path.
func (m *Metrics) Refused(route string, status int) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
}

// Handler serves the metrics, with the state that look returns for each request.
func (m *Metrics) Handler(look func(context.Context) State) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		state, present := look(r.Context()), prometheus.NewRegistry()
		m.expect(state.Rules)
		present.MustRegister(prometheus.CollectorFunc(state.collect))
		promhttp.HandlerFor(prometheus.Gatherers{m.registry, present}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}
