package user

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/value"
)

// account is a user as it is, or as it is to be.
type account struct {
	accounts.User
	// primary is the name of the group GID, or "" if it has none. further is sorted.
	primary string
	further []string
}

func gecosNames() [5]string {
	return [...]string{"fullname", "roomnumber", "workphone", "homephone", "other"}
}

// read returns the user's account, or nil if there is none.
func (u user) read(ctx context.Context) (*account, error) {
	entry, err := u.db.User(ctx, u.name)
	if entry == nil {
		return nil, err
	}
	a := &account{User: *entry}
	// A directory service may answer for a group that it does not list.
	primary, err := u.db.Group(ctx, strconv.Itoa(a.GID))
	if err != nil {
		return nil, err
	}
	if primary != nil {
		a.primary = primary.Name
	}
	groups, err := u.db.Groups(ctx)
	for _, g := range groups {
		if slices.Contains(g.Members, u.name) {
			a.further = append(a.further, g.Name)
		}
	}
	a.further = accounts.Set(a.further)
	return a, err
}

func (a *account) groups() []string {
	if a == nil {
		return nil
	}
	return accounts.Except(accounts.Set(a.further, []string{a.primary}), "")
}

// info is the account as user.info returns it.
func (a *account) info() value.Map {
	if a == nil {
		return value.Map{}
	}
	passwd := a.Passwd
	if len(passwd) > 2 { // a hash, on a host without shadow passwords
		passwd = redacted
	}
	fields := []value.Field{
		value.F("gid", value.Int(a.GID)),
		value.F("groups", host.Texts(a.groups())),
		value.F("home", host.Text(a.Home)),
		value.F("name", host.Text(a.Name)),
		value.F("passwd", host.Text(passwd)),
		value.F("shell", host.Text(a.Shell)),
		value.F("uid", value.Int(a.UID)),
	}
	for i, name := range gecosNames() {
		fields = append(fields, value.F(name, host.Text(a.GECOS[i])))
	}
	return value.NewMap(fields...)
}

// unborn is what a new account is compared with: all that differs is passed to useradd.
func unborn() account { return account{User: accounts.User{UID: -1, GID: -1}} }

// flags returns the options of useradd or usermod that turn a into want.
func (a *account) flags(want account) []string {
	return slices.Concat(
		host.Flag(want.UID != a.UID, "--uid", strconv.Itoa(want.UID)),
		host.Flag(want.GID != a.GID, "--gid", strconv.Itoa(want.GID)),
		host.Flag(!slices.Equal(want.groups(), a.groups()), "--groups", strings.Join(want.further, ",")),
		host.Flag(want.Home != a.Home, "-d", want.Home),
		host.Flag(want.Shell != a.Shell, "--shell", want.Shell),
		host.Flag(want.GECOS != a.GECOS, "--comment", strings.TrimRight(strings.Join(want.GECOS[:], ","), ",")),
	)
}

// differences returns the entries of after that before lacks.
func differences(before, after value.Map) value.Map {
	var changed value.MapBuilder
	for key, v := range after.All() {
		if old, _ := before.Lookup(key); !value.Equal(old, v) {
			changed.Put(key, v)
		}
	}
	return changed.Map()
}
