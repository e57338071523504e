package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/traceparent"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// Subject is where NATS clients send events to a master.
	Subject = "natron.emit"
	// Inboxes are the only subjects on which they are answered. NATS does not check
	// a reply subject against its sender's permissions, so any other would let a
	// client make us write to the log or to JetStream's API.
	Inboxes = "_INBOX."
)

// Subscription takes events from a NATS subject.
type Subscription struct {
	sub    *nats.Subscription
	read   func(*nats.Msg) (reactor.Event, error)
	sink   Sink
	logger *slog.Logger
	// unreadable, if set, is told of each message that does not reach the sink.
	unreadable func(error)
}

// Subscribe starts to collect the messages of a subject, for [Subscription.Run].
func Subscribe(nc *nats.Conn, subject string, sink Sink, logger *slog.Logger) (*Subscription, error) {
	return subscribe(nc, subject, sink, logger, func(msg *nats.Msg) (reactor.Event, error) { return Envelope(string(msg.Data), "nats") })
}

// SubjectFor returns the one subject on which a token may publish. A message does
// not say who sent it, so its subject has to.
func SubjectFor(tokenID string) string { return strings.TrimSuffix(Subject+"."+tokenID, ".") }

// SubscribePublishers is [Subscribe] for the subjects of all tokens. It holds each
// message to the tags of its token.
func SubscribePublishers(nc *nats.Conn, tokens *access.Authority, sink Sink, logger *slog.Logger) (Subscriptions, error) {
	read := func(msg *nats.Msg) (reactor.Event, error) {
		sender, err := tokens.Holder(strings.TrimPrefix(strings.TrimPrefix(msg.Subject, Subject), "."))
		if err != nil {
			return reactor.Event{}, err
		}
		event, err := Envelope(string(msg.Data), sender.Source("nats"))
		if err != nil {
			return event, err
		}
		return event, sender.MayEmit(event.Tag)
	}
	shared, err := subscribe(nc, Subject, sink, logger, read)
	if err != nil {
		return nil, err
	}
	own, err := subscribe(nc, SubjectFor("*"), sink, logger, read)
	return Subscriptions{shared, own}, err
}

// Subscriptions are several that run together.
type Subscriptions []*Subscription

// OnUnreadable has tell called for each message that is malformed or not allowed. Call it before Run.
func (all Subscriptions) OnUnreadable(tell func(error)) {
	for _, s := range all {
		s.unreadable = tell
	}
}

// Run is [Subscription.Run] for all.
func (all Subscriptions) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range all {
		running.Go(func() { s.Run(ctx) })
	}
	running.Wait()
}

func subscribe(nc *nats.Conn, subject string, sink Sink, logger *slog.Logger, read func(*nats.Msg) (reactor.Event, error)) (*Subscription, error) {
	sub, err := nc.QueueSubscribeSync(subject, "natron")
	if err == nil {
		err = nc.Flush()
	}
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	return &Subscription{sub: sub, read: read, sink: sink, logger: logger}, nil
}

type pending struct {
	msg     *nats.Msg
	receipt journal.Receipt
	err     error
}

// Run stores each message as an event until ctx ends, and answers {"id": ...} or {"error": ...}.
func (s *Subscription) Run(ctx context.Context) {
	// Answering apart from reading lets many events share one write.
	queue, answered := make(chan pending, 4096), make(chan struct{})
	go func() {
		defer close(answered)
		for p := range queue {
			s.answer(context.WithoutCancel(ctx), p)
		}
	}()
	for ctx.Err() == nil && s.sub.IsValid() {
		msg, err := s.sub.NextMsgWithContext(ctx)
		if err != nil {
			continue // the connection's error handler has reported a slow consumer
		}
		p := pending{msg: msg}
		event, err := s.read(msg)
		if p.err = err; err == nil {
			event.Cause.Trace = traceparent.In(msg.Header)
			p.receipt, p.err = s.sink.Add(event)
		} else if s.unreadable != nil {
			s.unreadable(err)
		}
		queue <- p
	}
	_ = s.sub.Unsubscribe() // fails only on a closed connection
	close(queue)
	<-answered
}

func (s *Subscription) answer(ctx context.Context, p pending) {
	if p.err == nil {
		p.err = p.receipt.Wait(ctx)
	}
	reply := value.F("id", value.Str(p.receipt.ID))
	if p.err != nil {
		s.logger.Warn("event refused", "subject", p.msg.Subject, "cause", p.err)
		reply = value.F("error", value.Str(p.err.Error()))
	}
	if strings.HasPrefix(p.msg.Reply, Inboxes) {
		_ = p.msg.Respond(value.JSON(value.NewMap(reply))) // the sender times out, and tries again
	}
}
