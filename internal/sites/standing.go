package sites

import (
	"strings"
	"time"
	"unicode"

	"github.com/natron/natron/internal/wire"
)

const (
	// A relay that has been silent for this long is down.
	silence = 5 * wire.RelayPace / 2
	// maxText bounds what a relay makes up, and the master keeps.
	maxText = 255
)

// Status is how a site stands with this master.
type Status struct {
	Name string `json:"name"`
	// Up is set if any of its relays is.
	Up     bool    `json:"up"`
	Relays []Relay `json:"relays"`
}

// Relay is how a relay stands. One that has not been heard since the master started has only its fingerprint.
type Relay struct {
	Fingerprint string `json:"fingerprint"`
	// ID, Version and Minions are what it last said of itself.
	ID      string    `json:"id"`
	Version string    `json:"version"`
	Minions int       `json:"minions"`
	Heard   time.Time `json:"heard,omitzero"`
	Up      bool      `json:"up"`
}

// List returns the sites and their relays, in the order of the settings.
func (s *Sites) List() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := make([]Status, len(s.sites))
	for i, site := range s.sites {
		list[i] = Status{Name: site.Name, Up: time.Since(site.heard) < silence}
		for _, finger := range site.Relays {
			relay := site.relays[finger]
			relay.Fingerprint, relay.Up = finger, time.Since(relay.Heard) < silence
			list[i].Relays = append(list[i].Relays, relay)
		}
	}
	return list
}

// Contact is how the link to a site has fared.
type Contact struct {
	// Heard is when any of its relays was last heard, and Back when their last silence ended.
	Heard, Back   time.Time
	OutageTimeout time.Duration
}

// Contact returns how the link to a site has fared, if there is such a site.
func (s *Sites) Contact(name wire.Site) (Contact, bool) {
	site := s.named(name)
	if site == nil {
		return Contact{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return Contact{site.heard, site.back, site.OutageTimeout}, true
}

func (s *Sites) hear(site *site, from wire.Relay, beat wire.RelayHeartbeat) wire.KeyEpoch {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, finger := time.Now(), fingerprint(from.Key)
	if now.Sub(site.heard) >= silence {
		site.back = now
	}
	if now.Sub(site.relays[finger].Heard) >= silence {
		s.config.Logger.Info("a relay is up", "site", site.Name, "relay", clip(beat.ID))
	}
	site.heard = now
	site.relays[finger] = Relay{ID: clip(beat.ID), Version: clip(beat.Version), Minions: max(beat.Minions, 0), Heard: now}
	return wire.KeyEpoch{Master: s.boot, Revocations: site.revocations}
}

// clip makes a relay's text safe to keep and to print.
func clip(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text[:min(len(text), maxText)])
}
