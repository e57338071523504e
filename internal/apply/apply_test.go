package apply_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/apply"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// run applies steps that call the state do.it, which is act.
func run(ctx context.Context, t *testing.T, steps string, act func(context.Context, *orchestrate.Call) orchestrate.Result) *orchestrate.Run {
	t.Helper()
	type args struct {
		Name string `arg:"name"`
	}
	f := orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: "do.it"}, func(ctx context.Context, c *orchestrate.Call, _ args) (orchestrate.Result, error) {
		return act(ctx, c), nil
	})
	call := &orchestrate.Call{Host: &orchestrate.Host{Functions: orchestrate.NewRegistry(f)}}
	data, err := saltyaml.Load(value.Str(steps))
	require.NoError(t, err)
	plan, err := call.Compile(t.Context(), orchestrate.CompileOptions{Data: data.(value.Map)})
	require.NoError(t, err)
	return apply.Run(ctx, call, plan)
}

func TestParallelStepsMeet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var meeting sync.WaitGroup
		meeting.Add(3)
		ended := run(t.Context(), t, "a: {do.it: [parallel: True]}\nb: {do.it: [parallel: True]}\nc: do.it", func(context.Context, *orchestrate.Call) orchestrate.Result {
			meeting.Done()
			meeting.Wait()
			return orchestrate.Result{}
		})
		assert.Equal(t, orchestrate.StatusSucceeded, ended.Status())
	})
}

func TestTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		ended := run(t.Context(), t, "a: {do.it: [retry: {attempts: 3, interval: 60}]}", func(_ context.Context, c *orchestrate.Call) orchestrate.Result {
			if c.Wake == nil {
				attempts++
				return orchestrate.Result{Await: &orchestrate.Await{For: time.Second, Memo: value.Str("memo")}}
			}
			assert.Equal(t, &orchestrate.Wake{Memo: value.Str("memo"), Expired: true}, c.Wake)
			return orchestrate.Failf("no")
		})
		assert.Equal(t, 3, attempts)
		assert.Equal(t, orchestrate.StatusFailed, ended.Status())
		assert.Equal(t, 3*time.Second+2*time.Minute, ended.Step(0).End.Sub(ended.Step(0).Start), "on the test's fake clock")
	})
}

func TestWaitThatNeedsAMasterFails(t *testing.T) {
	ended := run(t.Context(), t, "a: do.it", func(context.Context, *orchestrate.Call) orchestrate.Result {
		return orchestrate.Result{Await: &orchestrate.Await{Runs: []orchestrate.Request{{Fun: "a.b"}}}}
	})
	assert.Equal(t, orchestrate.StatusFailed, ended.Status())
	assert.Contains(t, ended.Step(0).Result.Comment.Text(), "on the master")
}

func TestCancelWaitsForStepsAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cleanedUp := false
		const steps = "sleeps: {do.it: [parallel: True]}\nworks: do.it\nrescue: {do.it: [onfail: [works]]}"
		ended := run(ctx, t, steps, func(ctx context.Context, c *orchestrate.Call) orchestrate.Result {
			if c.ID == "sleeps" {
				return orchestrate.Result{Await: &orchestrate.Await{For: time.Hour}}
			}
			<-ctx.Done()
			<-time.After(time.Second)
			cleanedUp = true
			return orchestrate.Failf("cut short")
		})
		assert.Equal(t, orchestrate.StatusCancelled, ended.Status())
		assert.True(t, cleanedUp)
		assert.Equal(t, "Cancelled: context deadline exceeded", ended.Step(0).Result.Comment.Text())
		assert.Equal(t, orchestrate.PhasePending, ended.Step(2).Phase)
	})
}
