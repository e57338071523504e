package orchestrate_test

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// The least that a driver does: it grants each ready step a worker, and reports what that returned.
func ExampleRun() {
	type args struct {
		Name value.String `arg:"name,required" help:"whom to greet"`
	}
	greet := orchestrate.Define(orchestrate.About{Kind: orchestrate.Runner, Name: "hello.greet"},
		func(_ context.Context, _ *orchestrate.Call, a args) (orchestrate.Result, error) {
			return orchestrate.Return(value.Concat(value.Str("hello, "), a.Name)), nil
		})
	host := &orchestrate.Host{Functions: orchestrate.NewRegistry(greet)}

	plan := orchestrate.Single(orchestrate.Request{Kind: orchestrate.Runner, Fun: "hello.greet", Args: value.Strings("world")})
	run := orchestrate.NewRun(orchestrate.Context{}, plan)
	for effects := run.Advance(time.Now(), orchestrate.Input{Kind: orchestrate.Proceed}); len(effects) > 0; effects = effects[1:] {
		switch e := effects[0]; e.Kind {
		case orchestrate.Ready:
			effects = append(effects, run.Advance(time.Now(), orchestrate.Input{Kind: orchestrate.Begin, Step: e.Step})...)
		case orchestrate.Started:
			result := host.Perform(context.Background(), run.Task(e.Step), nil)
			effects = append(effects, run.Advance(time.Now(), orchestrate.Input{Kind: orchestrate.Returned, Step: e.Step, Result: result})...)
		case orchestrate.Finished:
			fmt.Println(e.Result.Value)
		case orchestrate.Ended:
			fmt.Println(e.Status)
		}
	}
	// Output:
	// hello, world
	// succeeded
}
