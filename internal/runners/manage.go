package runners

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/version"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Presence knows which minions are there.
type Presence interface {
	// Ping returns those of the minions that answer within the time, in their order.
	Ping(ctx context.Context, ids []string, within time.Duration) ([]string, error)
	// Version returns the version that a minion last named, or "".
	Version(id string) string
}

type manageRunners struct {
	roster   Roster
	presence Presence
}

type manageArgs struct {
	Target  value.Value   `arg:"tgt" default:"*" help:"the minions to ask"`
	Type    string        `arg:"tgt_type|expr_form" default:"glob" help:"the type of tgt"`
	Timeout time.Duration `arg:"timeout" default:"5" help:"how long a connected minion has to answer"`
}

func (r manageRunners) functions() []orchestrate.Function {
	define := func(kind orchestrate.Kind, names []string, help string, shape func(up, down []string) value.Value) orchestrate.Function {
		about := orchestrate.About{Kind: kind, Name: names[0], Aliases: names[1:], Help: help, ReadOnly: true, Unsupported: []string{"removekeys", "show_ip"}}
		return orchestrate.Define(about, func(ctx context.Context, _ *orchestrate.Call, a manageArgs) (orchestrate.Result, error) {
			up, down, err := r.rollCall(ctx, a)
			return orchestrate.Return(value.Marked(shape(up, down), value.Outside)), err
		})
	}
	listUp := func(up, _ []string) value.Value { return value.Strings(up...) }
	return []orchestrate.Function{
		define(orchestrate.Runner, []string{"manage.up", "manage.present", "manage.alived"}, "List the minions that answer.", listUp),
		define(orchestrate.Wheel, []string{"minions.connected"}, "List the minions that answer.", listUp),
		define(orchestrate.Runner, []string{"manage.down", "manage.not_present", "manage.not_alived"}, "List the minions that do not answer.",
			func(_, down []string) value.Value { return value.Strings(down...) }),
		define(orchestrate.Runner, []string{"manage.status"}, "List the minions that answer, and those that do not.", func(up, down []string) value.Value {
			return value.NewMap(value.F("up", value.Strings(up...)), value.F("down", value.Strings(down...)))
		}),
		define(orchestrate.Runner, []string{"manage.versions"}, "Compare the minions' versions with the master's.", r.versions),
	}
}

func (r manageRunners) rollCall(ctx context.Context, a manageArgs) (up, down []string, err error) {
	ids, _, err := r.roster.Resolve(ctx, a.Target, a.Type, ":")
	if err == nil {
		up, err = r.presence.Ping(ctx, ids, a.Timeout)
	}
	for _, id := range ids {
		if _, answered := slices.BinarySearch(up, id); !answered {
			down = append(down, id)
		}
	}
	return up, down, err
}

func (r manageRunners) versions(up, down []string) value.Value {
	var same, other, offline value.MapBuilder
	for _, id := range up {
		if v := r.presence.Version(id); v == version.String() {
			same.Set(id, value.Str(v))
		} else {
			other.Set(id, value.Str(v))
		}
	}
	for _, id := range down {
		offline.Set(id, value.Bool(false))
	}
	groups := []value.Field{
		value.F("Master", value.Str(version.String())),
		value.F("Up to date", same.Map()), value.F("Minion differs from master", other.Map()), value.F("Minion offline", offline.Map()),
	}
	return value.NewMap(slices.DeleteFunc(groups, func(f value.Field) bool { return !value.Truth(f.Value) })...)
}
