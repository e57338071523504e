package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
)

// The methods that masters call on each other.
const partitionMethod, holdingsMethod = "partition", "holdings"

const (
	// A request waits this long for a partition that is on the move, and looks for it this often.
	moveTime, movePause = 2 * store.Election, 20 * time.Millisecond
)

// errNotTaken is the error of a loop that had stopped before it was asked.
var errNotTaken = fmt.Errorf("%w", journal.ErrStopped)

// request is for the holder of a partition. One field beside Partition is set.
type request struct {
	Partition int `pack:"partition"`

	Submitted *core.Submitted `pack:"submitted"`
	Delivered *core.Delivered `pack:"delivered"`
	Cancelled *core.Cancelled `pack:"cancelled"`
	Decided   *core.Decided   `pack:"decided"`
	Retried   *core.Retried   `pack:"retried"`
	Pausing   *core.Pausing   `pack:"pausing"`
	// Retry goes to the first partition, whose holder trims the log.
	Retry *retry `pack:"retry"`
	// These ask for the fields of a response.
	Line       string `pack:"line"`
	Rules      bool   `pack:"rules"`
	Jobs       bool   `pack:"jobs"`
	Checkpoint bool   `pack:"checkpoint"`
	Oversize   bool   `pack:"oversize"`
}

type retry struct {
	Run  string `pack:"run"`
	User string `pack:"user"`
}

type response struct {
	// Acted reports that an input changed something. Run is the one that it opened.
	Acted bool   `pack:"acted"`
	Run   string `pack:"run"`

	Line     *core.Line        `pack:"line"`
	Rules    []*core.RuleState `pack:"rules"`
	Jobs     []core.OpenJob    `pack:"jobs"`
	Needed   uint64            `pack:"needed"`
	Oversize bool              `pack:"oversize"`
	Conflict Conflict          `pack:"conflict"`
}

// repeatable reports whether a request may be made again when nobody knows what became of it.
// The others would act twice, or take their own effect for a conflict.
func (r *request) repeatable() bool {
	return r.Submitted == nil && r.Retry == nil && r.Retried == nil && r.Decided == nil && r.Cancelled == nil
}

func (r *request) input() core.Input {
	switch {
	case r.Submitted != nil:
		return *r.Submitted
	case r.Delivered != nil:
		return *r.Delivered
	case r.Cancelled != nil:
		return *r.Cancelled
	case r.Decided != nil:
		return *r.Decided
	case r.Retried != nil:
		return *r.Retried
	case r.Pausing != nil:
		return *r.Pausing
	}
	return nil
}

func (l *loop) respond(ctx context.Context, r *request) (out response, err error) {
	switch in := r.input(); {
	case in != nil:
		records, err := l.ask(ctx, in)
		if out.Acted = len(records) > 0; out.Acted && records[0].Opened != nil {
			out.Run = records[0].Opened.Run
		}
		return out, err
	case r.Retry != nil:
		err = l.driver.retry(ctx, r.Retry)
		if conflict, ok := errors.AsType[Conflict](err); ok {
			return response{Conflict: conflict}, nil
		}
	case r.Line != "":
		err = l.look(ctx, func(p *core.Partition) { out.Line = p.Line(r.Line) })
	case r.Rules:
		err = l.look(ctx, func(p *core.Partition) { out.Rules = slices.Collect(maps.Values(p.Rules(time.Now()))) })
	case r.Jobs:
		err = l.look(ctx, func(p *core.Partition) { out.Jobs = p.OpenJobs() })
	case r.Checkpoint:
		if err = l.checkpoint(ctx); err == nil {
			out.Needed, err = l.committer.writer.Needed(ctx)
		}
	case r.Oversize:
		out.Oversize = l.driver.space.oversize.Load()
	default:
		err = errors.New("this master does not know the request; it may be older than the one that asks")
	}
	return out, err
}

// ask brings a request to its partition, wherever that is.
func (d *Driver) ask(ctx context.Context, r request) (response, error) {
	for began := time.Now(); ; {
		out, err := d.askOnce(ctx, &r)
		if d.config.Member == nil || err == nil {
			return out, err
		}
		untouched := errors.Is(err, cluster.ErrNotThere) || errors.Is(err, errNotTaken)
		inDoubt := errors.Is(err, cluster.ErrUnanswered) || errors.Is(err, journal.ErrStopped)
		if again := untouched || inDoubt && r.repeatable(); !again || time.Since(began) > moveTime {
			return out, err
		}
		if err := d.config.Member.Trouble(); err != nil {
			return out, err
		}
		if !sleep.For(ctx, max(movePause, time.Since(began)/20)) {
			return out, ctx.Err()
		}
	}
}

func (d *Driver) askOnce(ctx context.Context, r *request) (out response, err error) {
	if l := d.held[r.Partition].Load(); l != nil {
		return l.respond(ctx, r)
	}
	question, err := d.log.Pack(ctx, r)
	if err != nil {
		return out, err
	}
	defer d.log.Discard(ctx, question)
	answer, err := d.config.Member.Ask(ctx, r.Partition, partitionMethod, question)
	if err != nil {
		return out, err
	}
	defer d.log.Discard(ctx, answer)
	err = d.log.Unpack(ctx, answer, &out)
	return out, err
}

// askEach makes requests at the same time, and returns the responses in their order.
func (d *Driver) askEach(ctx context.Context, requests []request) ([]response, error) {
	responses := make([]response, len(requests))
	if len(requests) == 1 {
		var err error
		responses[0], err = d.ask(ctx, requests[0])
		return responses, err
	}
	var group errgroup.Group
	for i, r := range requests {
		group.Go(func() (err error) {
			responses[i], err = d.ask(ctx, r)
			return err
		})
	}
	return responses, group.Wait()
}

func (d *Driver) askAll(ctx context.Context, r request) ([]response, error) {
	requests := make([]request, len(d.held))
	for r.Partition = range requests {
		requests[r.Partition] = r
	}
	return d.askEach(ctx, requests)
}

func (d *Driver) servePeers(member *cluster.Member) {
	member.Serve(partitionMethod, d.answerPeer)
	member.Serve(holdingsMethod, func(ctx context.Context, _ []byte) ([]byte, error) { return d.log.Pack(ctx, new(d.Held())) })
	member.Watch(logTopic, func(ctx context.Context) error {
		if err := d.log.Sync(ctx); err != nil {
			return err
		}
		return d.deliveries.CatchUp(ctx)
	})
}

func (d *Driver) answerPeer(ctx context.Context, question []byte) ([]byte, error) {
	var r request
	if err := d.log.Unpack(ctx, question, &r); err != nil {
		return nil, err
	}
	l := d.held[r.Partition].Load()
	if l == nil {
		return nil, cluster.ErrNotThere
	}
	out, err := l.respond(ctx, &r)
	if errors.Is(err, errNotTaken) {
		return nil, cluster.ErrNotThere
	}
	if err != nil {
		return nil, err
	}
	if r.Delivered != nil && d.keeper != nil {
		for _, item := range r.Delivered.Items {
			if item.Answer != nil {
				d.keeper.Answered(r.Delivered.Minion, item.JID)
			}
		}
	}
	return d.log.Pack(ctx, &out)
}
