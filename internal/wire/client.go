package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/pack"
)

// ErrUnreachable is wrapped by the error for a master that stayed away.
var ErrUnreachable = errors.New("the master cannot be reached")

var errNoConnection = errors.New("there is no connection")

// Client is a minion's end. It is safe for concurrent use.
type Client struct {
	id       string
	patience time.Duration
	codec    *pack.Codec

	mu      sync.Mutex
	conn    *nats.Conn
	site    Site
	session context.Context // ends when the calls under way are to try again
	end     context.CancelFunc
}

// NewClient returns a client whose calls try again while the master is away, for
// at most patience in all. The connection is as [Client.Use] takes it.
func NewClient(conn *nats.Conn, id string, patience time.Duration) *Client {
	c := &Client{id: id, patience: patience, codec: newCodec(), end: func() {}}
	c.Use(conn)
	return c
}

// Use replaces the connection, and has the calls under way try again at once, as
// their answers are lost. It is nil while there is none. A connection needs [Site.Inbox]
// as its inbox prefix, and should not reconnect by itself.
func (c *Client) Use(conn *nats.Conn) {
	site := SiteOf(conn.ConnectedServerName()) // which is "" for nil
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn, c.site = conn, site
	c.renew()
}

func (c *Client) again() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renew()
}

// renew starts a new session. The caller holds mu.
func (c *Client) renew() {
	c.end()
	c.session, c.end = context.WithCancel(context.Background())
}

func (c *Client) exchange(timeout time.Duration) exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	return exchange{c, c.conn, c.site, c.session, timeout}
}

// Orders gives take each order that comes on the present connection in turn, and
// acknowledges it if take accepts it.
func (c *Client) Orders(take func(Order) bool) (*nats.Subscription, error) {
	x := c.exchange(0)
	if x.conn == nil {
		return nil, errNoConnection
	}
	return x.conn.Subscribe(x.site.orders(c.id), func(msg *nats.Msg) {
		var order Order
		if c.codec.Unmarshal(msg.Data, &order) != nil {
			return // left unacknowledged, which the master reports
		}
		if order.Again {
			c.again()
		}
		if take(order) && msg.Reply != "" {
			_ = msg.Respond(nil) // the next heartbeat says the same
		}
	})
}

func (c *Client) call(ctx context.Context, method string, request []byte) ([]byte, error) {
	if len(request) > MaxMessage {
		return nil, fmt.Errorf("the request has %d bytes: %w", len(request), ErrTooLarge)
	}
	// Only pauses use up patience, so a long transfer may break more than once.
	var paused time.Duration
	timeout, pause := 30*time.Second, 20*time.Millisecond
	for {
		x := c.exchange(timeout)
		answer, err := x.do(ctx, method, request)
		switch _, refused := errors.AsType[*RemoteError](err); {
		case err == nil || refused:
			return answer, err
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, context.DeadlineExceeded):
			timeout *= 2 // the connection stands, so the master is slow or dropped the request
			continue
		case paused >= c.patience:
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		began := time.Now()
		select {
		case <-time.After(min(pause/2+mathrand.N(pause), c.patience-paused)):
		case <-x.session.Done():
		case <-ctx.Done():
		}
		paused, pause = paused+time.Since(began), min(2*pause, 2*time.Second)
	}
}

// exchange is one try at a call.
type exchange struct {
	client  *Client
	conn    *nats.Conn
	site    Site
	session context.Context
	timeout time.Duration
}

func (x exchange) do(ctx context.Context, method string, request []byte) ([]byte, error) {
	if x.conn == nil {
		return nil, errNoConnection
	}
	out := frame{Data: request}
	if len(request) > partSize {
		out.Stream = rand.Text()
	}
	for ; len(out.Data) > partSize; out.Data, out.Offset = out.Data[partSize:], out.Offset+partSize {
		if _, err := x.send(ctx, putPart, frame{Data: out.Data[:partSize], Stream: out.Stream, Offset: out.Offset}); err != nil {
			return nil, err
		}
	}
	first, err := x.send(ctx, method, out)
	answer := first.Data
	for err == nil && len(answer) < min(first.Size, MaxMessage) {
		var part frame
		part, err = x.send(ctx, getPart, frame{Stream: first.Stream, Offset: len(answer)})
		answer = append(answer, part.Data...)
	}
	return answer, err
}

func (x exchange) send(ctx context.Context, method string, out frame) (in frame, err error) {
	ctx, cancel := context.WithTimeout(ctx, x.timeout)
	defer cancel()
	defer context.AfterFunc(x.session, cancel)()
	msg, err := x.conn.RequestWithContext(ctx, x.site.from(x.client.id)+"call."+method, x.client.codec.Marshal(&out))
	if err == nil {
		err = x.client.codec.Unmarshal(msg.Data, &in)
	}
	switch {
	case err != nil:
		return frame{}, err
	case in.Again:
		return frame{}, errors.New(in.Error)
	case in.Error != "":
		return frame{}, &RemoteError{in.Error, in.NotExist}
	}
	return in, nil
}
