package user

import (
	"context"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func info(_ context.Context, u user, _ accounts.NameArgs) (orchestrate.Result, error) {
	return orchestrate.Return(u.now.info()), nil
}

func listGroups(_ context.Context, u user, _ accounts.NameArgs) (orchestrate.Result, error) {
	return orchestrate.Return(host.Texts(u.now.groups())), nil
}

func listUsers(db accounts.DB) func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
		users, err := db.Users(ctx)
		var names []string
		for _, u := range users {
			names = append(names, u.Name)
		}
		return host.Return(host.Texts(accounts.Set(names)), err)
	}
}

type addArgs struct {
	accounts.NameArgs
	wishes
	UserGroup  *bool `arg:"usergroup" help:"whether its primary group is one of its own name; by default login.defs decides"`
	Unique     bool  `arg:"unique" default:"true" help:"refuse an id that another user has"`
	System     bool  `arg:"system" help:"choose a new user's id from the system's range"`
	CreateHome bool  `arg:"createhome" default:"true" help:"make its home"`
	NoLogInit  bool  `arg:"nologinit" help:"leave it out of lastlog and faillog"`
}

func (a addArgs) userGroup(want bool) bool { return a.UserGroup != nil && *a.UserGroup == want }

// settle makes an existing group of the user's name the primary one, where useradd would try to create it.
func (u user) settle(ctx context.Context, args addArgs) (wishes, error) {
	w := args.wishes
	if w.GID.Len() > 0 || args.userGroup(false) || u.now != nil && !args.userGroup(true) {
		return w, nil
	}
	own, err := u.db.Group(ctx, u.name)
	if own != nil {
		w.GID = value.Str(own.Name)
	}
	return w, err
}

func (u user) useradd(ctx context.Context, args addArgs, want account) error {
	return u.db.Change(ctx, "useradd", u.name, slices.Concat(
		new(unborn()).flags(want),
		host.Flag(want.GID < 0 && args.userGroup(true), "--user-group"),
		host.Flag(args.userGroup(false), "--no-user-group"),
		host.Flag(want.UID >= 0 && !args.Unique, "--non-unique"),
		host.Flag(args.System, "--system"),
		host.Flag(args.CreateHome, "--create-home"),
		host.Flag(!args.CreateHome, "--no-create-home"),
		host.Flag(args.NoLogInit, "--no-log-init"),
	)...)
}

func add(ctx context.Context, u user, args addArgs) (orchestrate.Result, error) {
	w, err := u.settle(ctx, args)
	if err != nil {
		return orchestrate.Result{}, err
	}
	want, err := w.apply(ctx, u.db, unborn(), false)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return host.Done(u.useradd(ctx, args, want))
}

func (u user) userdel(ctx context.Context, args absentArgs) error {
	return u.db.Change(ctx, "userdel", u.name, append(host.Flag(args.Purge, "--remove"), host.Flag(args.Force, "--force")...)...)
}

func remove(ctx context.Context, u user, args absentArgs) (orchestrate.Result, error) {
	return host.Done(u.userdel(ctx, args))
}

// modify runs usermod, with more options, if the account is not as wanted.
func (u user) modify(ctx context.Context, want account, more ...string) error {
	flags := u.now.flags(want)
	if len(flags) == 0 {
		return nil
	}
	return u.db.Change(ctx, "usermod", u.name, append(flags, more...)...)
}

// grant changes an existing account, as [wishes.apply] and [user.modify] do.
func (u user) grant(ctx context.Context, w wishes, keep bool, more ...string) (orchestrate.Result, error) {
	if u.now == nil {
		return orchestrate.Result{}, fmt.Errorf("user %s does not exist", u.name)
	}
	want, err := w.apply(ctx, u.db, *u.now, keep)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return host.Done(u.modify(ctx, want, more...))
}

func chhome(ctx context.Context, u user, args struct {
	accounts.NameArgs
	Home    value.String `arg:"home,required" help:"the new home"`
	Persist bool         `arg:"persist" help:"move the old home there"`
}) (orchestrate.Result, error) {
	return u.grant(ctx, wishes{Home: args.Home}, false, host.Flag(args.Persist, "--move-home")...)
}

func chgroups(ctx context.Context, u user, args struct {
	accounts.NameArgs
	Groups []value.String `arg:"groups,required" help:"the groups, as a list or with commas between"`
	Append bool           `arg:"append" help:"stay in the present ones too"`
}) (orchestrate.Result, error) {
	return u.grant(ctx, wishes{Groups: &args.Groups}, args.Append)
}

// change is a module that changes one field. Each has its own name for the argument.
func change[A interface{ wishes() wishes }](ctx context.Context, u user, args A) (orchestrate.Result, error) {
	return u.grant(ctx, args.wishes(), false)
}

type (
	uidArgs struct {
		accounts.NameArgs
		UID int `arg:"uid,required" help:"the new id"`
	}
	gidArgs struct {
		accounts.NameArgs
		GID value.String `arg:"gid,required" help:"the group, by name or id"`
	}
	shellArgs struct {
		accounts.NameArgs
		Shell value.String `arg:"shell,required" help:"the new shell"`
	}
	fullnameArgs struct {
		accounts.NameArgs
		Text value.String `arg:"fullname,required" help:"the new text"`
	}
	roomnumberArgs struct {
		accounts.NameArgs
		Text value.String `arg:"roomnumber,required" help:"the new text"`
	}
	workphoneArgs struct {
		accounts.NameArgs
		Text value.String `arg:"workphone,required" help:"the new text"`
	}
	homephoneArgs struct {
		accounts.NameArgs
		Text value.String `arg:"homephone,required" help:"the new text"`
	}
	otherArgs struct {
		accounts.NameArgs
		Text value.String `arg:"other,required" help:"the new text"`
	}
)

func (a uidArgs) wishes() wishes        { return wishes{UID: &a.UID} }
func (a gidArgs) wishes() wishes        { return wishes{GID: a.GID} }
func (a shellArgs) wishes() wishes      { return wishes{Shell: a.Shell} }
func (a fullnameArgs) wishes() wishes   { return wishes{Fullname: &a.Text} }
func (a roomnumberArgs) wishes() wishes { return wishes{Roomnumber: &a.Text} }
func (a workphoneArgs) wishes() wishes  { return wishes{Workphone: &a.Text} }
func (a homephoneArgs) wishes() wishes  { return wishes{Homephone: &a.Text} }
func (a otherArgs) wishes() wishes      { return wishes{Other: &a.Text} }
