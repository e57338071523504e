package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/journal"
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
	sink   Sink
	logger *slog.Logger
}

// Subscribe starts to collect the messages of a subject, for [Subscription.Run].
func Subscribe(nc *nats.Conn, subject string, sink Sink, logger *slog.Logger) (*Subscription, error) {
	sub, err := nc.QueueSubscribeSync(subject, "natron")
	if err == nil {
		err = nc.Flush()
	}
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	return &Subscription{sub, sink, logger}, nil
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
		event, err := Envelope(string(msg.Data), "nats")
		if p.err = err; err == nil {
			p.receipt, p.err = s.sink.Add(event)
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
