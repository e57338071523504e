// Package bus runs the embedded NATS server, or reaches servers that are not the master's own,
// and says who may do what on them.
package bus

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/lockfile"
)

const (
	// A connection that answers no ping is dropped within 3 intervals of its last message.
	// A minion that beats is not pinged, but each interval wakes the master for each connection.
	pingInterval, maxPingsOut = 15 * time.Second, 1

	startTimeout = 5 * time.Minute // after a crash, JetStream checks its files

	// maxSubscriptions bounds the memory that one connection can take up with them.
	maxSubscriptions = 1024

	tlsSeconds, authSeconds = 10, 15
	ownInbox                = "_NATRON"
)

// Config is what the server needs.
type Config struct {
	// Dir is where JetStream keeps its files.
	Dir string
	// Listen, if set, opens the server to the network.
	Listen *Listen
	// Routes, if set, join it with others.
	Routes *Routes
	Logger *slog.Logger
}

// Listen is the server's side that faces the network.
type Listen struct {
	Host string
	// Port 0 picks a free one.
	Port int
	TLS  *tls.Config
	// Admit says what a client may do, or that it may not connect.
	Admit func(Login) (Grant, bool)
	// Leaves opens LeafPort to leaf nodes, with the same TLS and Admit. Port 0 picks a free one.
	Leaves   bool
	LeafPort int
}

// Server is a running NATS server.
type Server struct {
	nats *server.Server
	// Conn is the owner's connection. It is in-process, and may do anything.
	Conn *nats.Conn
	// Front is another such, for what clients send. The server drops a connection
	// that is flooded, and that must not be the one that writes the log.
	Front  *nats.Conn
	unlock func() error
	broken chan string
	leaves net.Addr
}

// Start starts a server. Every write to a stream is synced before it is acknowledged.
func Start(config Config) (*Server, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := lockfile.Claim(filepath.Join(config.Dir, "lock"))
	if err != nil {
		return nil, err
	}
	s := &Server{unlock: unlock, broken: make(chan string, 1)}
	if err := s.start(config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(config Config) (err error) {
	gate := &gate{owner: rand.Text(), turns: newTurnstile()}
	options := &server.Options{
		ServerName: "natron", NoSigs: true, DontListen: true,
		JetStream: true, StoreDir: config.Dir, SyncAlways: true, DisableJetStreamBanner: true,
		JetStreamMaxStore:          1 << 60, // the default is fixed at the start, by the space that is free then
		CustomClientAuthentication: gate, AlwaysEnableNonce: true, PingInterval: pingInterval, MaxPingsOut: maxPingsOut, MaxSubs: maxSubscriptions,
	}
	if l := config.Listen; l != nil {
		gate.admit = l.Admit
		l.apply(options)
		gate.turns.guard(options)
	}
	if config.Routes != nil {
		config.Routes.apply(options)
	}
	if err := s.launch(options, &logger{to: config.Logger, broken: s.broken}); err != nil {
		return err
	}
	if s.Conn, err = s.connect(gate.owner, ownInbox, config.Logger); err == nil {
		s.Front, err = s.connect(gate.owner, ownInbox, config.Logger)
	}
	return err
}

func (l *Listen) apply(options *server.Options) {
	options.DontListen, options.Host, options.Port = false, l.Host, cmp.Or(l.Port, server.RANDOM_PORT)
	options.TLSConfig, options.TLS, options.TLSTimeout, options.AuthTimeout = l.TLS, true, tlsSeconds, authSeconds
	if l.Leaves {
		l.acceptLeaves(options)
	}
}

// launch returns once the server takes connections.
func (s *Server) launch(options *server.Options, log *logger) (err error) {
	if s.nats, err = server.NewServer(options); err != nil {
		return err
	}
	log.fatal = make(chan error, 1)
	s.nats.SetLoggerV2(log, false, false, false)
	s.nats.Start()
	select {
	case err := <-log.fatal:
		return err
	default:
	}
	if !s.nats.ReadyForConnections(startTimeout) {
		return errors.New("the embedded NATS server did not start")
	}
	if leaf := options.LeafNode; leaf.Port != 0 { // where the server has put the one that it picked
		s.leaves = &net.TCPAddr{IP: s.Addr().(*net.TCPAddr).IP, Port: leaf.Port}
	}
	return nil
}

func (s *Server) connect(token, inbox string, logger *slog.Logger) (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.Token(token), nats.CustomInboxPrefix(inbox),
		nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.ErrorHandler(warnOf(logger)))
}

func warnOf(logger *slog.Logger) nats.ErrHandler {
	var warned time.Time // handlers are called in turn
	return func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if time.Since(warned) > time.Second { // a flood of messages brings one of errors
			warned = time.Now()
			logger.Warn("bus: " + err.Error())
		}
	}
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.nats.Addr() }

// Close stops the server, and returns when it has stopped.
func (s *Server) Close() error {
	for _, conn := range []*nats.Conn{s.Front, s.Conn} {
		if conn != nil {
			conn.Close()
		}
	}
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	return s.unlock()
}

// logger passes the server's messages on. Most of its errors are about some
// client's behaviour, and not about the master's health.
type logger struct {
	to     *slog.Logger
	fatal  chan error
	broken chan<- string
	// refused, if set, is told when a hub refuses this server.
	refused func()
	// warned is when a stranger was last told of, in Unix seconds.
	warned atomic.Int64
}

func (l *logger) Noticef(format string, v ...any) { l.to.Debug("bus: " + fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.warn(fmt.Sprintf(format, v...)) }
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Tracef(string, ...any)           {}

func (l *logger) Errorf(format string, v ...any) {
	line := fmt.Sprintf(format, v...)
	l.to.Info("bus: " + line)
	l.noteFailure(line)
	l.noteRefusal(line)
	l.noteStranger(line)
}

func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf("the embedded NATS server: "+format, v...):
	default:
	}
}
