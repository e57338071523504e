package wire

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/lazy"
)

// Site names the relays by which a minion reaches its master, and so its subjects.
type Site string

// Direct is the way of a minion that connects to the master itself.
const Direct Site = ""

const (
	root      = "natron."
	siteRoot  = root + "site."
	everySite = Site("*")
)

var siteName = lazy.Regexp(`^[A-Za-z0-9_-]{1,64}$`)

// CheckSite says why a site cannot have this name, or returns nil.
func CheckSite(name string) error {
	if !siteName().MatchString(name) {
		return fmt.Errorf("got %q, want a site's name: 1 to 64 letters, digits, - or _", name)
	}
	return nil
}

func (s Site) prefix() string {
	if s == Direct {
		return root
	}
	return siteRoot + string(s) + "."
}

// cutSite undoes [Site.prefix].
func cutSite(subject string) (site Site, rest string) {
	rest, relayed := strings.CutPrefix(subject, siteRoot)
	if !relayed {
		return Direct, strings.TrimPrefix(subject, root)
	}
	name, rest, _ := strings.Cut(rest, ".")
	return Site(name), rest
}

func (s Site) fromAll() string         { return s.prefix() + "minion.>" }
func (s Site) from(id string) string   { return s.prefix() + "minion." + token(id) + "." }
func (s Site) orders(id string) string { return s.prefix() + "to." + token(id) + ".orders" }

// Inbox is the prefix of the subjects on which a minion is answered. Its
// connection needs it as its custom inbox prefix.
func (s Site) Inbox(id string) string { return s.prefix() + "to." + token(id) + ".inbox" }

// Subjects returns what a minion's connection may publish and subscribe to.
func (s Site) Subjects(role Role, id string) (publish, subscribe []string) {
	subscribe = []string{s.Inbox(id) + ".>"}
	if role == Daemon {
		subscribe = append(subscribe, s.orders(id))
	}
	return []string{s.from(id) + ">"}, subscribe
}

// SiteOf returns the site that a server of this name relays, or [Direct].
func SiteOf(serverName string) Site {
	relay, _ := ParseRelay(serverName)
	return relay.Site
}
