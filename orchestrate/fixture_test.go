package orchestrate_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// files is a tree with one saltenv.
type files map[string]string

func (f files) Load(_ context.Context, _, name string) (renderers.Source, error) {
	text, ok := f[name]
	if !ok {
		return renderers.Source{}, fs.ErrNotExist
	}
	return renderers.Source{Name: name, Text: text}, nil
}

func epoch() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }

type anyArgs struct {
	Args   value.List `arg:"*"`
	Kwargs value.Map  `arg:"**"`
}

func define(kind orchestrate.Kind, name string, run func(*orchestrate.Call, anyArgs) orchestrate.Result) orchestrate.Function {
	return orchestrate.Define(orchestrate.About{Kind: kind, Name: name}, func(_ context.Context, c *orchestrate.Call, a anyArgs) (orchestrate.Result, error) {
		return run(c, a), nil
	})
}

func fixed(kind orchestrate.Kind, name string, result orchestrate.Result) orchestrate.Function {
	return define(kind, name, func(*orchestrate.Call, anyArgs) orchestrate.Result { return result })
}

func changed() orchestrate.Result {
	return orchestrate.Result{Changes: value.NewMap(value.F("did", value.Bool(true)))}
}

// newCall returns a call on a host with the given functions, and the states do.it and do.mod_watch.
func newCall(tree files, functions ...orchestrate.Function) *orchestrate.Call {
	all := append([]orchestrate.Function{
		fixed(orchestrate.State, "do.it", orchestrate.Result{}),
		fixed(orchestrate.State, "do.mod_watch", changed()),
	}, functions...)
	return &orchestrate.Call{
		Context: orchestrate.Context{Run: "20300102030405000000", Env: "base"},
		Host:    &orchestrate.Host{Functions: orchestrate.NewRegistry(all...), Renderer: renderers.New(renderers.Options{}), Files: tree, Now: epoch},
	}
}

// compile returns the plan of one file.
func compile(t require.TestingT, call *orchestrate.Call, sls string) *orchestrate.Plan {
	call.Host.Files = files{"t.sls": "#!yaml\n" + sls}
	plan, err := call.Compile(context.Background(), orchestrate.CompileOptions{Mods: []string{"t"}})
	require.NoError(t, err)
	return plan
}

// finish performs each step as soon as it is ready, and wakes each that waits.
func finish(call *orchestrate.Call, plan *orchestrate.Plan) *orchestrate.Run {
	run := orchestrate.NewRun(call.Context, plan)
	for queue := run.Advance(epoch(), orchestrate.Input{}); len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		in := orchestrate.Input{Step: e.Step}
		switch e.Kind {
		case orchestrate.Ready:
			in.Kind = orchestrate.Begin
		case orchestrate.Started:
			in.Kind, in.Result = orchestrate.Returned, call.Host.Perform(context.Background(), run.Task(e.Step), call.Emit)
		case orchestrate.Waiting:
			in.Kind, in.Wake = orchestrate.Woken, &orchestrate.Wake{Memo: e.Result.Await.Memo, Expired: true}
		default:
			continue
		}
		queue = append(queue, run.Advance(epoch(), in)...)
	}
	return run
}

// data reads YAML in which <<text>> is outside text.
func data(t *testing.T, text string) value.Map {
	t.Helper()
	var b value.StringBuilder
	for {
		before, rest, found := strings.Cut(text, "<<")
		if b.AddText(before, 0); !found {
			break
		}
		var marked string
		marked, text, _ = strings.Cut(rest, ">>")
		b.AddText(marked, value.Outside)
	}
	doc, err := saltyaml.Parse(b.Build())
	require.NoError(t, err)
	m, _ := doc.Value.(value.Map)
	return m
}
