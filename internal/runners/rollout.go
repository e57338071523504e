package runners

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type rolloutArgs struct {
	Name      value.String  `arg:"name" help:"not used"`
	Target    value.Value   `arg:"tgt,required" help:"the minions; resolved once, when the step starts"`
	Runbook   value.Value   `arg:"orchestrate,required" help:"the runbook to run for each batch, whose minions it finds in pillar['batch']"`
	Type      string        `arg:"tgt_type|expr_form" default:"glob" help:"the type of tgt"`
	Batch     string        `arg:"batch" default:"1" help:"the minions in a batch: a number, or a share such as 25%"`
	BatchWait time.Duration `arg:"batch_wait" help:"the pause between batches"`
	Pillar    value.Map     `arg:"pillar" help:"given to each batch's run"`
	Env       *value.String `arg:"saltenv" help:"the runbook's environment; by default this run's"`
}

// progress is how far a rollout has come. It crosses each wait as the memo.
type progress struct {
	minions []string
	size    int
	done    int      // the minions before this place have succeeded
	runs    []string // one for each batch that has ended
}

func (p progress) batch() []string { return p.minions[p.done:min(p.done+p.size, len(p.minions))] }

func (p progress) value() value.Map {
	return value.NewMap(
		value.F("minions", value.Strings(p.minions...)), value.F("size", value.Int(p.size)),
		value.F("done", value.Int(p.done)), value.F("runs", value.Strings(p.runs...)),
	)
}

func progressOf(memo value.Value) (p progress) {
	m := memo.(value.Map)
	p.minions, _ = coerce.Strings(m.Get("minions")) // they are as value wrote them
	p.runs, _ = coerce.Strings(m.Get("runs"))
	p.size, p.done = int(m.Get("size").(value.Int)), int(m.Get("done").(value.Int))
	return p
}

func rollout(roster fleet) orchestrate.Function {
	about := waitingStep("natron.rollout", "Run a runbook for one batch of minions after another, and stop at the first batch that fails.")
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a rolloutArgs) (orchestrate.Result, error) {
		switch {
		case call.Wake != nil:
			return a.proceed(call), nil
		case call.Prior != nil && call.Prior.Value != nil:
			// The batch that failed goes on from its own failed steps.
			p := progressOf(call.Prior.Value)
			failed := p.runs[len(p.runs)-1]
			p.runs = p.runs[:len(p.runs)-1]
			return a.start(call, p, failed), nil
		}
		job, err := Spread{Type: a.Type, Delimiter: ":", Batch: a.Batch}.job(ctx, roster, a.Target, 0)
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case len(job.Minions) == 0:
			return noMatch(job), nil
		case len(job.Missing) > 0:
			return orchestrate.Failf("Not started: the master has accepted no key for %s", strings.Join(job.Missing, ", ")), nil
		}
		return a.start(call, progress{minions: job.Minions, size: cmp.Or(job.Batch, 1)}, ""), nil
	})
}

func (a rolloutArgs) start(call *orchestrate.Call, p progress, retry string) orchestrate.Result {
	env := value.Str(call.Env)
	if a.Env != nil {
		env = *a.Env
	}
	request := orchestrate.Request{Kind: orchestrate.Runner, Fun: "state.orchestrate", Retry: retry, Kwargs: value.NewMap(
		value.F("mods", a.Runbook), value.F("saltenv", env), value.F("test", value.Bool(call.Test)),
		value.F("pillar", a.Pillar.With("batch", idList(p.batch()))),
	)}
	return orchestrate.Result{Await: &orchestrate.Await{Runs: []orchestrate.Request{request}, Memo: p.value()}}
}

// proceed goes on after a batch has ended, or after the pause that follows one.
func (a rolloutArgs) proceed(call *orchestrate.Call) orchestrate.Result {
	p := progressOf(call.Wake.Memo)
	if call.Wake.Expired {
		return a.start(call, p, "")
	}
	child := call.Wake.Runs[0]
	if p.runs = append(p.runs, child.Run); child.Status != orchestrate.StatusSucceeded {
		return p.stopped(child)
	}
	switch p.done += len(p.batch()); {
	case p.done == len(p.minions):
		result := p.result(nil, fmt.Sprintf("Rolled out to %d minions in %d batches", p.done, len(p.runs)))
		if call.Test {
			result.Verdict, result.Comment = orchestrate.WouldChange, value.Str(fmt.Sprintf("Would roll out to %d minions in %d batches", p.done, len(p.runs)))
		}
		return result
	case a.BatchWait > 0 && !call.Test:
		return orchestrate.Result{Await: &orchestrate.Await{For: a.BatchWait, Memo: p.value()}}
	}
	return a.start(call, p, "")
}

func (p progress) stopped(child orchestrate.Outcome) orchestrate.Result {
	comment := fmt.Sprintf("Stopped at batch %d (%s): run %s %s", len(p.runs), strings.Join(p.batch(), ", "), child.Run, child.Status)
	result := p.result(p.batch(), comment)
	result.Verdict, result.Value, result.Changes = orchestrate.Failed, p.value(), result.Changes.With("return", child.Return)
	return result
}

func (p progress) result(failed []string, comment string) orchestrate.Result {
	minions := byStatus(map[orchestrate.MinionStatus][]string{
		orchestrate.MinionOK: p.minions[:p.done], orchestrate.MinionFailed: failed, orchestrate.MinionNotAttempted: p.minions[p.done+len(failed):],
	})
	changes := value.NewMap(value.F("runs", value.Strings(p.runs...)))
	for status, ids := range minions.All() {
		if value.Truth(ids) {
			changes = changes.With(fmt.Sprint(status), ids)
		}
	}
	return orchestrate.Result{Comment: value.MarkedStr(comment, value.Outside), Changes: changes, Extra: value.NewMap(value.F("minions", minions))}
}
