// Package group has Salt's group family, for hosts with shadow-utils.
package group

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions(h host.Host) []orchestrate.Function {
	db := accounts.DB{Host: h}
	open := opener(db)
	about := host.Family{Name: "group", Unsupported: []string{"root"}}
	return []orchestrate.Function{
		orchestrate.Define(about.State("present", "See that a group exists, with its id and members."), accounts.On(open, present)),
		orchestrate.Define(about.State("absent", "See that a group does not exist."), accounts.On(open, absent)),
		orchestrate.Define(about.Query("info", "Return a group's name, passwd, gid and members, or {}."), accounts.On(open, info)),
		orchestrate.Define(about.Query("getent", "Return the info of every group."), getent(db)),
		orchestrate.Define(about.Action("add", "Add a group."), accounts.On(open, add)),
		orchestrate.Define(about.Action("delete", "Remove a group."), accounts.On(open, remove)),
		orchestrate.Define(about.Setter("chgid", "Change a group's id."), accounts.On(open, chgid)),
		orchestrate.Define(about.Setter("members", "Replace a group's members."), accounts.On(open, members)),
		orchestrate.Define(about.Setter("adduser", "Add a user to a group."), accounts.On(open, adduser)),
		orchestrate.Define(about.Setter("deluser", "Take a user out of a group."), accounts.On(open, deluser)),
	}
}

// group is the group that a call names.
type group struct {
	db   accounts.DB
	name string
	// entry is nil if the group does not exist.
	entry *accounts.Group
	dry   bool
}

func opener(db accounts.DB) accounts.Opener[group] {
	return func(ctx context.Context, call *orchestrate.Call, name string) (group, error) {
		entry, err := db.Group(ctx, name)
		return group{db, name, entry, call.Test}, err
	}
}

func (g group) change(ctx context.Context, program string, flags ...string) error {
	return g.db.Change(ctx, program, g.name, flags...)
}

func describe(entry *accounts.Group) value.Map {
	if entry == nil {
		return value.Map{}
	}
	return value.NewMap(
		value.F("name", host.Text(entry.Name)),
		value.F("passwd", host.Text(entry.Passwd)),
		value.F("gid", value.Int(entry.GID)),
		value.F("members", host.Texts(entry.Members)),
	)
}

func info(_ context.Context, g group, _ accounts.NameArgs) (orchestrate.Result, error) {
	return orchestrate.Return(describe(g.entry)), nil
}

type getentArgs struct {
	Refresh bool `arg:"refresh" help:"has no effect, as nothing is cached"`
}

func getent(db accounts.DB) func(context.Context, *orchestrate.Call, getentArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, _ getentArgs) (orchestrate.Result, error) {
		groups, err := db.Groups(ctx)
		var all []value.Value
		for _, entry := range groups {
			all = append(all, describe(&entry))
		}
		return host.Return(value.NewList(all...), err)
	}
}

type addArgs struct {
	accounts.NameArgs
	GID       *int `arg:"gid" help:"its id"`
	System    bool `arg:"system" help:"choose a new group's id from the system's range"`
	NonUnique bool `arg:"non_unique" help:"allow an id that another group has"`
}

func gidFlags(gid int, nonUnique bool) []string {
	return append(host.Flag(nonUnique, "--non-unique"), "--gid", strconv.Itoa(gid))
}

func (a addArgs) flags() []string {
	flags := host.Flag(a.System, "--system")
	if a.GID != nil {
		flags = append(flags, gidFlags(*a.GID, a.NonUnique)...)
	}
	return flags
}

func add(ctx context.Context, g group, args addArgs) (orchestrate.Result, error) {
	return host.Done(g.change(ctx, "groupadd", args.flags()...))
}

func remove(ctx context.Context, g group, _ accounts.NameArgs) (orchestrate.Result, error) {
	return host.Done(g.change(ctx, "groupdel"))
}

type chgidArgs struct {
	accounts.NameArgs
	GID       int  `arg:"gid,required" help:"its new id"`
	NonUnique bool `arg:"non_unique" help:"allow an id that another group has"`
}

func chgid(ctx context.Context, g group, args chgidArgs) (orchestrate.Result, error) {
	return host.Done(g.change(ctx, "groupmod", gidFlags(args.GID, args.NonUnique)...))
}

type membersArgs struct {
	accounts.NameArgs
	Members []value.String `arg:"members_list,required" help:"the users, as a list or with commas between"`
}

func members(ctx context.Context, g group, args membersArgs) (orchestrate.Result, error) {
	names, err := accounts.Names(args.Members)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return host.Done(g.change(ctx, "gpasswd", "--members", strings.Join(names, ",")))
}

type userArgs struct {
	accounts.NameArgs
	Username value.String `arg:"username,required" help:"the user"`
}

func adduser(ctx context.Context, g group, args userArgs) (orchestrate.Result, error) {
	user, err := accounts.Name(args.Username)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return host.Done(g.change(ctx, "gpasswd", "--add", user))
}

func deluser(ctx context.Context, g group, args userArgs) (orchestrate.Result, error) {
	user, err := accounts.Name(args.Username)
	if err != nil || g.entry != nil && !slices.Contains(g.entry.Members, user) {
		return host.Done(err)
	}
	return host.Done(g.change(ctx, "gpasswd", "--delete", user))
}
