package runners

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Jobs finds the jobs of the past and the present.
type Jobs interface {
	Job(ctx context.Context, jid string) (*history.Job, error)
	LastJobs(ctx context.Context, n int) ([]string, error)
	OpenJobs(ctx context.Context) ([]core.OpenJob, error)
}

type jobRunners struct{ Jobs }

type jidArgs struct {
	JID string `arg:"jid,required" help:"the job's id"`
}

type lookupArgs struct {
	JID     string `arg:"jid,required" help:"the job's id"`
	Missing bool   `arg:"missing" help:"also list the minions that will not return, with the reason"`
}

type listJobsArgs struct {
	Functions []string `arg:"search_function" help:"only jobs whose function matches one of these globs"`
	Targets   []string `arg:"search_target" help:"only jobs whose target matches one of these globs"`
	Count     int      `arg:"count" default:"1000" help:"how many of the latest jobs to look at"`
}

func (r jobRunners) functions() []orchestrate.Function {
	about := func(name, help string, unsupported ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Runner, Name: "jobs." + name, Help: help, ReadOnly: true, Unsupported: append(unsupported, "ext_source")}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("lookup_jid", "Return what each minion has returned for a job.", "returned"), r.lookup),
		orchestrate.Define(about("list_job", "Describe a job, with each minion's result."), r.show(describeInFull)),
		orchestrate.Define(about("print_job", "Describe a job, under its id."), r.show(func(j *history.Job) value.Map {
			return value.NewMap(value.F(j.ID, describeInFull(j)))
		})),
		orchestrate.Define(about("exit_success", "Say for each minion whether a job succeeded."), r.show(successes)),
		orchestrate.Define(about("list_jobs", "Describe the latest jobs.", "start_time", "end_time", "search_metadata"), r.list),
		orchestrate.Define(about("active", "Describe the jobs that minions are at work on."), r.active),
	}
}

func (r jobRunners) show(shape func(*history.Job) value.Map) func(context.Context, *orchestrate.Call, jidArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, a jidArgs) (orchestrate.Result, error) {
		job, err := r.Job(ctx, a.JID)
		if err != nil {
			return orchestrate.Result{}, err
		}
		return orchestrate.Return(value.Marked(shape(job), value.Outside)), nil
	}
}

func (r jobRunners) lookup(ctx context.Context, call *orchestrate.Call, a lookupArgs) (orchestrate.Result, error) {
	return r.show(func(j *history.Job) value.Map {
		return saltfmt.Answers(slices.DeleteFunc(slices.Clone(j.Answers), func(answer orchestrate.Answer) bool { return !answer.Returned() && !a.Missing }))
	})(ctx, call, jidArgs{a.JID})
}

func (r jobRunners) list(ctx context.Context, _ *orchestrate.Call, a listJobsArgs) (orchestrate.Result, error) {
	jids, err := r.LastJobs(ctx, a.Count)
	if err != nil {
		return orchestrate.Result{}, err
	}
	matches := func(globs []string, text string) bool {
		return len(globs) == 0 || slices.ContainsFunc(globs, func(g string) bool { return glob.Match(g, text) })
	}
	return r.each(ctx, jids, func(j *history.Job) (value.Map, bool) {
		return describe(j), matches(a.Functions, j.Fun) && matches(a.Targets, fmt.Sprint(j.Target))
	})
}

func (r jobRunners) active(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	open, err := r.OpenJobs(ctx)
	if err != nil {
		return orchestrate.Result{}, err
	}
	jids := make([]string, len(open))
	for i, job := range open {
		jids[i] = job.JID
	}
	return r.each(ctx, jids, func(j *history.Job) (value.Map, bool) {
		answered := saltfmt.Answers(j.Answers)
		var running, returned []value.Value
		for _, id := range j.Minions {
			if answered.Has(id) {
				returned = append(returned, value.Str(id))
			} else {
				// Salt has a process id here. Jobs are no processes in natron.
				running = append(running, value.NewMap(value.F(id, value.Int(0))))
			}
		}
		return describe(j).With("Running", value.NewList(running...)).With("Returned", value.NewList(returned...)), len(running) > 0
	})
}

func (r jobRunners) each(ctx context.Context, jids []string, shape func(*history.Job) (value.Map, bool)) (orchestrate.Result, error) {
	var b value.MapBuilder
	for _, jid := range jids {
		job, err := r.Job(ctx, jid)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if shaped, keep := shape(job); keep {
			b.Set(jid, shaped)
		}
	}
	return orchestrate.Return(value.Marked(b.Map(), value.Outside)), nil
}

func describe(j *history.Job) value.Map { return saltfmt.JobInfo(j.Job, j.User, j.Start) }

func describeInFull(j *history.Job) value.Map {
	var results value.MapBuilder
	for _, a := range j.Answers {
		results.Set(a.Minion, value.NewMap(
			value.F("return", saltfmt.Answer(a)), value.F("retcode", value.Int(a.Retcode)),
			value.F("success", value.Bool(a.Status == orchestrate.MinionOK)), value.F("status", value.Str(string(a.Status))),
		))
	}
	return describe(j).With("jid", value.Str(j.ID)).With("Minions", value.Strings(j.Minions...)).With("Result", results.Map())
}

func successes(j *history.Job) value.Map {
	var b value.MapBuilder
	for _, id := range j.Minions {
		b.Set(id, value.Bool(false))
	}
	for _, a := range j.Answers {
		b.Set(a.Minion, value.Bool(a.Status == orchestrate.MinionOK))
	}
	return b.Map()
}
