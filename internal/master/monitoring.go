package master

import (
	"context"
	"log/slog"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/metrics"
	"github.com/natron/natron/internal/tracing"
)

// monitor is the master's metrics and traces.
type monitor struct {
	*metrics.Metrics
	tracer *tracing.Tracer // nil while tracing is off
}

func newMonitor(settings *config.Master, logger *slog.Logger) (*monitor, error) {
	tracer, err := tracing.New(&settings.Tracing, settings.ID, logger)
	return &monitor{metrics.New(), tracer}, err
}

func (m *monitor) observe(fact driver.Fact) {
	if m.Observe(fact); m.tracer != nil {
		m.tracer.Observe(fact)
	}
}

// unreadable counts a NATS message that never got as far as the driver.
func (m *monitor) unreadable(err error) { m.observe(driver.EventRefused{Source: "nats", Err: err}) }

// trace sends spans until stop, which waits for the last of them. Call that after the driver has stopped.
func (m *monitor) trace(ctx context.Context) (stop func()) {
	if m.tracer == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() { defer close(done); m.tracer.Run(ctx) }()
	return func() { cancel(); <-done }
}

// state does not wait for the driver's loops, so metrics are served even when those are stuck.
func (m *Master) state(ctx context.Context) metrics.State {
	d := m.driver
	s := metrics.State{
		Ready: d.Ready(ctx) == nil, Backlog: d.Backlog(), Load: d.Load(), StaleRules: m.lastReloadError() != "",
		Masters: 1, Partitions: d.Layout().Count(), Held: len(d.Held()), Differences: int(m.differing.Load()),
	}
	if m.member != nil {
		s.Masters = len(m.member.Seats())
	}
	s.MinionsUp, s.MinionsDown, s.PendingKeys = m.fleet.Headcount()
	for _, rule := range d.Rules().All() {
		s.Rules = append(s.Rules, rule.Name)
	}
	if tracer := m.monitor.tracer; tracer != nil {
		s.DroppedSpans = tracer.Dropped()
	}
	return s
}
