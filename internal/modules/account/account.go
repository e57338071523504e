// Package account holds the functions that describe this machine's users and groups.
package account

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the families user and group.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: name, Help: help, ReadOnly: true, Idempotent: true, Unsupported: []string{"root"}}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("user.info", "Describe a user. For one that does not exist the answer is an empty map."), userInfo),
		orchestrate.Define(about("user.list_groups", "List the groups that a user is in."), listGroups),
		orchestrate.Define(about("group.info", "Describe a group. For one that does not exist the answer is an empty map."), groupInfo),
	}
}

type nameArgs struct {
	Name string `arg:"name,required" help:"the name"`
}

func number(text string) value.Value {
	n, _ := strconv.Atoi(text)
	return value.Int(n)
}

func userInfo(ctx context.Context, _ *orchestrate.Call, args nameArgs) (orchestrate.Result, error) {
	entry := lookup(ctx, "passwd", args.Name)
	if len(entry) < 7 {
		return orchestrate.Return(value.Map{}), nil
	}
	groups, err := groupsOf(ctx, args.Name)
	info := value.NewMap(
		value.F("gid", number(entry[3])),
		value.F("groups", groups),
		value.F("home", value.Str(entry[5])),
		value.F("name", value.Str(entry[0])),
		value.F("passwd", value.Str("x")), // never a hash, even where the entry has one
		value.F("shell", value.Str(entry[6])),
		value.F("uid", number(entry[2])),
	)
	// Users may write these fields themselves.
	rest := entry[4]
	for _, name := range []string{"fullname", "roomnumber", "workphone", "homephone"} {
		var field string
		field, rest, _ = strings.Cut(rest, ",")
		info = info.With(name, value.MarkedStr(field, value.Outside))
	}
	return orchestrate.Return(info.With("other", value.MarkedStr(rest, value.Outside))), err
}

func listGroups(ctx context.Context, _ *orchestrate.Call, args nameArgs) (orchestrate.Result, error) {
	if lookup(ctx, "passwd", args.Name) == nil {
		return orchestrate.Return(value.List{}), nil
	}
	groups, err := groupsOf(ctx, args.Name)
	return orchestrate.Return(groups), err
}

func groupsOf(ctx context.Context, user string) (value.List, error) {
	names, err := groupNames(ctx, user)
	slices.Sort(names)
	return value.Strings(slices.Compact(names)...), err
}

func groupInfo(ctx context.Context, _ *orchestrate.Call, args nameArgs) (orchestrate.Result, error) {
	entry := lookup(ctx, "group", args.Name)
	if len(entry) < 4 {
		return orchestrate.Return(value.Map{}), nil
	}
	return orchestrate.Return(value.NewMap(
		value.F("name", value.Str(entry[0])),
		value.F("passwd", value.Str("x")),
		value.F("gid", number(entry[2])),
		value.F("members", value.Strings(strings.FieldsFunc(entry[3], func(r rune) bool { return r == ',' })...)),
	)), nil
}
