package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	// maxEarly bounds the returns that are kept for a step that has yet to ask. The job cache has the rest.
	maxEarly = 64
	// The job cache is read in case the event was missed, ever more rarely.
	firstLook, longestLook = 3 * time.Second, time.Minute
)

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case netapi.FateOf(err) == netapi.InDoubt:
		return fmt.Errorf("natron cannot know whether Salt started it, and does not try again: %w", err)
	}
	return fmt.Errorf("natron hands it to Salt, which did not start it: %w", err)
}

func (s *Salt) start(ctx context.Context, r *request) (jid string, err error) {
	answer, err := s.client.Start(ctx, r.low, s.settings.OutageTimeout)
	if jid = netapi.Text(netapi.Within(answer), "jid"); err == nil && jid == "" {
		err = errors.New("salt-api's answer names no job")
	}
	if err != nil && r.kind == orchestrate.Runner && strings.Contains(err.Error(), "answered 500") {
		err = fmt.Errorf("%w, as it also does for a runner that it lacks", err)
	}
	return jid, explain(err)
}

// Hear takes in an event about a runner that this master has started.
func (s *Salt) Hear(tag string, data value.Map) {
	jid, fun := netapi.Text(data, "jid"), netapi.Text(data, "fun")
	if tag != "salt/run/"+jid+"/ret" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiter := s.waiters[jid]; waiter != nil {
		waiter <- data
		delete(s.waiters, jid)
	} else if !slices.Contains([]string{"runner.jobs.list_job", "runner.cache.grains", "runner.cache.mine"}, fun) { // the bridge's own questions, with large answers
		s.early = append(slices.Delete(s.early, 0, len(s.early)/maxEarly), data)
	}
}

func (s *Salt) await(jid string) (returned <-chan value.Map, stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiter := make(chan value.Map, 1)
	if i := slices.IndexFunc(s.early, func(data value.Map) bool { return netapi.Text(data, "jid") == jid }); i >= 0 {
		waiter <- s.early[i]
		s.early = slices.Delete(s.early, i, i+1)
	} else {
		s.waiters[jid] = waiter
	}
	return waiter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiters, jid)
	}
}

// finish waits for a runner's return. Salt cannot say whether a runner is still alive.
func (s *Salt) finish(ctx context.Context, r *request, jid string) (orchestrate.Result, error) {
	returned, stop := s.await(jid)
	defer stop()
	deadline := time.Now().Add(s.settings.RunnerTimeout)
	for pause := firstLook; time.Now().Before(deadline); pause = min(pause*3/2, longestLook) {
		select {
		case data := <-returned:
			return r.result(data), nil
		case <-ctx.Done():
			return orchestrate.Result{}, fmt.Errorf("%w; Salt's job %s goes on", ctx.Err(), jid)
		case <-time.After(min(pause, time.Until(deadline))):
		}
		cached, _ := s.client.Call(ctx, netapi.CachedJob(jid)) // the event may still come
		for _, entry := range netapi.Within(cached, "Result").All() {
			return r.result(netapi.Within(entry, "return")), nil
		}
	}
	return orchestrate.Failf("Salt started %s as job %s, and has no return after %s, which is salt_bridge.runner_timeout; it may still be running",
		r.name, jid, s.settings.RunnerTimeout), nil
}
