package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type presentArgs struct {
	addArgs
	AddUsers []value.String  `arg:"addusers" help:"users that are to be members"`
	DelUsers []value.String  `arg:"delusers" help:"users that are not to be members"`
	Members  *[]value.String `arg:"members" help:"all of its members"`
}

// membership returns who has to join, and who has to leave, a group with the current members.
func (a presentArgs) membership(current []string) (join, leave []string, _ error) {
	if a.Members != nil {
		if len(a.AddUsers)+len(a.DelUsers) > 0 {
			return nil, nil, errors.New("members cannot be given together with addusers or delusers")
		}
		all, err := accounts.Names(*a.Members)
		return accounts.Except(all, current...), accounts.Except(current, all...), err
	}
	in, badIn := accounts.Names(a.AddUsers)
	out, badOut := accounts.Names(a.DelUsers)
	if len(accounts.Except(in, out...)) < len(in) {
		return nil, nil, errors.New("a user cannot be in both addusers and delusers")
	}
	return accounts.Except(in, current...), accounts.Except(out, accounts.Except(out, current...)...), errors.Join(badIn, badOut)
}

func present(ctx context.Context, g group, args presentArgs) (orchestrate.Result, error) {
	var r host.Report
	if g.entry == nil {
		return r.Result(g.create(ctx, &r, args))
	}
	return r.Result(g.update(ctx, &r, args))
}

// plan describes what is to change. A nil gid stays.
func plan(gid *int, join, leave []string) value.Map {
	var changes value.MapBuilder
	if gid != nil {
		changes.Set("gid", value.Int(*gid))
	}
	if len(join) > 0 {
		changes.Set("addusers", host.Texts(join))
	}
	if len(leave) > 0 {
		changes.Set("delusers", host.Texts(leave))
	}
	return changes.Map()
}

func (g group) create(ctx context.Context, r *host.Report, args presentArgs) error {
	join, _, err := args.membership(nil)
	if err != nil {
		return err
	}
	if g.dry {
		r.Would("Group %s set to be added", g.name)
		r.Changes(plan(args.GID, join, nil).With("name", host.Text(g.name)))
		return nil
	}
	if err := g.change(ctx, "groupadd", args.flags()...); err != nil {
		return err
	}
	r.Say("New group %s created", g.name)
	failure := g.move(ctx, join, nil)
	entry, err := g.db.Group(ctx, g.name)
	r.Changes(describe(entry))
	return errors.Join(failure, err)
}

func (g group) update(ctx context.Context, r *host.Report, args presentArgs) error {
	join, leave, err := args.membership(g.entry.Members)
	if err != nil {
		return err
	}
	if args.GID != nil && *args.GID == g.entry.GID {
		args.GID = nil
	}
	changes := plan(args.GID, join, leave)
	switch {
	case changes.Len() == 0:
		r.Say("Group %s is present and up to date", g.name)
		return nil
	case g.dry:
		r.Would("Group %s is set to be changed: %s", g.name, changes)
		r.Changes(changes)
		return nil
	case args.GID != nil:
		err = g.change(ctx, "groupmod", gidFlags(*args.GID, args.NonUnique)...)
	}
	if err := errors.Join(err, g.move(ctx, join, leave)); err != nil {
		r.Change("Failed", changes)
		return fmt.Errorf("some changes could not be applied: %w", err)
	}
	r.Say("Group %s was changed: %s", g.name, changes)
	r.Change("Final", value.Str("All changes applied successfully"))
	return nil
}

// move changes members one by one, which leaves alone those that another run has just added.
func (g group) move(ctx context.Context, join, leave []string) (err error) {
	for _, user := range join {
		err = errors.Join(err, g.change(ctx, "gpasswd", "--add", user))
	}
	for _, user := range leave {
		err = errors.Join(err, g.change(ctx, "gpasswd", "--delete", user))
	}
	return err
}

func absent(ctx context.Context, g group, _ accounts.NameArgs) (orchestrate.Result, error) {
	var r host.Report
	switch {
	case g.entry == nil:
		r.Say("Group %s is not present", g.name)
		return r.Result(nil)
	case g.dry:
		r.Would("Group %s is set for removal", g.name)
	default:
		if err := g.change(ctx, "groupdel"); err != nil {
			return r.Result(err)
		}
		r.Say("Removed group %s", g.name)
	}
	r.Change(g.name, value.Str(""))
	return r.Result(nil)
}
