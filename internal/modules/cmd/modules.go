package cmd

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// streams says where a module sends a command's output.
type streams uint8

const (
	apart streams = iota
	merged
	background
)

type commandArgs struct {
	Cmd value.Value `arg:"cmd,required" help:"the command, or a list of words to run without a shell"`
	options
}

// looksUnquoted reports whether the second word of the command may have been taken for cwd.
func (a commandArgs) looksUnquoted() bool {
	command, isText := a.Cmd.(value.String)
	return isText && !strings.Contains(command.Text(), " ") && a.Template.Len() == 0 && a.Cwd.Len() > 0 && !isDir(a.Cwd.Text())
}

func (f family) command(s streams, v view) func(context.Context, *orchestrate.Call, commandArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, call *orchestrate.Call, args commandArgs) (orchestrate.Result, error) {
		args.RedirectStderr = args.RedirectStderr || s == merged
		args.Background = args.Background || s == background
		out, err := f.runCommand(ctx, call, args.Cmd, args.options)
		if err != nil && args.looksUnquoted() {
			err = fmt.Errorf("%w; a command of several words needs quotes, as in cmd.run 'echo hi there'", err)
		}
		if err != nil {
			return orchestrate.Result{}, err
		}
		return args.answer(out, v)
	}
}

// answer is a module's result. A command that failed still has its value.
func (s settings) answer(out outcome, v view) (orchestrate.Result, error) {
	if out.code == 0 || s.IgnoreRetcode {
		return orchestrate.Return(v(out)), nil
	}
	if s.RaiseErr {
		return orchestrate.Result{}, fmt.Errorf("the command %s: %s", out.ending(), out.stdout)
	}
	result := orchestrate.Failf("the command %s", out.ending())
	result.Value, result.Retcode = v(out), out.code
	return result, nil
}

type whichArgs struct {
	Cmd value.String `arg:"cmd,required" help:"the program's name"`
}

type whichBinArgs struct {
	Cmds []value.String `arg:"cmds,required" help:"the programs' names"`
}

// find returns the path of the first program that exists, or null.
func find(names ...value.String) value.Value {
	for _, name := range names {
		if path, found := proc.Which(name.Text(), os.Getenv("PATH")); found {
			return value.MarkedStr(path, name.Marks()&(value.Outside|value.Secret))
		}
	}
	return nil
}

func which(_ context.Context, _ *orchestrate.Call, args whichArgs) (orchestrate.Result, error) {
	return orchestrate.Return(find(args.Cmd)), nil
}

func whichBin(_ context.Context, _ *orchestrate.Call, args whichBinArgs) (orchestrate.Result, error) {
	return orchestrate.Return(find(args.Cmds...)), nil
}

func hasExec(_ context.Context, _ *orchestrate.Call, args whichArgs) (orchestrate.Result, error) {
	return orchestrate.Return(value.Bool(find(args.Cmd) != nil)), nil
}
