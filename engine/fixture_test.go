package engine_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/engine"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// running is an engine that runs until the test ends, or stop is called.
type running struct {
	*engine.Engine
	tb   testing.TB
	stop func()
}

// configure writes files, and returns a config in which the tag go/NAME starts
// the runbook NAME with the event's data as its pillar.
func configure(tb testing.TB, files map[string]string, functions ...orchestrate.Function) engine.Config {
	root := tb.TempDir()
	files["start.sls"] = "go:\n  runner.state.orchestrate:\n    - mods: {{ tag.split('/')[1] }}\n    - pillar: {{ data | json }}\n"
	for name, text := range files {
		require.NoError(tb, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return engine.Config{
		Dir: tb.TempDir(), FileRoots: []string{root}, Functions: functions, Logger: slog.New(slog.DiscardHandler),
		Rules: []reactor.Rule{{Tags: []string{"go/*"}, React: []string{"salt://start.sls"}}},
	}
}

func start(tb testing.TB, config engine.Config) running {
	e, err := engine.New(tb.Context(), config)
	require.NoError(tb, err)
	ctx, cancel := context.WithCancel(context.Background()) // the engine outlives the test's body
	stopped := make(chan error, 1)
	go func() { stopped <- e.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		assert.NoError(tb, <-stopped)
	})
	tb.Cleanup(stop)
	return running{e, tb, stop}
}

func (e running) emit(tag, data string) string {
	id, err := e.Emit(e.tb.Context(), tag, valuetest.Map(e.tb, data))
	require.NoError(e.tb, err)
	return id
}

// wait returns the one run that an event started.
func (e running) wait(id string) engine.Run {
	runs, err := e.Wait(e.tb.Context(), id)
	require.NoError(e.tb, err)
	require.Len(e.tb, runs, 1)
	return runs[0]
}

type anyArgs struct {
	Name value.Value `arg:"name"`
}

// state defines a step that is not idempotent.
func state(name string, run func(context.Context, *orchestrate.Call, value.Value) orchestrate.Result) orchestrate.Function {
	return orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: name},
		func(ctx context.Context, call *orchestrate.Call, a anyArgs) (orchestrate.Result, error) {
			return run(ctx, call, a.Name), nil
		})
}
