package pillar

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// question is what one minion asks of one external source.
type question struct {
	source config.Source
	slot   slot
	name   string // for the log and for errors
	// inputs is all that the answer depends on and natron can see, but for files.
	inputs value.Value
	ask    func(context.Context) (value.Map, []reading, error)
}

// external merges each source's answer into pillar in turn.
func (j *job) external(ctx context.Context, pillar value.Map) (value.Map, error) {
	for i, source := range j.sources {
		q := &question{source: source, slot: slot{j.ID, i}, name: "ext_pillar " + source.Kind}
		var data value.Map
		err := j.prepare(q, pillar)
		if err == nil {
			data, err = j.answer(ctx, q)
		}
		if _, placed := errors.AsType[*renderers.Error](err); placed {
			return value.Map{}, err
		}
		if err != nil {
			return value.Map{}, &renderers.Error{File: source.File, Line: source.Line(), Err: fmt.Errorf("%s: %w", q.name, err)}
		}
		pillar = j.merge(pillar, data)
	}
	return pillar, nil
}

func (j *job) prepare(q *question, pillar value.Map) error {
	switch q.source.Kind {
	case "http_json":
		return j.prepareHTTP(q)
	case "stack":
		j.prepareStack(q, pillar)
	default:
		j.prepareCommand(q)
	}
	return nil
}

// answer asks a quick source every time. A slow one's last answer serves for
// ext_pillar_ttl, and in a daemon for as long as it takes to get the next.
func (j *job) answer(ctx context.Context, q *question) (value.Map, error) {
	inputs := value.NewList(q.source.Value, q.inputs)
	fingerprint := j.digest(&inputs)
	renew := func() *flight {
		return j.asks.current(fmt.Sprint(q.slot, fingerprint), &j.work, func() (value.Map, error) { return j.renew(q, fingerprint) })
	}
	last, ok := j.answers.get(q.slot)
	switch {
	case j.Refresh || !ok || j.Settings.ExtPillarTTL == 0 || last.Fingerprint != fingerprint || !j.unchanged(last.Readings):
	case last.Slow && time.Since(last.Asked).Abs() < j.Settings.ExtPillarTTL:
		return last.Data, nil
	case last.Slow && j.Daemon:
		renew()
		return last.Data, nil
	case j.Daemon:
		return j.soon(ctx, renew(), q.slot, last)
	}
	return renew().wait(ctx)
}

// soon waits for a source that was quick the last time, but not for long.
func (j *job) soon(ctx context.Context, f *flight, at slot, last answer) (value.Map, error) {
	timer := time.NewTimer(j.slow)
	defer timer.Stop()
	select {
	case <-f.done:
		return f.data, f.err
	case <-ctx.Done():
		return value.Map{}, ctx.Err()
	case <-timer.C:
		j.answers.markSlow(at)
		return last.Data, nil
	}
}

func (j *job) renew(q *question, fingerprint string) (value.Map, error) {
	where := fmt.Sprintf("%s (%s:%d)", q.name, q.source.File, q.source.Line())
	start := time.Now()
	ctx, done := j.watch(j.ctx, where)
	data, readings, err := q.ask(ctx)
	if err = done(err); err != nil {
		if j.answers.markFailed(q.slot) && j.ctx.Err() == nil {
			j.Log.Error("pillar source failed; its last answer stays in the cache", "source", where, "minion", j.ID, "error", err)
		}
		return value.Map{}, err
	}
	took := time.Since(start)
	if took >= j.slow {
		j.Log.Warn("pillar source was slow", "source", where, "minion", j.ID, "took", took.Round(time.Millisecond), "cached_for", j.Settings.ExtPillarTTL)
	}
	if j.Settings.ExtPillarTTL > 0 {
		if err := j.answers.put(q.slot, answer{fingerprint, readings, data, time.Now(), took >= j.slow}); err != nil {
			j.Log.Warn("cannot cache a pillar source's answer on disk", "source", where, "error", err)
		}
	}
	return data, nil
}

// asPillar takes what a source gave. The operator chose the source, so like a
// pillar file it is not outside text.
func asPillar(v value.Value, err error) (value.Map, error) {
	if err != nil {
		return value.Map{}, fmt.Errorf("cannot read its answer: %w", err)
	}
	data, ok := value.Unmarked(v, value.Outside).(value.Map)
	if !ok && v != nil {
		return data, fmt.Errorf("its answer is %s, not a map", value.TypeName(v))
	}
	return data, nil
}

// substitute replaces each %s in the template.
func substitute(template, with value.String) value.String {
	var b value.StringBuilder
	for {
		i := strings.Index(template.Text(), "%s")
		if i < 0 {
			b.Add(template)
			return b.Build()
		}
		b.Add(template.Slice(0, i))
		b.Add(with)
		template = template.Slice(i+len("%s"), template.Len())
	}
}
