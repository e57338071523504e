package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/version"
)

// State is how a master stands at one moment.
type State struct {
	Ready   bool
	Backlog driver.Backlog
	Load    core.Load
	// Rules are the names of those that serve. With StaleRules, the ones on disk do not.
	Rules      []string
	StaleRules bool
	// Minions with an accepted key are up or down.
	MinionsUp, MinionsDown, PendingKeys int
	// Masters and Partitions count those of the cluster, of which this master has Held. Differences are between the masters' files.
	Masters, Partitions, Held, Differences int
	DroppedSpans                           uint64
}

func (s State) collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, v float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(namespace+"_"+name, help, nil, labels), kind, v)
	}
	gauge := func(name, help string, v float64) { send(prometheus.GaugeValue, name, help, v, nil) }
	byState := func(name, help string, counts map[string]int) {
		for state, n := range counts {
			send(prometheus.GaugeValue, name, help, float64(n), prometheus.Labels{"state": state})
		}
	}
	var age time.Duration
	if s.Backlog.Events > 0 {
		age = max(time.Since(s.Backlog.Oldest), 0)
	}
	gauge("ready", "1 while the store takes events, as /readyz says.", one(s.Ready))
	gauge("backlog_events", "Events that are stored and not yet matched.", float64(s.Backlog.Events))
	gauge("backlog_age_seconds", "How long the oldest of them has waited.", age.Seconds())
	gauge("open_runs", "Runs that have not ended.", float64(s.Load.Runs))
	gauge("open_renders", "Reactions and runs that await their templates.", float64(s.Load.Rendering))
	byState("open_steps", "Steps that hold a worker, or await one.", map[string]int{"running": s.Load.Busy, "queued": s.Load.Queued})
	gauge("rules_stale", "1 while the rules on disk have faults, and older ones serve.", one(s.StaleRules))
	byState("minions", "Minions that are up or down, and those whose keys are pending.",
		map[string]int{"up": s.MinionsUp, "down": s.MinionsDown, "pending": s.PendingKeys})
	gauge("masters", "Masters that are at work, this one too.", float64(s.Masters))
	byState("partitions", "Partitions that this master holds, and the others.", map[string]int{"held": s.Held, "elsewhere": s.Partitions - s.Held})
	gauge("master_differences", "Files and settings that are not the same on all masters.", float64(s.Differences))
	send(prometheus.CounterValue, "spans_dropped_total", "Spans that did not reach the collector.", float64(s.DroppedSpans), nil)
	send(prometheus.GaugeValue, "build_info", "Always 1.", 1, prometheus.Labels{"version": version.String()})
}

func one(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
