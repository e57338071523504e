// Package accounts reads users and groups through getent(1), so that it sees what
// every other program sees, without cgo.
package accounts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/value"
)

// notFound is getent's exit code for a key that has no entry.
const notFound = 2

var accountName = lazy.Regexp(`^\w[\w.@-]*\$?$`)

// Name returns the name of a user or group. A number is none: getent would take it for an id.
func Name(name value.String) (string, error) {
	if name.Len() > 256 || !accountName().MatchString(name.Text()) || strings.Trim(name.Text(), "0123456789") == "" {
		return "", fmt.Errorf("%q is not the name of a user or group", name)
	}
	return name.Text(), nil
}

// Names is [Name] for a list, whose items may hold several names with commas between.
func Names(list []value.String) ([]string, error) {
	var names []string
	for _, item := range list {
		if _, err := guard.Pattern(item, ","); err != nil {
			return nil, err
		}
		for _, part := range split(item.Text()) {
			name, err := Name(value.MarkedStr(strings.TrimSpace(part), item.Marks()))
			if err != nil {
				return nil, err
			}
			names = append(names, name)
		}
	}
	return Set(names), nil
}

// Set returns the names of the lists, sorted and each once.
func Set(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Except returns the names that are not among the unwanted.
func Except(names []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// DB is a host's account databases.
type DB struct{ host.Host }

// entries returns the fields of the entries with the keys, or of all.
func (db DB) entries(ctx context.Context, database string, fields int, keys ...string) ([][]string, error) {
	out, err := db.Run(ctx, append([]string{"getent", database}, keys...)...)
	if err != nil && host.ExitCode(err) != notFound {
		return nil, err
	}
	var entries [][]string
	for line := range strings.Lines(out) {
		entry := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if len(entry) < fields {
			return nil, fmt.Errorf("an entry of the %s database has %d fields, not %d", database, len(entry), fields)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// number reads a numeric field. An empty one is -1, as in the C library.
func number(field string) int {
	n, err := strconv.Atoi(field)
	if err != nil {
		return -1
	}
	return n
}

// Group is an entry of group(5).
type Group struct {
	Name, Passwd string
	GID          int
	Members      []string
}

// Groups returns those of the groups, given by name or id, that exist; with no keys, all.
func (db DB) Groups(ctx context.Context, keys ...string) ([]Group, error) {
	entries, err := db.entries(ctx, "group", 4, keys...)
	var groups []Group
	for _, e := range entries {
		groups = append(groups, Group{e[0], e[1], number(e[2]), split(e[3])})
	}
	return groups, err
}

// Group returns a group by name or id, or nil if there is none.
func (db DB) Group(ctx context.Context, key string) (*Group, error) {
	return first(db.Groups(ctx, key))
}

// User is an entry of passwd(5).
type User struct {
	Name, Passwd string
	UID, GID     int
	// GECOS has the full name, room, work phone, home phone and the rest.
	GECOS       [5]string
	Home, Shell string
}

// Users returns those of the named users that exist; with no names, all.
func (db DB) Users(ctx context.Context, names ...string) ([]User, error) {
	entries, err := db.entries(ctx, "passwd", 7, names...)
	var users []User
	for _, e := range entries {
		u := User{Name: e[0], Passwd: e[1], UID: number(e[2]), GID: number(e[3]), Home: e[5], Shell: e[6]}
		copy(u.GECOS[:], strings.SplitN(e[4], ",", len(u.GECOS)))
		users = append(users, u)
	}
	return users, err
}

// User returns a user, or nil if there is none.
func (db DB) User(ctx context.Context, name string) (*User, error) { return first(db.Users(ctx, name)) }

// Shadow is an entry of shadow(5).
type Shadow struct {
	Hash string
	// Days has the last change, minimum, maximum, warning, inactivity and expiry. -1 is none.
	Days [6]int
}

// Shadow returns a user's password and its ageing, which only root may read.
func (db DB) Shadow(ctx context.Context, name string) (Shadow, error) {
	entries, err := db.entries(ctx, "shadow", 8, name)
	if err != nil {
		return Shadow{}, err
	}
	if len(entries) == 0 {
		return Shadow{}, fmt.Errorf("the shadow entry of %s cannot be read: it has none, or natron is not root", name)
	}
	s := Shadow{Hash: entries[0][1]}
	for i := range s.Days {
		s.Days[i] = number(entries[0][2+i])
	}
	return s, nil
}

func first[T any](items []T, err error) (*T, error) {
	if len(items) == 0 {
		return nil, err
	}
	return &items[0], err
}

// Change runs one of the programs of shadow-utils on an account.
func (db DB) Change(ctx context.Context, program, name string, flags ...string) error {
	_, err := db.Run(ctx, slices.Concat([]string{program}, flags, []string{"--", name})...)
	return err
}
