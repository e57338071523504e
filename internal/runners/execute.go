package runners

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Execute returns the call of salt.execute that carries out a request with a Job.
func Execute(r orchestrate.Request) orchestrate.Request {
	call := value.NewMap(value.F("fun", value.Str(r.Fun)), value.F("arg", r.Args), value.F("kwarg", r.Kwargs))
	return orchestrate.Request{Kind: orchestrate.Runner, Fun: "salt.execute", Kwargs: r.Job.Merge(call)}
}

type executeArgs struct {
	Target  value.Value   `arg:"tgt,required" help:"the minions"`
	Fun     value.String  `arg:"fun,required" help:"the module function"`
	Args    value.Value   `arg:"arg" help:"its positional arguments"`
	Timeout time.Duration `arg:"timeout" help:"how long a minion has to take the job; one at work is awaited regardless"`
	Spread
	Kwargs value.Map `arg:"kwarg" help:"its named arguments"`
}

func execute(roster fleet) orchestrate.Function {
	about := orchestrate.About{
		Kind: orchestrate.Runner, Name: "salt.execute", Idempotent: true, Unsupported: []string{"jid"},
		Help: "Run a module function on minions, and return what each returned.",
	}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a executeArgs) (orchestrate.Result, error) {
		if call.Wake != nil {
			all := answers(call, func(prior *orchestrate.Result) value.Value { return prior.Value })
			result := orchestrate.Result{Value: saltfmt.Answers(all), Extra: value.NewMap(value.F("minions", tally(all)))}
			if slices.ContainsFunc(all, func(a orchestrate.Answer) bool { return a.Status != orchestrate.MinionOK }) {
				result.Verdict = orchestrate.Failed
			}
			return result, nil
		}
		job, err := a.job(ctx, resolver(call, roster), a.Target, a.Timeout)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if matchesNobody(call, job) {
			return noMatch(job), nil
		}
		job.Args, job.Kwargs = callargs.List(a.Args), a.Kwargs
		job.Fun, err = guard.Function(a.Fun)
		return await(job), err
	})
}
