// Package user has Salt's user family, for hosts with shadow-utils.
//
// A password's hash is passed on standard input, and is never shown.
package user

import (
	"context"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/orchestrate"
)

// Functions returns the family.
func Functions(h host.Host) []orchestrate.Function {
	db := accounts.DB{Host: h}
	open := opener(db)
	about := host.Family{Name: "user", Unsupported: []string{"loginclass", "root", "win_description", "win_homedrive", "win_logonscript", "win_profile"}}
	return []orchestrate.Function{
		orchestrate.Define(about.State("present", "See that a user exists, as described."), accounts.On(open, present)),
		orchestrate.Define(about.State("absent", "See that a user does not exist."), accounts.On(open, absent)),
		orchestrate.Define(about.Query("info", "Return what is known of a user, or {}."), accounts.On(open, info)),
		orchestrate.Define(about.Query("list_groups", "List a user's groups."), accounts.On(open, listGroups)),
		orchestrate.Define(about.Query("list_users", "List the users."), listUsers(db)),
		orchestrate.Define(about.Action("add", "Add a user."), accounts.On(open, add)),
		orchestrate.Define(about.Action("delete", "Remove a user."), accounts.On(open, remove)),
		orchestrate.Define(about.Setter("chuid", "Change a user's id."), accounts.On(open, change[uidArgs])),
		orchestrate.Define(about.Setter("chgid", "Change a user's primary group."), accounts.On(open, change[gidArgs])),
		orchestrate.Define(about.Setter("chshell", "Change a user's shell."), accounts.On(open, change[shellArgs])),
		orchestrate.Define(about.Setter("chhome", "Change a user's home."), accounts.On(open, chhome)),
		orchestrate.Define(about.Setter("chgroups", "Change a user's further groups."), accounts.On(open, chgroups)),
		orchestrate.Define(about.Setter("chfullname", "Change a user's full name."), accounts.On(open, change[fullnameArgs])),
		orchestrate.Define(about.Setter("chroomnumber", "Change a user's room number."), accounts.On(open, change[roomnumberArgs])),
		orchestrate.Define(about.Setter("chworkphone", "Change a user's work phone."), accounts.On(open, change[workphoneArgs])),
		orchestrate.Define(about.Setter("chhomephone", "Change a user's home phone."), accounts.On(open, change[homephoneArgs])),
		orchestrate.Define(about.Setter("chother", "Change the last of a user's GECOS fields."), accounts.On(open, change[otherArgs])),
	}
}

// user is the user that a call names.
type user struct {
	db   accounts.DB
	name string
	// now is nil if the user does not exist.
	now *account
	dry bool
}

func opener(db accounts.DB) accounts.Opener[user] {
	return func(ctx context.Context, call *orchestrate.Call, name string) (u user, err error) {
		u = user{db: db, name: name, dry: call.Test}
		u.now, err = u.read(ctx)
		return u, err
	}
}
