package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/deliveries"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/traceparent"
	"github.com/natron/natron/internal/troubles"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// This many of a stream's messages may be on their way to the disk.
	inFlight = 256
	maxPause = 10 * time.Second
)

// Sink takes events.
type Sink interface {
	Deliver(reactor.Event) (deliveries.Receipt, error)
}

// Run takes the source's messages until ctx ends. Whatever goes wrong, it says so and tries again.
func (s *Source) Run(ctx context.Context, sink Sink, logger *slog.Logger) {
	logger = logger.With("source", s.name)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, maxPause) {
		began := time.Now()
		err := s.session(ctx, sink, logger)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > maxPause {
			pause = 100 * time.Millisecond
		}
		logger.Warn("cannot take events from NATS; trying again", "cause", err)
		sleep.For(ctx, pause)
	}
}

// session takes messages for as long as one connection lasts.
func (s *Source) session(ctx context.Context, sink Sink, logger *slog.Logger) error {
	options, err := s.options()
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	nc, err := nats.Connect(s.url, append(options, nats.NoReconnect(), nats.PingInterval(10*time.Second),
		nats.ClosedHandler(func(nc *nats.Conn) { end(errors.Join(nats.ErrConnectionClosed, nc.LastError())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { logger.Warn("NATS: " + err.Error()) }),
	)...)
	if err != nil {
		return err
	}
	defer nc.Close()
	if s.stream != "" {
		return s.consume(ctx, nc, sink, logger)
	}
	unreadable := troubles.NewLog(logger)
	for _, subject := range s.subjects {
		_, err := nc.QueueSubscribe(subject, s.durable(), func(msg *nats.Msg) {
			if _, err := sink.Deliver(s.event(msg.Subject, msg.Header, msg.Data, unreadable)); err != nil {
				logger.Error("a message is lost, as only a stream keeps those that are refused", "subject", msg.Subject, "cause", err)
			}
		})
		if err != nil {
			return err
		}
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *Source) durable() string { return "natron-" + s.name }

type stored struct {
	msg     jetstream.Msg
	receipt deliveries.Receipt
}

// consume acknowledges each of a stream's messages once it is on disk. One that comes
// again after a crash in between is known by its place in the stream.
func (s *Source) consume(ctx context.Context, nc *nats.Conn, sink Sink, logger *slog.Logger) error {
	messages, err := s.messages(ctx, nc)
	if err != nil {
		return err
	}
	defer messages.Stop()
	queue, acknowledged := make(chan stored, inFlight), make(chan struct{})
	go func() {
		defer close(acknowledged)
		for m := range queue {
			if _, _, err := m.receipt.Wait(context.WithoutCancel(ctx)); err == nil {
				_ = m.msg.Ack() // otherwise it comes again
			}
		}
		_ = nc.FlushTimeout(time.Second)
	}()
	defer func() { close(queue); <-acknowledged }()
	unreadable := troubles.NewLog(logger)
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		event := s.event(msg.Subject(), msg.Headers(), msg.Data(), unreadable)
		if at, err := msg.Metadata(); err == nil {
			event.Delivery = deliveries.Key("nats/"+s.name, fmt.Sprint(at.Stream, " ", at.Sequence.Stream, " ", at.Timestamp.UnixNano()))
		}
		if receipt, err := sink.Deliver(event); err == nil {
			queue <- stored{msg, receipt}
		} else if ctx.Err() == nil {
			logger.Warn("a message stays in its stream for now", "subject", msg.Subject(), "cause", err)
			_ = msg.NakWithDelay(maxPause) // it comes again in any case
		}
	}
}

func (s *Source) messages(ctx context.Context, nc *nats.Conn) (jetstream.MessagesContext, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	want := jetstream.ConsumerConfig{
		Durable: s.durable(), FilterSubjects: s.subjects, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: inFlight, DeliverPolicy: jetstream.DeliverNewPolicy,
	}
	// Where a consumer starts cannot be changed, and no longer matters, once it exists.
	if existing, err := js.Consumer(ctx, s.stream, s.durable()); err == nil {
		want.DeliverPolicy = existing.CachedInfo().Config.DeliverPolicy
	} else if s.start == "all" {
		want.DeliverPolicy = jetstream.DeliverAllPolicy
	}
	consumer, err := js.CreateOrUpdateConsumer(ctx, s.stream, want)
	if err != nil {
		return nil, fmt.Errorf("the consumer %s of the stream %s: %w", s.durable(), s.stream, err)
	}
	return consumer.Messages(jetstream.PullMaxMessages(inFlight))
}

// event never fails, as a message cannot be refused to its sender: one that is not JSON has only its body.
func (s *Source) event(subject string, header nats.Header, body []byte, unreadable *troubles.Log) reactor.Event {
	var headers value.MapBuilder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		headers.Set(name, value.Str(strings.Join(header[name], ", ")))
	}
	tag := "nats/" + s.name + "/" + strings.ReplaceAll(subject, ".", "/")
	if eventtag.Check(tag) != nil {
		tag = "nats/" + s.name
	}
	data, err := ingest.Message(headers.Map(), string(body))
	if err != nil {
		unreadable.Note(slog.LevelWarn, subject, fmt.Sprintf("a message on %s has an empty post: %v", subject, err))
	}
	return reactor.Event{
		Tag: tag, Source: "nats:" + s.name, Cause: reactor.Cause{Trace: traceparent.In(header)},
		Data: data.With("subject", value.Str(subject)),
	}
}
