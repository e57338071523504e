package fileserver

import (
	"context"

	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the fileserver.* runners.
func Functions(t *tree.Tree) []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{
			Kind: orchestrate.Runner, Name: "fileserver." + name, Help: help,
			ReadOnly: true, Idempotent: true, Unsupported: []string{"backend", "sources"},
		}
	}
	envs := func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
		return orchestrate.Return(value.Strings(t.Envs()...)), nil
	}
	return []orchestrate.Function{
		orchestrate.Define(about("file_list", "List the files of an environment."), listAll(t.List)),
		orchestrate.Define(about("dir_list", "List the folders of an environment."), listAll(t.ListDirs)),
		orchestrate.Define(about("envs", "List the environments."), envs),
		orchestrate.Define(about("update", "Do nothing: edits in the file roots show at once."), update),
	}
}

type envArgs struct {
	Saltenv string `arg:"saltenv" default:"base" help:"the environment"`
}

func listAll(list func(ctx context.Context, env, dir string) ([]string, error)) func(context.Context, *orchestrate.Call, envArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, _ *orchestrate.Call, a envArgs) (orchestrate.Result, error) {
		names, err := list(ctx, a.Saltenv, "")
		return orchestrate.Return(value.Strings(names...)), err
	}
}

func update(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(value.Str("There is nothing to update: edits in the file roots show at once.")), nil
}
