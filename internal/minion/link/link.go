// Package link keeps one connection from a minion to a master.
//
// Each connection is a new NATS client, which never reconnects by itself. So nothing
// is buffered from one to the next, no answer of the server's ends the trying, and
// each master of a list has a pin of its own.
package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/troubles"
	"github.com/natron/natron/internal/wire"
)

const (
	firstPause = 30 * time.Millisecond
	longPause  = 4 * time.Second
	// A connection that ends sooner than this counts as a failed try.
	steady = 10 * time.Second
	// silenceLimit leaves a minion time to be heard elsewhere within the default grace.
	silenceLimit = 15 * time.Second
)

// The errors that a link's [Link.Trouble] may wrap, beside [wire.ErrUnreachable].
var (
	ErrRefused     = errors.New("has not accepted this minion's key")
	ErrWrongMaster = errors.New("is not the master that this minion knows")
)

// Config says who connects, and where to.
type Config struct {
	Role wire.Role
	ID   string
	Key  nkeys.KeyPair
	// Masters, each as host:port, are tried in order. Any may be a relay.
	Masters []string
	// Shuffle puts the masters in an order of chance, once.
	Shuffle bool
	// PinDir holds the fingerprint of each master that has been reached.
	PinDir string
	// Fingers, if there are any, are the only fingerprints that a master may have.
	Fingers []string
	// Patience is how long a call waits for a master that is away.
	Patience time.Duration
	Logger   *slog.Logger
}

// Link is safe for concurrent use.
type Link struct {
	config Config
	public string
	client *wire.Client
	// silence is how long a connection may bring nothing before it counts as dead.
	silence time.Duration

	failed     chan struct{}
	failedOnce sync.Once

	mu      sync.Mutex
	finger  string
	trouble error
}

// New returns a link that is not yet connected.
func New(c Config) (*Link, error) {
	if err := wire.CheckID(c.ID); err != nil {
		return nil, err
	}
	if len(c.Masters) == 0 {
		return nil, errors.New("the setting master is empty")
	}
	public, err := c.Key.PublicKey()
	if err != nil {
		return nil, err
	}
	if c.Shuffle {
		c.Masters = slices.Clone(c.Masters)
		rand.Shuffle(len(c.Masters), func(i, j int) { c.Masters[i], c.Masters[j] = c.Masters[j], c.Masters[i] })
	}
	return &Link{
		config: c, public: public, client: wire.NewClient(nil, c.ID, c.Patience), silence: silenceLimit, failed: make(chan struct{}),
	}, nil
}

// Client makes calls over whichever connection the link has.
func (l *Link) Client() *wire.Client { return l.client }

// Unheard says why to leave a connection that stands, if no master has answered over it for so long and there are others to try.
// The NATS server at its end may be cut off from all masters.
func (l *Link) Unheard(since time.Time) error {
	if len(l.config.Masters) > 1 && time.Since(since) >= l.silence {
		return fmt.Errorf("no master has answered for %s", l.silence)
	}
	return nil
}

// Finger returns the fingerprint of the minion's own key.
func (l *Link) Finger() string { return pki.Fingerprint([]byte(l.public)) }

// MasterFinger returns the fingerprint of the master that was last reached, or "".
func (l *Link) MasterFinger() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.finger
}

// Failed is closed once every master has been tried in vain.
func (l *Link) Failed() <-chan struct{} { return l.failed }

// Trouble says why the last round of tries failed, if one has.
func (l *Link) Trouble() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

// Run connects again and again until ctx ends. It calls serve for each connection,
// with a context that ends when that breaks, and closes it when serve returns.
func (l *Link) Run(ctx context.Context, serve func(context.Context) error) {
	log := troubles.NewLog(l.config.Logger)
	masters := l.config.Masters
	for brief := 0; ; brief++ {
		c := l.connect(ctx, masters, brief, log)
		if c == nil {
			return
		}
		l.config.Logger.Info("connected to the master", "master", c.addr)
		began := time.Now()
		l.client.Use(c.nats)
		err := serve(c.ctx)
		l.client.Use(nil)
		c.close()
		if ctx.Err() != nil {
			return
		}
		// The master that has just failed comes last, as it may only seem to be there.
		next := slices.Index(masters, c.addr) + 1
		masters = slices.Concat(masters[next:], masters[:next])
		if time.Since(began) > steady {
			brief = 0
			log.Forget()
		}
		note(log, slog.LevelWarn, fmt.Errorf("the connection to %s has ended: %w", c.addr, err))
	}
}

// connect returns a connection, or nil when ctx ends. It goes on from so many tries.
func (l *Link) connect(ctx context.Context, masters []string, tries int, log *troubles.Log) *connection {
	for ; ; tries++ {
		if !sleep.For(ctx, pause(tries)) {
			return nil
		}
		var faults []error
		for _, addr := range masters {
			c, err := l.dial(ctx, addr)
			if err == nil || ctx.Err() != nil {
				return c
			}
			note(log, severity(err, tries), err)
			faults = append(faults, err)
		}
		l.mu.Lock()
		l.trouble = errors.Join(faults...)
		l.mu.Unlock()
		l.failedOnce.Do(func() { close(l.failed) })
	}
}

// pause returns how long to wait after so many tries in a row.
func pause(tries int) time.Duration {
	if tries == 0 {
		return 0
	}
	most := time.Duration(min(float64(firstPause)*math.Pow(1.5, float64(tries-1)), float64(longPause)))
	return most/2 + rand.N(most/2)
}

// severity makes little of what mends itself in the first moments: a master that is
// still starting, or one that accepts keys by a rule.
func severity(err error, tries int) slog.Level {
	switch {
	case errors.Is(err, ErrWrongMaster):
		return slog.LevelError
	case errors.Is(err, ErrRefused) && tries >= 3, tries >= 12:
		return slog.LevelWarn
	}
	return slog.LevelDebug
}

// explain words the error of a handshake.
func (l *Link) explain(addr string, site wire.Site, err error) error {
	if stranger, ok := errors.AsType[*pki.StrangerError](err); ok {
		return fmt.Errorf("%s %w: %w", addr, ErrWrongMaster, stranger)
	}
	turnedAway := strings.Contains(err.Error(), "remote error: tls: internal error") // crypto/tls has no type for it
	switch relayed := site != wire.Direct; {
	case errors.Is(err, nats.ErrAuthorization):
		err = fmt.Errorf("%s %w, which has the fingerprint %s; on the master, `natron key -L` shows where it stands, and `natron key -a %s` accepts it, with --include-denied if its id has another key",
			addr, ErrRefused, l.Finger(), l.config.ID)
		if relayed {
			err = fmt.Errorf("%w; it is listed only if the id is among the minions of the site %s", err, site)
		}
		return err
	case turnedAway && relayed:
		err = fmt.Errorf("this relay of the site %s has no link to its master", site)
	case turnedAway:
		err = errors.New("it takes no minions for now, as it is busy, or is without its cluster")
	}
	return fmt.Errorf("%w at %s: %w", wire.ErrUnreachable, addr, err)
}

func note(log *troubles.Log, level slog.Level, err error) {
	// Numbers are left out, as every try has a port of its own.
	log.Note(level, level.String()+digits().ReplaceAllString(err.Error(), ""), err.Error())
}

var digits = lazy.Regexp(`\d+`)
