package file

import (
	"context"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// spelling defines a module that works on a path's text alone, and keeps its marks.
func spelling[A any](name, help string, run func(A) (value.String, error)) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Module, Name: "file." + name, Help: help, ReadOnly: true, Idempotent: true}
	return orchestrate.Define(about, func(_ context.Context, _ *orchestrate.Call, args A) (orchestrate.Result, error) {
		text, err := run(args)
		return orchestrate.Return(text), err
	})
}

func basename(a pathArgs) (value.String, error) {
	return a.Path.Slice(strings.LastIndex(a.Path.Text(), "/")+1, a.Path.Len()), nil
}

func dirname(a pathArgs) (value.String, error) {
	head := a.Path.Slice(0, strings.LastIndex(a.Path.Text(), "/")+1)
	if trimmed := trimRight(head, "/"); trimmed.Len() > 0 {
		return trimmed, nil
	}
	return head, nil
}

func normpath(a pathArgs) (value.String, error) {
	text, err := guard.Path(a.Path) // or an outside .. would take away the author's folder, and leave no trace
	if err != nil {
		return value.String{}, err
	}
	// POSIX gives exactly two slashes at the start a meaning of their own.
	root := len(text) - len(strings.TrimLeft(text, "/"))
	if root > 2 {
		root = 1
	}
	var kept []value.String
	start := 0
	for part := range strings.SplitSeq(text, "/") {
		switch last := len(kept) - 1; {
		case part == ".." && last >= 0 && kept[last].Text() != "..":
			kept = kept[:last]
		case part != "" && part != "." && (part != ".." || root == 0):
			kept = append(kept, a.Path.Slice(start, start+len(part)))
		}
		start += len(part) + 1
	}
	if root+len(kept) == 0 {
		return value.Str("."), nil
	}
	rest, err := join(joinArgs{kept})
	return value.Concat(a.Path.Slice(0, root), rest), err
}

type joinArgs struct {
	Parts []value.String `arg:"*" help:"the parts; an absolute one drops those before it"`
}

func join(a joinArgs) (path value.String, err error) {
	for _, part := range a.Parts {
		switch {
		case path.Len() == 0:
			path = part
		case strings.HasPrefix(part.Text(), "/") && guard.IsOutside(part.Slice(0, 1)):
			return value.String{}, guard.Refuse(part, "would start the path afresh at /")
		case strings.HasPrefix(part.Text(), "/"):
			path = part
		case strings.HasSuffix(path.Text(), "/"):
			path = value.Concat(path, part)
		default:
			path = value.Concat(path, value.Str("/"), part)
		}
	}
	return path, nil
}
