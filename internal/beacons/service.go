package beacons

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

type services []*service

type service struct {
	name             string
	onChange, atOnce bool
	delay            time.Duration
	pidFile          string

	polled, running bool
	changed         time.Time // when, if that is yet to be reported
}

func newServices(settings value.Map) (sensor, error) {
	var all services
	err := coerce.Keys{"services": func(v value.Value) error {
		return coerce.EachKey(v, func(name string, v value.Value) error {
			s := &service{name: name, atOnce: true}
			all = append(all, s)
			return coerce.Keys{"onchangeonly": &s.onChange, "emitatstartup": &s.atOnce, "delay": &s.delay, "uncleanshutdown": &s.pidFile}.Read(v)
		})
	}}.Read(settings)
	if err == nil && len(all) == 0 {
		err = errors.New("it needs services, such as `- services: {nginx: {onchangeonly: True}}`")
	}
	return all, err
}

func (all services) poll(ctx context.Context, call CallFunc, report reportFunc) error {
	var errs []error
	for _, s := range all {
		running, err := call(ctx, "service.status", value.Str(s.name))
		if errs = append(errs, err); err != nil || !s.due(value.Truth(running), time.Now()) {
			continue
		}
		state := value.NewMap(value.F("running", running))
		if s.pidFile != "" && !s.running {
			_, err := os.Stat(s.pidFile)
			state = state.With("uncleanshutdown", value.Bool(err == nil))
		}
		report(s.name, value.F(s.name, state), value.F("service_name", value.Str(s.name)))
	}
	return errors.Join(errs...)
}

// due notes a reading, and reports whether it makes an event.
func (s *service) due(running bool, now time.Time) bool {
	if s.polled && running != s.running || !s.polled && s.atOnce {
		s.changed = now
	}
	s.polled, s.running = true, running
	if s.changed.IsZero() || now.Sub(s.changed) < s.delay {
		return !s.onChange
	}
	s.changed = time.Time{}
	return true
}
