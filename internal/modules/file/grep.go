package file

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// grepSyntax leaves out the dot, which names and versions are full of.
const grepSyntax = `\*+?[]^$(){}|` + "\n"

type grepArgs struct {
	Path    value.String   `arg:"path,required" help:"the file, or a glob"`
	Pattern value.String   `arg:"pattern,required" help:"a pattern in grep's syntax"`
	Options []value.String `arg:"*" help:"grep's options, one word each, such as -i or -A2"`
}

func grep() orchestrate.Function {
	about := orchestrate.About{
		Kind: orchestrate.Module, Name: "file.grep", ReadOnly: true, Idempotent: true,
		Help: "Run the system's grep, and return what cmd.run_all would.",
	}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a grepArgs) (orchestrate.Result, error) {
		words, err := a.command()
		if err != nil {
			return orchestrate.Result{}, err
		}
		reading := *call
		reading.Test = false
		return reading.Invoke(ctx, orchestrate.Module, "cmd.run_all", value.NewList(words), value.Map{})
	})
}

func (a grepArgs) command() (value.List, error) {
	words := []value.Value{value.Str("grep")}
	for _, option := range a.Options {
		switch fields := strings.Fields(option.Text()); {
		case guard.IsOutside(option):
			return value.List{}, guard.Refuse(option, "would be an option of grep")
		case len(fields) > 1:
			return value.List{}, fmt.Errorf("the option %q has several words; give each as an argument of its own", option)
		case len(fields) == 1:
			words = append(words, value.Str(fields[0]))
		}
	}
	if _, err := guard.Pattern(a.Pattern, grepSyntax); err != nil {
		return value.List{}, err
	}
	paths, err := a.paths()
	words = append(words, value.Str("--"), a.Pattern)
	for _, path := range paths {
		words = append(words, value.MarkedStr(path, a.Path.Marks()))
	}
	return value.NewList(words...), err
}

// paths leaves a glob that matches nothing for grep to report.
func (a grepArgs) paths() ([]string, error) {
	if _, err := guard.Pattern(a.Path, glob.Meta); err != nil {
		return nil, err
	}
	pattern, err := expand(a.Path)
	if err != nil {
		return nil, err
	}
	paths, err := tree.GlobPath(pattern)
	if len(paths) == 0 {
		paths = []string{pattern}
	}
	return paths, err
}
