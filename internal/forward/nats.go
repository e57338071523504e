package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/config"
)

// natsSink connects when it has something to send, and anew after any failure.
// The library's own reconnecting would buffer messages, and drop them unseen.
type natsSink struct {
	config.Destination
	tls  *tls.Config
	conn *nats.Conn
}

func (s *natsSink) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

func (s *natsSink) send(ctx context.Context, batch []message) (int, error) {
	if err := s.connect(); err != nil {
		return 0, err
	}
	for i, m := range batch {
		if err := s.publish(ctx, m); errors.Is(err, nats.ErrMaxPayload) {
			return i, errTooLarge
		} else if err != nil {
			s.close()
			return i, err
		}
	}
	return len(batch), nil
}

func (s *natsSink) connect() (err error) {
	if s.conn != nil && s.conn.IsConnected() {
		return nil
	}
	options := []nats.Option{
		nats.Name("natron"), nats.NoReconnect(), nats.Token(s.Token),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // publish reports them
	}
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	if s.tls != nil {
		options = append(options, nats.Secure(s.tls))
	}
	s.close()
	s.conn, err = nats.Connect(s.NATS, options...)
	return err
}

func (s *natsSink) publish(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	msg := &nats.Msg{Subject: s.Subject, Data: m.body, Header: nats.Header{jetstream.MsgIDHeader: {m.id}}}
	if s.JetStream {
		js, err := jetstream.New(s.conn)
		if err == nil {
			_, err = js.PublishMsg(ctx, msg)
		}
		return err
	}
	if err := s.conn.PublishMsg(msg); err != nil {
		return err
	}
	// A refusal, as for want of permission, comes before the answer to the flush.
	return cmp.Or(s.conn.FlushWithContext(ctx), s.conn.LastError())
}
