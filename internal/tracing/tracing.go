// Package tracing makes OpenTelemetry spans of the driver's facts, and sends them by OTLP over HTTP.
//
// A span's id is a hash of the ids in the log, so nothing is kept between spans, and a
// trace goes on across a restart. Minions take no part. OpenTelemetry's SDK is left
// out, as its HTTP exporter links gRPC, which every minion would hold in memory.
package tracing

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/traceparent"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// maxText bounds each name, attribute and message, in bytes.
const maxText = 1024

// span is what differs between the kinds. It holds no data, pillar, argument or return.
type span struct {
	name       string
	kind       otlp.Span_SpanKind
	id, parent []byte // without a parent it is the first of its chain
	start, end time.Time
	attributes []string // keys and values in turn
	failed     bool
	why        string
}

// Observe queues the span that a fact ends, if it ends one. It never waits.
func (t *Tracer) Observe(fact driver.Fact) {
	switch f := fact.(type) {
	case driver.EventMatched:
		t.add(f.Event.Cause, f.Event.ID, func() span { return eventSpan(f) })
	case driver.RuleDecided:
		t.add(f.Event.Cause, f.Event.ID, func() span { return ruleSpan(f) })
	case driver.RunEnded:
		t.add(f.Run.Cause, f.Run.ID, func() span { return runSpan(f) })
	case driver.StepEnded:
		t.add(f.Run.Cause, f.Run.ID, func() span { return stepSpan(f) })
	case driver.MinionAnswered:
		t.add(f.Run.Cause, f.Run.ID, func() span { return jobSpan(f) })
	}
}

func eventSpan(f driver.EventMatched) span {
	e := f.Event
	s := span{
		name: "event " + driver.SourceKind(e.Source), kind: otlp.Span_SPAN_KIND_CONSUMER, id: spanID(e.ID), start: e.Time, end: f.At,
		attributes: []string{"natron.event.id", e.ID, "natron.event.tag", e.Tag, "natron.event.source", e.Source},
	}
	if before := cmp.Or(e.Cause.Run, e.Cause.Event); before != "" {
		s.parent = spanID(before)
	}
	return s
}

func ruleSpan(f driver.RuleDecided) span {
	return span{
		name: "rule " + f.Rule, id: spanID(f.Event.ID, f.Match), parent: spanID(f.Event.ID), start: f.Event.Time, end: f.At,
		attributes: []string{"natron.event.id", f.Event.ID, "natron.rule", f.Rule, "natron.rule.outcome", string(f.Outcome)},
		failed:     f.Outcome.Faulty(), why: f.Detail,
	}
}

func runSpan(f driver.RunEnded) span {
	r := f.Run
	s := span{
		name: "run " + r.Name, id: runID(r), start: r.Start, end: f.End, failed: f.Status == orchestrate.StatusFailed, why: f.Why,
		attributes: []string{
			"natron.run.id", r.ID, "natron.run.status", string(f.Status), "natron.event.id", r.Cause.Event, "natron.rule", r.Rule, "natron.user", r.User,
		},
	}
	switch {
	case r.Retried:
		s.parent = spanID(r.ID)
	case r.Parent != nil:
		s.parent = stepID(r.Parent, r.Step)
	case r.Cause.Event != "":
		s.parent = spanID(r.Cause.Event, r.Match)
	case r.Cause.Run != "":
		s.parent = spanID(r.Cause.Run)
	}
	return s
}

func stepSpan(f driver.StepEnded) span {
	return span{
		name: "step " + cmp.Or(f.ID, f.Fun), id: stepID(f.Run, f.Step), parent: runID(f.Run), start: f.Start, end: f.End,
		attributes: []string{"natron.run.id", f.Run.ID, "natron.step.id", f.ID, "natron.function", f.Fun},
		failed:     f.Result.Verdict == orchestrate.Failed, why: f.Result.Comment.String(),
	}
}

func jobSpan(f driver.MinionAnswered) span {
	a := f.Answer
	return span{
		name: "job " + f.Fun, kind: otlp.Span_SPAN_KIND_CLIENT, id: spanID(f.JID, a.Minion), parent: stepID(f.Run, f.Step), start: f.Sent, end: f.End,
		attributes: []string{
			"natron.run.id", f.Run.ID, "natron.job.id", f.JID, "natron.function", f.Fun, "natron.minion", a.Minion, "natron.job.status", string(a.Status),
		},
		failed: a.Status != orchestrate.MinionOK, why: cmp.Or(a.Reason, fmt.Sprint("return code ", a.Retcode)),
	}
}

// runID gives the first attempt an id that follows from the run's alone, which is all that a cause names.
func runID(r *driver.Run) []byte {
	if r.Retried {
		return spanID(r.ID, r.Start.UnixMicro())
	}
	return spanID(r.ID)
}

func stepID(r *driver.Run, step int) []byte { return spanID(runID(r), step) }

func spanID(parts ...any) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return sum[:8]
}

// add places a span in the trace of its chain. id stands for the chain if nothing came before.
func (t *Tracer) add(cause reactor.Cause, id string, describe func() span) {
	from, continued := traceparent.Parse(cause.Trace)
	if !continued {
		// Two masters may give a run the same id.
		sum := sha256.Sum256([]byte(t.master + "\x00" + cmp.Or(cause.Root, id)))
		from = traceparent.Parent{Trace: [16]byte(sum[:]), Sampled: int(binary.BigEndian.Uint32(sum[16:])%100) < t.samplePercent}
	}
	if !from.Sampled {
		return
	}
	s := describe()
	if s.parent == nil && continued {
		s.parent = from.Span[:]
	}
	out := &otlp.Span{
		TraceId: from.Trace[:], SpanId: s.id, ParentSpanId: s.parent, Name: text(s.name), Kind: cmp.Or(s.kind, otlp.Span_SPAN_KIND_INTERNAL),
		StartTimeUnixNano: uint64(s.start.UnixNano()), EndTimeUnixNano: uint64(max(s.start.UnixNano(), s.end.UnixNano())),
		Attributes: attributes(s.attributes...),
	}
	if s.failed {
		out.Status = &otlp.Status{Code: otlp.Status_STATUS_CODE_ERROR, Message: text(s.why)}
	}
	select {
	case t.queue <- out:
	default:
		t.dropped.Add(1)
	}
}

func attributes(pairs ...string) (all []*common.KeyValue) {
	for i := 0; i < len(pairs); i += 2 {
		if v := pairs[i+1]; v != "" {
			all = append(all, &common.KeyValue{Key: pairs[i], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: text(v)}}})
		}
	}
	return all
}

// text mends bytes that are not UTF-8, one of which would have a whole batch refused.
func text(s string) string {
	if len(s) > maxText {
		s = s[:maxText] + "…"
	}
	return strings.ToValidUTF8(s, "\ufffd")
}
