package wire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/pack"
)

const (
	// maxCalls bounds one minion's calls of one method under way, so that no minion
	// can starve the rest, and no slow method its own heartbeat.
	maxCalls = 32
	// maxGreetings bounds the greetings that are decoded at a time. Each then waits its
	// turn for the disk, and takes many times the memory of its message meanwhile.
	maxGreetings = 64
	// maxItems bounds the memory that one request takes once it is decoded.
	maxItems = 2_000_000
	// Messages past this many unread ones are dropped, and sent again.
	inboxSize = 32 << 10
)

// Server is the master's end. It is safe for concurrent use once it runs.
type Server struct {
	conn     *nats.Conn
	codec    *pack.Codec
	subs     []*nats.Subscription
	inbox    chan *nats.Msg
	handlers map[string]func(ctx context.Context, id string, request []byte) ([]byte, error)
	parts    parts
	// greetings holds a token for each that is being served.
	greetings chan struct{}

	// Accepted says whether a minion's key still stands. Acknowledged is told of
	// each answer to an order. Set both before [Server.Run].
	Accepted     func(id string) bool
	Acknowledged func(Ack)
	// SiteOf returns the site whose relays may speak for a minion. By default none may.
	SiteOf func(id string) Site
	// Keeps says whether this master is the one to answer a minion. By default it is. Of
	// the calls that are another's, Overheard is told the heartbeats.
	Keeps     func(id string) bool
	Overheard func(id string, beat Heartbeat)

	mu    sync.Mutex
	calls map[lane]int
	// direct holds the minions of a site whose daemons were last heard without a relay.
	direct map[string]bool
}

type lane struct{ id, method string }

// Ack answers an order.
type Ack struct {
	Minion string
	// Label is what was given to [Server.Send].
	Label string
	// Absent means that the minion was not connected, so it did not get the order.
	Absent bool
}

// NewServer starts to collect what minions send.
func NewServer(conn *nats.Conn) (*Server, error) {
	s := &Server{
		conn: conn, codec: &pack.Codec{MaxDepth: maxDepth, MaxItems: maxItems}, inbox: make(chan *nats.Msg, inboxSize),
		calls: map[lane]int{}, direct: map[string]bool{}, SiteOf: func(string) Site { return Direct }, Keeps: func(string) bool { return true },
		handlers: map[string]func(context.Context, string, []byte) ([]byte, error){},
	}
	s.greetings = make(chan struct{}, maxGreetings)
	for _, site := range []Site{Direct, everySite} {
		sub, err := conn.ChanSubscribe(site.fromAll(), s.inbox)
		if err != nil {
			s.unsubscribe()
			return nil, err
		}
		s.subs = append(s.subs, sub)
	}
	return s, nil
}

func (s *Server) unsubscribe() {
	for _, sub := range s.subs {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
}

// Encode returns an order as [Server.Send] takes it, so that one job is encoded
// once for all its minions. A job too large for an order becomes one to fetch.
func (s *Server) Encode(order Order) []byte {
	data := s.codec.Marshal(&order)
	if len(data) > partSize/4 && order.Job != nil {
		return s.codec.Marshal(&Order{Fetch: order.Job.JID})
	}
	return data
}

// Send sends an order once, if the minion is connected. The label, which has only
// letters and digits, comes back in the [Ack].
func (s *Server) Send(id, label string, order []byte) error {
	site := s.Route(id)
	return s.conn.PublishRequest(site.orders(id), site.from(id)+"ack."+label, order)
}

// Route returns the way that a minion's orders take: that by which it was last heard, or else its site.
func (s *Server) Route(id string) Site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.direct[id] {
		return Direct
	}
	return s.SiteOf(id)
}

// noteRoute heeds only what a daemon calls, as a `natron call` may come another way.
func (s *Server) noteRoute(site Site, id, method string) {
	if method != string(Greet) && method != string(Beat) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if site == s.SiteOf(id) {
		delete(s.direct, id)
	} else {
		s.direct[id] = true
	}
}

// Run serves until ctx ends, and waits for its handlers.
func (s *Server) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer s.parts.dropAll()
	defer wg.Wait()
	for {
		var msg *nats.Msg
		select {
		case msg = <-s.inbox:
		case <-ctx.Done():
			s.unsubscribe()
			return
		}
		site, id, rest, ok := sender(msg.Subject)
		kind, name, _ := strings.Cut(rest, ".")
		switch {
		case !ok || !s.Accepted(id) || site != Direct && site != s.SiteOf(id):
		case kind == "ack":
			s.Acknowledged(Ack{id, name, msg.Header.Get("Status") == "503"})
		// NATS does not check a reply subject against its sender's permissions.
		case kind != "call" || !strings.HasPrefix(msg.Reply, site.Inbox(id)+"."):
		case !s.Keeps(id):
			s.noteRoute(site, id, name)
			s.overhear(id, name, msg.Data)
		case s.admit(lane{id, name}, 1):
			s.noteRoute(site, id, name)
			wg.Go(func() {
				defer s.admit(lane{id, name}, -1)
				if name == string(Greet) {
					s.greetings <- struct{}{}
					defer func() { <-s.greetings }()
				}
				answer, err := s.handle(ctx, id, name, msg.Data)
				s.answer(msg.Reply, answer, err)
			})
		default:
			s.answer(msg.Reply, frame{}, fmt.Errorf("%w: %s has %d calls of %s under way", ErrAgain, id, maxCalls, name))
		}
	}
}

func (s *Server) overhear(id, method string, data []byte) {
	var in frame
	if method != string(Beat) && method != string(Greet) || s.codec.Unmarshal(data, &in) != nil {
		return
	}
	// Of a hello, this leaves the grains undecoded.
	var hello struct {
		Heartbeat Heartbeat `pack:"heartbeat"`
	}
	var into any = &hello
	if method == string(Beat) {
		into = &hello.Heartbeat
	}
	if s.codec.Unmarshal(in.Data, into) == nil {
		s.Overheard(id, hello.Heartbeat)
	}
}

// admit counts a call in or out, unless that would pass the limit.
func (s *Server) admit(l lane, change int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls[l]+change > maxCalls {
		return false
	}
	if s.calls[l] += change; s.calls[l] == 0 {
		delete(s.calls, l)
	}
	return true
}

func (s *Server) handle(ctx context.Context, id, method string, data []byte) (_ frame, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("natron has a bug in %s; please report it: %v", method, p)
		}
	}()
	var in frame
	if err := s.codec.Unmarshal(data, &in); err != nil {
		return frame{}, fmt.Errorf("the request is malformed: %w", err)
	}
	switch handler := s.handlers[method]; {
	case method == getPart:
		return s.parts.get(id, in)
	case method == putPart:
		return frame{}, s.parts.put(id, in)
	case handler == nil:
		return frame{}, fmt.Errorf("the master has no method %q; it may be older than this minion", method)
	default:
		if data, err = s.parts.whole(id, in); err == nil {
			data, err = handler(ctx, id, data)
		}
	}
	if ctx.Err() != nil && err != nil {
		err = fmt.Errorf("%w: it is stopping", ErrAgain)
	}
	if err != nil {
		return frame{}, err
	}
	return s.parts.offer(id, data)
}

func (s *Server) answer(subject string, out frame, err error) {
	if err != nil {
		message := err.Error()
		out = frame{Error: message[:min(len(message), partSize)], NotExist: errors.Is(err, fs.ErrNotExist), Again: errors.Is(err, ErrAgain)}
	}
	_ = s.conn.Publish(subject, s.codec.Marshal(&out)) // the caller tries again
}
