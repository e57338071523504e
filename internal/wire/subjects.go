// Package wire is the protocol between a master and its minions.
//
// A minion may publish only below natron.minion.ID and subscribe only below
// natron.to.ID, so the subject proves who speaks. It calls the master's methods,
// each of which is safe to repeat. The master sends it orders. Behind a relay, both
// subjects start with natron.site.SITE, to which the master confines that relay.
package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxIDBytes = 255

// token spells an id as one token of a subject, so that "web" does not cover "web.evil".
func token(id string) string { return base64.RawURLEncoding.EncodeToString([]byte(id)) }

// sender returns the minion below whose prefix a subject is, and the rest of the subject.
func sender(subject string) (site Site, id, rest string, ok bool) {
	site, rest = cutSite(subject)
	encoded, rest, _ := strings.Cut(strings.TrimPrefix(rest, "minion."), ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	return site, string(decoded), rest, err == nil
}

// Role is what a connection is for.
type Role string

const (
	// Daemon is a minion's one standing connection, which takes orders.
	Daemon Role = "minion"
	// Caller is `natron call`, which only calls methods.
	Caller Role = "call"
)

// Name returns the name under which a connection introduces itself.
func Name(role Role, id string) string { return string(role) + ":" + id }

// ParseName reads a [Name].
func ParseName(name string) (role Role, id string, err error) {
	kind, id, _ := strings.Cut(name, ":")
	if role = Role(kind); role != Daemon && role != Caller {
		return "", "", errors.New("the connection is not named as a minion's")
	}
	return role, id, CheckID(id)
}

// CheckID says why a minion cannot have this id, or returns nil. Ids appear in
// tags, targets and paths, and must not be syntax in any of them.
func CheckID(id string) error {
	odd := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune(`/\*?[],`, r)
	}
	switch {
	case id == "" || len(id) > maxIDBytes:
		return fmt.Errorf("a minion's id has 1 to %d bytes, and this has %d", maxIDBytes, len(id))
	case !utf8.ValidString(id) || strings.ContainsFunc(id, odd) || id == "." || id == "..":
		return fmt.Errorf(`the id %q must be printable, without spaces or any of / \ * ? [ ] ,`, id)
	}
	return nil
}

// Subjects returns what a connection to the master itself may publish and subscribe to.
func Subjects(role Role, id string) (publish, subscribe []string) { return Direct.Subjects(role, id) }

// CheckTag refuses a tag that only the master, or only another minion, may send.
func CheckTag(id, tag string) error {
	parts := strings.Split(tag+"////", "/")
	reserved := parts[0] == "natron" || tag == "minion_start"
	if parts[0] == "salt" {
		switch parts[1] {
		case "auth", "key", "run", "wheel", "presence", "netapi", "batch", "syndic", "cloud", "reactors", "fileserver":
			reserved = true
		case "job":
			reserved = parts[3] != "prog" || parts[4] != id
		case "beacon":
			reserved = parts[2] != id
		case "state_result":
			reserved = parts[3] != id
		case "minion":
			reserved = parts[2] != id || strings.HasSuffix(tag, "/start")
		}
	}
	if reserved {
		return fmt.Errorf("minion %s may not send the tag %q, which belongs to the master or to another minion", id, tag)
	}
	return nil
}
