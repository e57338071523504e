package user

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type presentArgs struct {
	addArgs
	OptionalGroups []value.String `arg:"optional_groups" help:"further groups, of which those that exist count"`
	RemoveGroups   bool           `arg:"remove_groups" default:"true" help:"if groups are given, leave all others"`
	AllowUIDChange bool           `arg:"allow_uid_change" help:"allow an existing user's id to change"`
	AllowGIDChange bool           `arg:"allow_gid_change" help:"allow an existing user's primary group to change"`
	shadowArgs
}

func present(ctx context.Context, u user, args presentArgs) (orchestrate.Result, error) {
	var r host.Report
	want, err := u.wanted(ctx, args)
	if missing, ok := errors.AsType[missingGroupsError](err); ok && u.dry {
		r.Would("An earlier step has to create these groups: %s", host.Texts(missing))
	} else if err != nil {
		return r.Result(err)
	}
	changes, err := u.ensureAccount(ctx, args, want)
	if err == nil {
		var more value.Map
		more, err = u.ensureShadow(ctx, args.shadowArgs)
		changes = changes.Merge(more)
	}
	r.Changes(changes)
	switch {
	case err != nil:
	case changes.Len() == 0:
		r.Say("User %s is present and up to date", u.name)
	case u.dry && u.now == nil:
		r.Would("User %s set to be added", u.name)
	case u.dry:
		r.Would("User %s is set to be changed: %s", u.name, changes)
	case u.now == nil:
		r.Say("New user %s created", u.name)
	default:
		r.Say("Updated user %s", u.name)
	}
	return r.Result(err)
}

// wanted returns the account that the arguments describe.
func (u user) wanted(ctx context.Context, args presentArgs) (account, error) {
	optional, err := accounts.Names(args.OptionalGroups)
	if err = errors.Join(err, args.check()); err != nil {
		return account{}, err
	}
	if optional, err = existing(ctx, u.db, optional); err != nil {
		return account{}, err
	}
	w, err := u.settle(ctx, args.addArgs)
	if err != nil {
		return account{}, err
	}
	for _, name := range optional {
		if w.Groups == nil {
			w.Groups = new([]value.String)
		}
		w.Groups = new(append(*w.Groups, value.Str(name)))
	}
	if u.now == nil {
		return w.apply(ctx, u.db, unborn(), false)
	}
	want, err := w.apply(ctx, u.db, *u.now, !args.RemoveGroups)
	const refusal = "changing %[1]s (%d -> %d) needs allow_%[1]s_change: True; files outside the home keep their owner"
	switch {
	case want.UID != u.now.UID && !args.AllowUIDChange:
		return want, fmt.Errorf(refusal, "uid", u.now.UID, want.UID)
	case want.GID != u.now.GID && !args.AllowGIDChange:
		return want, fmt.Errorf(refusal, "gid", u.now.GID, want.GID)
	}
	return want, err
}

// ensureAccount sees to all but the password and its ageing, and returns the changes.
func (u user) ensureAccount(ctx context.Context, args presentArgs, want account) (value.Map, error) {
	if u.now == nil {
		return u.create(ctx, args.addArgs, want)
	}
	changes := differences(u.now.info(), want.info())
	if !u.dry {
		if err := u.modify(ctx, want, host.Flag(!args.Unique && want.UID != u.now.UID, "--non-unique")...); err != nil {
			return value.Map{}, err
		}
	}
	// By convention /nonexistent is the home of those who have none.
	if !args.CreateHome || want.Home == "" || want.Home == "/nonexistent" {
		return changes, nil
	}
	home := u.db.File(want.Home)
	if _, err := os.Lstat(home); !errors.Is(err, fs.ErrNotExist) {
		return changes, nil
	}
	if !u.dry {
		if err := makeHome(home, want); err != nil {
			return changes, err
		}
	}
	return changes.With("home", host.Text(want.Home)), nil
}

func makeHome(path string, owner account) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return os.Lchown(path, owner.UID, owner.GID)
}

func (u user) create(ctx context.Context, args addArgs, want account) (value.Map, error) {
	if u.dry {
		want.Name = u.name
		return differences(new(unborn()).info(), want.info()), nil
	}
	if err := u.useradd(ctx, args, want); err != nil {
		return value.Map{}, err
	}
	made, err := u.read(ctx)
	if made != nil && !args.CreateHome {
		made.Home = ""
	}
	return made.info(), err
}

type absentArgs struct {
	accounts.NameArgs
	Purge bool `arg:"purge|remove" help:"delete its home and mail too"`
	Force bool `arg:"force" help:"even if it is logged in"`
}

func absent(ctx context.Context, u user, args absentArgs) (orchestrate.Result, error) {
	var r host.Report
	switch {
	case u.now == nil:
		r.Say("User %s is not present", u.name)
		return r.Result(nil)
	case u.dry:
		r.Change(u.name, value.Str("removed"))
		r.Would("User %s set for removal", u.name)
		return r.Result(nil)
	}
	if err := u.userdel(ctx, args); err != nil {
		return r.Result(err)
	}
	r.Change(u.name, value.Str("removed"))
	r.Say("Removed user %s", u.name)
	left, err := existing(ctx, u.db, u.now.groups())
	if err != nil {
		return r.Result(err)
	}
	for _, name := range accounts.Except(u.now.groups(), left...) {
		r.Change(name+" group", value.Str("removed"))
	}
	return r.Result(nil)
}
