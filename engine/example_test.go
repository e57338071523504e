package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/natron/natron/engine"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// The runbook testdata/welcome.sls is:
//
//	greet:
//	  crm.greet:
//	    - name: {{ pillar.user }}
//	    - plan: {{ event.data.plan }}
func Example() {
	type greetArgs struct {
		Name string `arg:"name,required" help:"whom to greet"`
		Plan string `arg:"plan" default:"free" help:"what they signed up for"`
	}
	greet := orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: "crm.greet", Idempotent: true},
		func(_ context.Context, _ *orchestrate.Call, a greetArgs) (orchestrate.Result, error) {
			return orchestrate.Result{Comment: value.Str("Welcome to " + a.Plan + ", " + a.Name)}, nil
		})

	dir, err := os.MkdirTemp("", "natron")
	check(err)
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	e, err := engine.New(ctx, engine.Config{
		Dir:       dir,
		FileRoots: []string{"testdata"},
		Functions: []orchestrate.Function{greet},
		Rules: []reactor.Rule{{
			Name: "welcome", Tags: []string{"signup/*"}, When: `data.plan != "free"`,
			Orchestrate: []string{"welcome"},
			Pillar:      value.NewMap(value.F("user", value.Str("$[[ data.user ]]"))),
		}},
	})
	check(err)
	stopped := make(chan error)
	go func() { stopped <- e.Run(ctx) }()

	id, err := e.Emit(ctx, "signup/web", value.NewMap(value.F("user", value.Str("Ada")), value.F("plan", value.Str("Pro"))))
	check(err)
	runs, err := e.Wait(ctx, id)
	check(err)
	fmt.Println(runs[0].Status+":", runs[0].Steps[0].Comment)

	stop()
	check(<-stopped)
	// Output: succeeded: Welcome to Pro, Ada
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
