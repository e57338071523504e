package runners

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Targeting is the arguments that salt.function and salt.state share.
type Targeting struct {
	Target value.Value `arg:"tgt,required" help:"the minions"`
	Spread
	Timeout       time.Duration `arg:"timeout" help:"how long a minion has to take the job; one at work is awaited regardless"`
	ExpectMinions *bool         `arg:"expect_minions" help:"False forgives minions that do not answer"`
	FailMinions   []string      `arg:"fail_minions" help:"minions whose failure does not fail the step"`
	AllowFail     int           `arg:"allow_fail" help:"how many other minions may fail"`
	ExpectRestart bool          `arg:"expect_restart" help:"the step restarts its minions: one that stops under it has succeeded, and one that falls silent has timeout, or 15 minutes, to come back"`
}

const defaultRestartTime = 15 * time.Minute

func (t Targeting) expects() bool { return t.ExpectMinions == nil || *t.ExpectMinions }

func (t Targeting) excused() (ids []string) {
	for _, listed := range t.FailMinions {
		for id := range strings.SplitSeq(listed, ",") {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	return ids
}

func (t Targeting) start(ctx context.Context, roster fleet, fun string, args value.List, kwargs value.Map) (*orchestrate.Job, error) {
	job, err := t.job(ctx, roster, t.Target, t.Timeout)
	if err != nil {
		return nil, err
	}
	job.Fun, job.Args, job.Kwargs = fun, args, kwargs
	job.Excused, job.Tolerated, job.MayBeAbsent = t.excused(), t.AllowFail, !t.expects()
	if t.ExpectRestart {
		job.Restart = cmp.Or(t.Timeout, defaultRestartTime)
	}
	return job, nil
}

// judge returns a step's result without its changes. The comment names each minion
// that did not succeed, and minions lists the ids by status.
func (t Targeting) judge(doing, jid string, all []orchestrate.Answer) orchestrate.Result {
	excused := t.excused()
	var faults []string
	failures := 0
	for _, a := range all {
		switch {
		case a.Status == orchestrate.MinionOK:
			continue
		case !slices.Contains(excused, a.Minion) && (a.Returned() || t.expects()):
			failures++
		}
		faults = append(faults, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", a.Minion, a.Status, a.Reason), ": "))
	}
	summary := fmt.Sprintf("%s succeeded on %d of %d minions", doing, len(all)-len(faults), len(all))
	result := orchestrate.Result{
		Comment: value.MarkedStr(strings.Join(append([]string{summary}, faults...), "\n"), value.Outside),
		Extra:   value.NewMap(value.F("__jid__", value.Str(jid)), value.F("minions", tally(all))),
	}
	if failures > t.AllowFail {
		result.Verdict = orchestrate.Failed
	}
	return result
}

func jobStep(name, help string) orchestrate.About {
	return orchestrate.About{
		Kind: orchestrate.State, Name: name, Help: help, Idempotent: true,
		Unsupported: []string{"ssh", "roster", "ret_config", "ret_kwargs"},
	}
}

type functionArgs struct {
	Name value.String `arg:"name,required" help:"the module function"`
	Targeting
	Args   value.Value `arg:"arg" help:"its positional arguments"`
	Kwargs value.Map   `arg:"kwarg" help:"its named arguments"`
}

func saltFunction(roster fleet) orchestrate.Function {
	about := jobStep("salt.function", "Run a module function on minions. It fails on one where it fails, or returns False.")
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a functionArgs) (orchestrate.Result, error) {
		if call.Wake != nil {
			return a.finish(call), nil
		}
		fun, err := guard.Function(a.Name)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if call.Test {
			return foreseen("%s would run on %s", a.Name, value.JSON(a.Target)), nil
		}
		args, spelt := callargs.Keywords(callargs.List(a.Args))
		job, err := a.start(ctx, resolver(call, roster), fun, args, spelt.Merge(a.Kwargs))
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case matchesNobody(call, job):
			return a.nobody(job), nil
		}
		job.FalseFails = true
		return await(job), nil
	})
}

func (t Targeting) nobody(job *orchestrate.Job) orchestrate.Result {
	result := noMatch(job)
	if !t.expects() {
		result.Verdict = orchestrate.OK
	}
	return result
}

func (a functionArgs) finish(call *orchestrate.Call) orchestrate.Result {
	all := answers(call, inChanges)
	var returns value.MapBuilder
	for i, answer := range all {
		id := value.MarkedStr(answer.Minion, value.Outside)
		if answer.Returned() {
			returns.Put(id, answer.Return)
		} else if a.expects() {
			returns.Put(id, value.Bool(false))
		}
		if answer.Return == value.Bool(false) {
			all[i].Status = orchestrate.MinionFailed
		}
	}
	result := a.judge(a.Name.String(), call.Wake.JID, all)
	if ret := returns.Map(); ret.Len() > 0 {
		result.Changes = value.NewMap(value.F("ret", ret))
	}
	return result
}
