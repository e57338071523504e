// Package sites is the master's side of relays: which may connect, which minions
// each may speak for, and when each was last heard.
//
// Nothing here is durable, and masters share nothing: each hears every heartbeat,
// and any one of them answers a question about a key.
package sites

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/wire"
)

// reminder is how often the log tells of refusals, which anyone can cause.
const reminder = time.Minute

// Keys decides which minions may connect.
type Keys interface {
	Admit(ctx context.Context, id, key, addr string) bool
	IsAccepted(id string) bool
}

// Config is what the sites work with.
type Config struct {
	Sites  []config.Site
	Conn   *nats.Conn
	Keys   Keys
	Logger *slog.Logger
}

// Sites is safe for concurrent use.
type Sites struct {
	config Config
	boot   string
	sites  []*site // fixed

	mu     sync.Mutex
	warned time.Time // of a relay whose key is not listed
}

type site struct {
	config.Site

	// The rest is guarded by mu.
	relays      map[string]Relay // by fingerprint
	heard, back time.Time
	revocations int
	// proven holds each minion's key once the store has admitted it, until it is revoked.
	proven map[string]string
}

// New returns sites whose relays are not answered until [Sites.Run].
func New(c Config) *Sites {
	s := &Sites{config: c, boot: rand.Text()}
	for _, settings := range c.Sites {
		s.sites = append(s.sites, &site{Site: settings, relays: map[string]Relay{}, proven: map[string]string{}})
	}
	return s
}

// Of returns the first site whose globs match a minion's id, or [wire.Direct].
func (s *Sites) Of(id string) wire.Site {
	for _, site := range s.sites {
		if slices.ContainsFunc(site.Minions, func(pattern string) bool { return glob.Match(pattern, id) }) {
			return wire.Site(site.Name)
		}
	}
	return wire.Direct
}

func (s *Sites) named(name wire.Site) *site {
	for _, site := range s.sites {
		if site.Name == string(name) {
			return site
		}
	}
	return nil
}

// listing returns the site of a relay, or nil unless that lists its key.
func (s *Sites) listing(relay wire.Relay) *site {
	if site := s.named(relay.Site); site != nil && slices.Contains(site.Relays, fingerprint(relay.Key)) {
		return site
	}
	return nil
}

// Lists reports whether a leaf's name is that of a relay which may connect.
func (s *Sites) Lists(name string) bool {
	relay, err := wire.ParseRelay(name)
	return err == nil && s.listing(relay) != nil
}

// Admit says what a leaf's connection may carry.
func (s *Sites) Admit(login bus.Login) (bus.Grant, bool) {
	relay, err := wire.ParseRelay(login.Name)
	if err != nil || relay.Key != login.Key {
		s.config.Logger.Info("connection refused: a leaf node that is not a relay", "from", login.Addr)
		return bus.Grant{}, false
	}
	if s.listing(relay) == nil {
		if s.warningDue() {
			s.config.Logger.Warn("a relay is refused, as the setting sites does not list its key for its site",
				"site", relay.Site, "fingerprint", fingerprint(relay.Key), "from", login.Addr)
		}
		return bus.Grant{}, false
	}
	publish, subscribe := relay.Subjects()
	return bus.Grant{Publish: publish, Subscribe: subscribe}, true
}

func (s *Sites) warningDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.warned) < reminder {
		return false
	}
	s.warned = time.Now()
	return true
}

func fingerprint(key string) string { return pki.Fingerprint([]byte(key)) }
