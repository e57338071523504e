package bus

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// Only so many clients are let in at a time. With thousands at once all are slow, time out when
	// the work is nearly done, and try again. One address gets a part, so that it cannot shut out the rest.
	maxHandshakes, maxPerAddress = 128, 32
	// turnWait is how long a client may wait for its turn, which costs no cryptography.
	turnWait = 12 * time.Second
	// turnLength keeps a client that stalls from holding up the others.
	turnLength = time.Second
)

var errBusy = errors.New("too many clients are connecting")

// turnstile bounds the clients that are between their TLS greeting and their admission.
type turnstile struct {
	all chan struct{}

	mu    sync.Mutex
	hosts map[string]*hostTurns
	turns map[string]func() // ends the turn of a remote address
}

type hostTurns struct {
	taken chan struct{}
	users int
}

func newTurnstile() *turnstile {
	return &turnstile{all: make(chan struct{}, maxHandshakes), hosts: map[string]*hostTurns{}, turns: map[string]func(){}}
}

// guard puts the turnstile before a server's handshakes.
func (t *turnstile) guard(options *server.Options) {
	inner := options.TLSConfig
	if inner == nil {
		return
	}
	options.TLSConfig, options.TLSTimeout = inner.Clone(), options.TLSTimeout+turnWait.Seconds()
	options.TLSConfig.GetConfigForClient = func(hello *tls.ClientHelloInfo) (config *tls.Config, err error) {
		if inner.GetConfigForClient != nil {
			if config, err = inner.GetConfigForClient(hello); err != nil {
				return nil, err
			}
		}
		return config, t.enter(hello.Conn.RemoteAddr().String())
	}
}

func (t *turnstile) enter(addr string) error {
	host, _, _ := net.SplitHostPort(addr) // one in this process has none
	own, unuse := t.use(host)
	var taken []chan struct{}
	release := sync.OnceFunc(func() {
		for _, turns := range taken {
			<-turns
		}
		unuse()
	})
	late := time.After(turnWait)
	for _, turns := range []chan struct{}{own, t.all} {
		select {
		case turns <- struct{}{}:
			taken = append(taken, turns)
		case <-late:
			release()
			return errBusy
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turns[addr] = release
	time.AfterFunc(turnLength, func() { release(); t.leave(addr) })
	return nil
}

func (t *turnstile) use(host string) (turns chan struct{}, unuse func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.hosts[host]
	if h == nil {
		h = &hostTurns{taken: make(chan struct{}, maxPerAddress)}
		t.hosts[host] = h
	}
	h.users++
	return h.taken, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if h.users--; h.users == 0 {
			delete(t.hosts, host)
		}
	}
}

func (t *turnstile) leave(addr string) {
	t.mu.Lock()
	release := t.turns[addr]
	delete(t.turns, addr)
	t.mu.Unlock()
	if release != nil {
		release()
	}
}
