package saltutil

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Jobs are those of a daemon.
type Jobs interface {
	Running() []wire.Job
	// Kill cancels a job, and reports whether it was running.
	Kill(jid string) bool
}

func (d Deps) jobFunctions() []orchestrate.Function {
	shows := func(name, help string) orchestrate.About {
		a := about(name, help)
		a.ReadOnly = true
		return a
	}
	const how = " Its commands get SIGTERM, and SIGKILL if they stay."
	return []orchestrate.Function{
		orchestrate.Define(shows("running", "List the jobs that are running."), d.running),
		orchestrate.Define(shows("is_running", "List the running jobs whose function matches a glob."), d.isRunning),
		orchestrate.Define(shows("find_job", "Describe a job, if it is running."), d.findJob),
		orchestrate.Define(about("kill_job", "End a job."+how), ender{d, syscall.SIGKILL}.one),
		orchestrate.Define(about("term_job", "End a job."+how), ender{d, syscall.SIGTERM}.one),
		orchestrate.Define(about("kill_all_jobs", "End every other job."+how), ender{d, syscall.SIGKILL}.all),
		orchestrate.Define(about("term_all_jobs", "End every other job."+how), ender{d, syscall.SIGTERM}.all),
	}
}

// others lists the running jobs that match, but never the one that asks.
func (d Deps) others(call *orchestrate.Call, match func(wire.Job) bool) ([]wire.Job, error) {
	if d.Jobs == nil {
		return nil, errors.New("only the minion's daemon knows its jobs; ask it from the master, with natron exec")
	}
	return slices.DeleteFunc(d.Jobs.Running(), func(job wire.Job) bool { return job.JID == call.Run || !match(job) }), nil
}

func every(wire.Job) bool { return true }

func describe(job wire.Job) value.Value {
	args := job.Args
	if job.Kwargs.Len() > 0 {
		args = args.Append(job.Kwargs.With("__kwarg__", value.Bool(true)))
	}
	return value.Marked(value.NewMap(
		value.F("pid", value.Int(os.Getpid())), value.F("fun", value.Str(job.Fun)), value.F("arg", args),
		value.F("tgt", job.Target), value.F("jid", value.Str(job.JID)), value.F("ret", value.Str("")),
		value.F("tgt_type", value.Str(job.TargetType)), value.F("user", value.Str(job.User)),
	), value.Outside)
}

func listed(jobs []wire.Job, item func(wire.Job) value.Value) orchestrate.Result {
	items := make([]value.Value, len(jobs))
	for i, job := range jobs {
		items[i] = item(job)
	}
	return orchestrate.Return(value.NewList(items...))
}

func (d Deps) running(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	jobs, err := d.others(call, every)
	return listed(jobs, describe), err
}

type funArgs struct {
	Fun value.String `arg:"fun,required" help:"a function's name, or a glob such as state.*"`
}

func (d Deps) isRunning(_ context.Context, call *orchestrate.Call, a funArgs) (orchestrate.Result, error) {
	pattern, err := guard.Pattern(a.Fun, glob.Meta)
	if err != nil {
		return orchestrate.Result{}, err
	}
	jobs, err := d.others(call, func(job wire.Job) bool { return glob.Match(pattern, job.Fun) })
	return listed(jobs, describe), err
}

type jidArgs struct {
	JID string `arg:"jid,required" help:"the job's id"`
}

func (a jidArgs) matches(job wire.Job) bool { return job.JID == a.JID }

func (d Deps) findJob(_ context.Context, call *orchestrate.Call, a jidArgs) (orchestrate.Result, error) {
	jobs, err := d.others(call, a.matches)
	if len(jobs) == 0 {
		return orchestrate.Return(value.Map{}), err
	}
	return orchestrate.Return(describe(jobs[0])), nil
}

// ender ends jobs. They are goroutines, so the signal only shows in Salt's answer.
type ender struct {
	Deps
	signal syscall.Signal
}

func (e ender) end(job wire.Job) value.Value {
	if !e.Jobs.Kill(job.JID) {
		return value.Str("")
	}
	return value.Str(fmt.Sprintf("Signal %d sent to job %s at pid %d", int(e.signal), job.JID, os.Getpid()))
}

func (e ender) one(_ context.Context, call *orchestrate.Call, a jidArgs) (orchestrate.Result, error) {
	jobs, err := e.others(call, a.matches)
	if len(jobs) == 0 {
		return orchestrate.Return(value.Str("")), err
	}
	return orchestrate.Return(e.end(jobs[0])), nil
}

func (e ender) all(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	jobs, err := e.others(call, every)
	return listed(jobs, e.end), err
}
