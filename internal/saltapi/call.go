package saltapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// call is a chunk of lowstate that has been read.
type call struct {
	request    api.Request
	fullReturn bool
	// timeout, unless it is 0, is how long a runner is awaited.
	timeout time.Duration
	perform func(call, context.Context) ([]value.Value, error)

	caller *client.Client
	master string
}

// finish starts the call's run, and returns it once it has ended.
func (c call) finish(ctx context.Context, watcher client.Watcher) (api.Run, error) {
	id, err := c.caller.Submit(ctx, c.request)
	if err != nil {
		return api.Run{}, err
	}
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	run, err := c.caller.FollowRun(ctx, id, watcher)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return run, refusef(http.StatusGatewayTimeout, "job %s has not ended within %s, and goes on", id, c.timeout)
	case err != nil:
		return run, fmt.Errorf("job %s has started, but cannot be followed: %w", id, err)
	}
	return run, nil
}

// finishJob is [call.finish] for minions. A target that means none gives an empty job.
func (c call) finishJob(ctx context.Context, watcher client.Watcher) (api.Job, error) {
	run, err := c.finish(ctx, watcher)
	switch why := fmt.Sprint(run.Return.Value); {
	case err != nil:
		return api.Job{}, err
	case len(run.Jobs) > 0:
		return run.Jobs[0], nil
	case strings.HasPrefix(why, "No minions matched"):
		return api.Job{}, nil
	default:
		return api.Job{}, invalidf("%s", why)
	}
}

func hasReturned(status orchestrate.MinionStatus) bool {
	return orchestrate.Answer{Status: status}.Returned()
}

// returns has a job's minions in the order in which they returned, and then the others, as false.
func (c call) returns(job api.Job) value.Map {
	var returns value.MapBuilder
	for _, a := range job.Answers {
		switch {
		case !hasReturned(a.Status):
		case c.fullReturn:
			returns.Set(a.Minion, value.NewMap(value.F("ret", a.Return.Value), value.F("retcode", value.Int(a.Retcode)), value.F("jid", value.Str(job.JID))))
		default:
			returns.Set(a.Minion, a.Return.Value)
		}
	}
	for _, minion := range job.Minions {
		if _, ok := returns.Lookup(value.Str(minion)); !ok {
			returns.Set(minion, value.Bool(false))
		}
	}
	return returns.Map()
}

func (c call) local(ctx context.Context) ([]value.Value, error) {
	job, err := c.finishJob(ctx, client.Watcher{})
	return []value.Value{c.returns(job)}, err
}

func (c call) localBatch(ctx context.Context) (items []value.Value, err error) {
	job, err := c.finishJob(ctx, client.Watcher{})
	for minion, returned := range c.returns(job).All() {
		items = append(items, value.NewMap(value.F(fmt.Sprint(minion), returned)))
	}
	return items, err
}

var errSent = errors.New("the job has been sent")

func (c call) localAsync(ctx context.Context) ([]value.Value, error) {
	var sent value.Map
	_, err := c.finishJob(ctx, client.Watcher{Job: func(job api.Job) error {
		// So far the only answers are for the ids that a list names in vain.
		unknown := map[string]bool{}
		for _, a := range job.Answers {
			unknown[a.Minion] = true
		}
		minions := slices.DeleteFunc(job.Minions, func(id string) bool { return unknown[id] })
		sent = value.NewMap(value.F("jid", value.Str(job.JID)), value.F("minions", value.Strings(minions...)))
		return errSent
	}})
	if errors.Is(err, errSent) {
		err = nil
	}
	return []value.Value{sent}, err
}

// tagOf returns what the tags of a runner's or wheel function's events begin with.
func tagOf(kind orchestrate.Kind, id string) value.String {
	tag, _, _ := saltfmt.RunStarted(id, orchestrate.Request{Kind: kind}, "")
	return value.Str(strings.TrimSuffix(tag, "/new"))
}

// ending returns the event with which a run on the master ended.
func ending(run api.Run) (tag string, data value.Map) {
	r := run.Request
	tag, data, _ = saltfmt.RunEnded(orchestrate.Request{Kind: r.Kind, Fun: r.Fun, Args: r.Args, Kwargs: r.Kwargs},
		run.User, orchestrate.Outcome{Run: run.ID, Status: run.Status, Return: run.Return.Value})
	return tag, stamped(data, run.Ended)
}

func (c call) async(ctx context.Context) ([]value.Value, error) {
	id, err := c.caller.Submit(ctx, c.request)
	return []value.Value{value.NewMap(value.F("tag", tagOf(c.request.Kind, id)), value.F("jid", value.Str(id)))}, err
}

func (c call) runner(ctx context.Context) ([]value.Value, error) {
	run, err := c.finish(ctx, client.Watcher{})
	if err != nil {
		return nil, err
	}
	if c.request.Fun == "jobs.lookup_jid" {
		run = c.amendLookup(ctx, run)
	}
	if !c.fullReturn {
		return []value.Value{run.Return.Value}, nil
	}
	tag, data := ending(run)
	return []value.Value{value.NewMap(value.F("tag", value.Str(tag)), value.F("data", data))}, nil
}

func (c call) wheel(ctx context.Context) ([]value.Value, error) {
	run, err := c.finish(ctx, client.Watcher{})
	if err != nil {
		return nil, err
	}
	tag := tagOf(orchestrate.Wheel, run.ID)
	_, data := ending(run)
	return []value.Value{value.NewMap(value.F("tag", tag), value.F("data", data.Without("fun_args").With("tag", tag)))}, nil
}
