// Package user has Salt's user family, for hosts with shadow-utils.
//
// A password's hash is passed on standard input, and is never shown.
package user

import (
	"context"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions(h host.Host) []orchestrate.Function {
	db := accounts.DB{Host: h}
	about := host.Family{Name: "user", Unsupported: []string{"loginclass", "root", "win_description", "win_homedrive", "win_logonscript", "win_profile"}}
	return []orchestrate.Function{
		orchestrate.Define(about.State("present", "See that a user exists, as described."), onUser(db, present)),
		orchestrate.Define(about.State("absent", "See that a user does not exist."), onUser(db, absent)),
		orchestrate.Define(about.Query("info", "Return what is known of a user, or {}."), onUser(db, info)),
		orchestrate.Define(about.Query("list_groups", "List a user's groups."), onUser(db, listGroups)),
		orchestrate.Define(about.Query("list_users", "List the users."), listUsers(db)),
		orchestrate.Define(about.Action("add", "Add a user."), onUser(db, add)),
		orchestrate.Define(about.Action("delete", "Remove a user."), onUser(db, remove)),
		orchestrate.Define(about.Setter("chuid", "Change a user's id."), onUser(db, chuid)),
		orchestrate.Define(about.Setter("chgid", "Change a user's primary group."), onUser(db, chgid)),
		orchestrate.Define(about.Setter("chshell", "Change a user's shell."), onUser(db, chshell)),
		orchestrate.Define(about.Setter("chhome", "Change a user's home."), onUser(db, chhome)),
		orchestrate.Define(about.Setter("chgroups", "Change a user's further groups."), onUser(db, chgroups)),
		orchestrate.Define(about.Setter("chfullname", "Change a user's full name."), onUser(db, chfullname)),
		orchestrate.Define(about.Setter("chroomnumber", "Change a user's room number."), onUser(db, chroomnumber)),
		orchestrate.Define(about.Setter("chworkphone", "Change a user's work phone."), onUser(db, chworkphone)),
		orchestrate.Define(about.Setter("chhomephone", "Change a user's home phone."), onUser(db, chhomephone)),
		orchestrate.Define(about.Setter("chother", "Change the last of a user's GECOS fields."), onUser(db, chother)),
	}
}

type nameArgs struct {
	Name value.String `arg:"name,required" help:"the user"`
}

func (a nameArgs) user() value.String { return a.Name }

// user is the user that a call names.
type user struct {
	db   accounts.DB
	name string
	// now is nil if the user does not exist.
	now *account
	dry bool
}

func onUser[A interface{ user() value.String }](db accounts.DB, run func(context.Context, user, A) (orchestrate.Result, error)) func(context.Context, *orchestrate.Call, A) (orchestrate.Result, error) {
	return func(ctx context.Context, call *orchestrate.Call, args A) (_ orchestrate.Result, err error) {
		u := user{db: db, dry: call.Test}
		if u.name, err = accounts.Name(args.user()); err != nil {
			return orchestrate.Result{}, err
		}
		if u.now, err = u.read(ctx); err != nil {
			return orchestrate.Result{}, err
		}
		return run(ctx, u, args)
	}
}
