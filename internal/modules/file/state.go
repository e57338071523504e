package file

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// stateArgs are the arguments that every state has.
type stateArgs struct {
	Name    value.String `arg:"name,required" help:"the absolute path"`
	Saltenv string       `arg:"saltenv" help:"the environment of salt:// sources"`
}

func (a stateArgs) common() stateArgs { return a }

type hasStateArgs interface{ common() stateArgs }

// step is one call of a state, on one path.
type step struct {
	*orchestrate.Call
	path string
}

// stateFunc may return changes along with an error: those made before it failed.
type stateFunc[A any] func(ctx context.Context, s step, args A) (orchestrate.Result, error)

// state defines an idempotent state, which is handed its name as a safe, absolute path.
func state[A hasStateArgs](name, help string, run stateFunc[A], unsupported ...string) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.State, Name: "file." + name, Help: help, Idempotent: true, Unsupported: unsupported}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, args A) (orchestrate.Result, error) {
		common := args.common()
		path, err := absolute(common.Name)
		if err != nil {
			return orchestrate.Result{}, err
		}
		result, err := run(ctx, step{inEnv(call, common.Saltenv), path}, args)
		if err != nil {
			result.Verdict, result.Comment = orchestrate.Failed, orchestrate.Failf("%v", err).Comment
		}
		return markPath(result, path, common.Name.Marks()&(value.Outside|value.Secret)), nil
	})
}

func inEnv(call *orchestrate.Call, env string) *orchestrate.Call {
	if env == "" {
		return call
	}
	other := *call
	other.Env = env
	return &other
}

// markPath gives the name's marks back to whatever in a result repeats it.
func markPath(result orchestrate.Result, path string, m value.Mark) orchestrate.Result {
	if m == 0 {
		return result
	}
	mark := func(s value.String) value.String {
		if strings.Contains(s.Text(), path) {
			return s.Marked(m)
		}
		return s
	}
	result.Comment = mark(result.Comment)
	result.Changes, _ = value.MapStrings(result.Changes, mark).(value.Map)
	return result
}

// unchanged is the result of a state that had nothing to do.
func unchanged(format string, args ...any) orchestrate.Result {
	return orchestrate.Result{Comment: value.Str(fmt.Sprintf(format, args...))}
}

// changed is the result of a state that did the deed, such as "removed", or in
// test mode would have.
func (s step) changed(deed string, changes ...value.Field) orchestrate.Result {
	if s.Test {
		return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Str(s.path + " would be " + deed), Changes: value.NewMap(changes...)}
	}
	return orchestrate.Result{Comment: value.Str(s.path + " was " + deed), Changes: value.NewMap(changes...)}
}

// updated is the result of a state that made these changes, if any.
func (s step) updated(changes []value.Field) orchestrate.Result {
	if len(changes) == 0 {
		return unchanged("%s is as it should be", s.path)
	}
	return s.changed("updated", changes...)
}

// do makes a change, unless this is a test, and returns the result that reports it.
func (s step) do(change func() error, deed string, changes ...value.Field) (orchestrate.Result, error) {
	if !s.Test {
		if err := change(); err != nil {
			return orchestrate.Result{}, err
		}
	}
	return s.changed(deed, changes...), nil
}

func field(name, text string) value.Field { return value.F(name, value.Str(text)) }

func trimRight(s value.String, cutset string) value.String {
	return s.Slice(0, len(strings.TrimRight(s.Text(), cutset)))
}
