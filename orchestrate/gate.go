package orchestrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

// gatedKey is in the Extra of a step that unless, onlyif or creates passed over.
const gatedKey = "skip_watch"

// gate returns why the step is not to run, or "". A condition that cannot be
// tested is an error: guessing either way would hide it.
func (t *Task) gate(ctx context.Context, call *Call) (string, error) {
	hooks := t.Step.Hooks
	condition := func(v value.Value) (bool, error) { return holds(ctx, call, v, t.Step.Shell) }
	if met, err := all(hooks, "onlyif", condition); !met {
		return "onlyif condition is false", err
	}
	if value.Truth(hooks.Get("unless")) {
		if met, err := all(hooks, "unless", condition); met || err != nil {
			return "unless condition is true", err
		}
	}
	if paths := hooks.Get("creates"); value.Truth(paths) {
		met, err := all(hooks, "creates", func(v value.Value) (bool, error) { return exists(ctx, call, v) })
		if path, single := paths.(value.String); met && single {
			return path.String() + " exists", nil
		} else if met || err != nil {
			return "All files in creates exist", err
		}
	}
	return "", nil
}

// check lets check_cmd, which has the last word in Salt, give the verdict.
func (t *Task) check(ctx context.Context, call *Call, result Result) Result {
	if !value.Truth(t.Step.Hooks.Get("check_cmd")) {
		return result
	}
	passed, err := all(t.Step.Hooks, "check_cmd", func(v value.Value) (bool, error) { return holds(ctx, call, v, value.Map{}) })
	switch {
	case err != nil:
		result.Verdict, result.Comment = Failed, Failf("%v", err).Comment
	case passed:
		result.Verdict, result.Comment = OK, value.Str("check_cmd determined the state succeeded")
	default:
		result.Verdict, result.Comment = Failed, value.Str("check_cmd determined the state failed")
	}
	return result
}

// all tests the items of a hook, which is a list or a single item, until one fails.
func all(hooks value.Map, key string, test func(value.Value) (bool, error)) (bool, error) {
	items, isList := hooks.Get(key).(value.List)
	if v := hooks.Get(key); !isList && v != nil {
		items = value.NewList(v)
	}
	for _, item := range items.All() {
		if met, err := test(item); err != nil {
			return false, fmt.Errorf("%s: %w", key, err)
		} else if !met {
			return false, nil
		}
	}
	return true, nil
}

// holds tests a shell command, a call of a function, or a plain boolean.
func holds(ctx context.Context, call *Call, condition value.Value, shell value.Map) (bool, error) {
	switch condition := condition.(type) {
	case value.Bool:
		return bool(condition), nil
	case value.Map:
		return callHolds(ctx, call, condition)
	case value.String:
		result, err := call.Invoke(ctx, Module, "cmd.retcode", value.NewList(condition), shell.With("python_shell", value.Bool(true)))
		if err == nil && result.Value == nil {
			err = errors.New(result.Comment.String())
		}
		return value.Equal(result.Value, value.Int(0)), err
	}
	return false, fmt.Errorf("got %s, want a command or a map with fun", value.TypeName(condition))
}

// callHolds tests {fun: a.b, args: [...], get_return: key, ...named arguments}.
func callHolds(ctx context.Context, call *Call, condition value.Map) (bool, error) {
	written, err := coerce.As[value.String](condition.Get("fun"))
	if err != nil {
		return false, fmt.Errorf("fun: %w", err)
	}
	fun, err := guard.Trusted(written, "would choose the function")
	if err != nil {
		return false, err
	}
	args, isList := condition.Get("args").(value.List)
	if v := condition.Get("args"); v != nil && !isList {
		return false, fmt.Errorf("args is %s, not a list", value.TypeName(v))
	}
	result, err := call.Invoke(ctx, Module, fun, args, condition.Without("fun", "args", "get_return"))
	switch {
	case err != nil:
		return false, err
	case result.Await != nil:
		return false, fmt.Errorf("%s has to wait, which a condition cannot", fun)
	}
	if key, ok := condition.Get("get_return").(value.String); ok {
		result.Value, _, err = traverse.Lookup(result.Value, key, traverse.Delimiter)
	}
	return result.Verdict != Failed && value.Truth(result.Value), err
}

func exists(ctx context.Context, call *Call, path value.Value) (bool, error) {
	for _, fun := range []string{"file.file_exists", "file.directory_exists"} {
		result, err := call.Invoke(ctx, Module, fun, value.NewList(path), value.Map{})
		if err != nil || value.Truth(result.Value) {
			return err == nil, err
		}
	}
	return false, nil
}
