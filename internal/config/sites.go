package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

const sitesPrefix = "sites."

// Site is a group of minions, and the relays that may speak for them.
type Site struct {
	Name          string
	Minions       []string      `setting:"minions" help:"Globs for the ids of its minions. A minion is of the first site that matches."`
	Relays        []string      `setting:"relays" help:"The fingerprints of its relays' keys."`
	OutageTimeout time.Duration `setting:"outage_timeout,positive" default:"3600" help:"How long jobs that its minions have taken are awaited while none of its relays is heard."`
}

var fingerprint = lazy.Regexp(`^[0-9a-f]{2}(:[0-9a-f]{2}){31}$`)

func (m *Master) readSites(l *loader) {
	for key, given := range m.SiteSettings.All() {
		text, _ := coerce.Text(key) // one that is no text is refused below, as empty
		site, faults := Site{Name: text.Text()}, len(l.faults)
		block, isMap := given.(value.Map)
		last := Located{File: l.dir, Line: func(...value.Value) int { return 0 }}
		for _, at := range l.places("sites") {
			all, _ := at.Value.(value.Map)
			for name, own := range all.All() {
				if value.Equal(name, key) {
					last = at.at(name, own)
					l.checkBlock(reflect.TypeFor[Site](), last, block, sitesPrefix+site.Name+".")
				}
			}
		}
		l.fill(reflect.ValueOf(&site).Elem(), block)
		err := wire.CheckSite(site.Name)
		switch {
		case err != nil:
		case !isMap:
			err = fmt.Errorf("got %s, want a map with minions and relays", value.TypeName(given))
		case len(l.faults) == faults:
			err = site.settle()
		}
		if err != nil {
			l.faults = append(l.faults, last.Faultf("%s%s: %w", sitesPrefix, site.Name, err))
		}
		m.Sites = append(m.Sites, site)
	}
	if len(m.Sites) > 0 && m.PublishPort != 0 && m.PublishPort == m.RetPort {
		l.faultAt("publish_port", fmt.Errorf("ret_port is %d too, and relays need a port of their own", m.RetPort))
	}
}

// settle allows a site without relays, as their keys are made at their first start.
func (s *Site) settle() error {
	if len(s.Minions) == 0 {
		return errors.New("minions is missing; list globs for the ids of the site's minions")
	}
	for i, given := range s.Relays {
		if s.Relays[i] = strings.ToLower(strings.TrimSpace(given)); !fingerprint().MatchString(s.Relays[i]) {
			return fmt.Errorf("relays: got %q, want the fingerprint that `natron relay` prints: 32 pairs of hex digits, with colons", given)
		}
	}
	return nil
}
