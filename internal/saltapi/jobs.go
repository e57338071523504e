package saltapi

import (
	"context"
	"fmt"
	"net/http"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func (x *exchange) listJobs() error {
	jobs, err := x.ask(orchestrate.Runner, "jobs.list_jobs")
	if err != nil {
		return err
	}
	return x.reply(value.NewList(jobs))
}

func (x *exchange) showJob() error {
	jid := x.r.PathValue("id")
	c := x.call(api.Request{Kind: orchestrate.Runner, Fun: "jobs.list_job", Kwargs: value.NewMap(value.F("jid", value.Str(jid)))})
	run, err := c.finish(x.r.Context(), client.Watcher{})
	if err != nil {
		return err
	}
	info, found := run.Return.Value.(value.Map)
	if !found {
		if info, found = c.masterJob(x.r.Context(), jid); !found {
			return refusef(http.StatusNotFound, "%v", run.Return.Value)
		}
	}
	return x.reply(value.NewList(returnsIn(info)), value.F("info", value.NewList(info)))
}

// returnsIn gives the returns in a job's description, of those minions that have made one.
func returnsIn(info value.Map) value.Map {
	var returns value.MapBuilder
	results, _ := info.Get("Result").(value.Map)
	for minion, entry := range results.All() {
		result, _ := entry.(value.Map)
		if !result.Has("status") || hasReturned(orchestrate.MinionStatus(textOf(result, "status"))) {
			returns.Put(minion, result.Get("return"))
		}
	}
	return returns.Map()
}

// masterJob describes a runner's or wheel function's run, which to Salt is a job like any other.
func (c call) masterJob(ctx context.Context, jid string) (info value.Map, found bool) {
	run, err := c.caller.Run(ctx, jid)
	r := run.Request
	if err != nil || r.Kind != orchestrate.Runner && r.Kind != orchestrate.Wheel {
		return info, false
	}
	var results value.Map
	if run.Status.Ended() {
		_, data := ending(run)
		results = value.NewMap(value.F(c.master, value.NewMap(value.F("return", data))))
	}
	job := &orchestrate.Job{Fun: fmt.Sprintf("%s.%s", r.Kind, r.Fun), Args: r.Args, Kwargs: r.Kwargs, Target: value.Str(c.master), TargetType: "list"}
	return saltfmt.JobInfo(job, run.User, run.Started).With("jid", value.Str(jid)).With("Minions", value.List{}).With("Result", results), true
}

// amendLookup has jobs.lookup_jid find runners' jobs too, as Salt's clients poll it for them.
func (c call) amendLookup(ctx context.Context, run api.Run) api.Run {
	if run.Status == orchestrate.StatusSucceeded {
		return run
	}
	named := c.request.Kwargs
	if c.request.Args.Len() > 0 {
		named = named.With("jid", c.request.Args.At(0))
	}
	if info, found := c.masterJob(ctx, textOf(named, "jid")); found {
		run.Status, run.Return.Value = orchestrate.StatusSucceeded, returnsIn(info)
	}
	return run
}
