package orchestrate_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

type timing struct {
	Timeout time.Duration `arg:"timeout" default:"30" help:"how long to wait"`
}

type copyArgs struct {
	Path  value.String `arg:"name,required" help:"the file"`
	Tries int          `arg:"tries|attempts" default:"3"`
	Force *bool        `arg:"force"`
	Tags  []string     `arg:"tags"`
	timing
}

func module[A any](name string, run func(A) (orchestrate.Result, error)) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Module, Name: name, Unsupported: []string{"win_owner"}}
	return orchestrate.Define(about, func(_ context.Context, _ *orchestrate.Call, a A) (orchestrate.Result, error) { return run(a) })
}

// bind returns what a function with the arguments A is given by `{args: [...], kwargs: {...}}`.
func bind[A any](t *testing.T, text string) (got A, err error) {
	t.Helper()
	given := data(t, text)
	args, _ := given.Get("args").(value.List)
	kwargs, _ := given.Get("kwargs").(value.Map)
	call := newCall(nil, module("m.f", func(a A) (orchestrate.Result, error) {
		got = a
		return orchestrate.Result{}, nil
	}))
	_, err = call.Invoke(t.Context(), orchestrate.Module, "m.f", args, kwargs)
	return got, err
}

func TestBind(t *testing.T) {
	defaults := timing{30 * time.Second}
	for text, want := range map[string]copyArgs{
		"args: [a]":                      {Path: value.Str("a"), Tries: 3, timing: defaults},
		"args: [a, '5', False, one, 2m]": {value.Str("a"), 5, new(false), []string{"one"}, timing{2 * time.Minute}},
		"kwargs: {attempts: 7, name: 80, tags: [x, y]}": {Path: value.Str("80"), Tries: 7, Tags: []string{"x", "y"}, timing: defaults},
		"kwargs: {name: <<a>>, tries: ~, force: ~}":     {Path: value.MarkedStr("a", value.Outside), Tries: 3, timing: defaults},
	} {
		got, err := bind[copyArgs](t, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestBindRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"args: []":                           `m.f: argument "name" is missing`,
		"args: [~]":                          `m.f: argument "name": got null`,
		"args: [a, many]":                    `m.f: argument "tries": `,
		"args: [a, 1, True, b, 1, extra]":    `m.f: got 6 positional arguments, and takes at most 5`,
		"{args: [a], kwargs: {name: b}}":     `m.f: argument "name" is given twice`,
		"kwargs: {tries: 1, attempts: 2}":    `m.f: argument "tries" is given twice`,
		"kwargs: {name: a, timeuot: 1}":      `m.f: unknown argument "timeuot"; closest is "timeout"`,
		"kwargs: {name: a, win_owner: root}": `m.f: natron does not support Salt's argument "win_owner"`,
		"kwargs: {name: a, 7: x}":            `m.f: the name of argument 7 is`,
	} {
		_, err := bind[copyArgs](t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnUnknownArgumentMayBeMeantAsPillar(t *testing.T) {
	type args struct {
		Pillar value.Map `arg:"pillar"`
	}
	_, err := bind[args](t, "kwargs: {version: v1}")
	require.EqualError(t, err, `m.f: unknown argument "version"; your own data goes in pillar, as in pillar='{version: ...}'`)
	_, err = bind[args](t, "kwargs: {pilar: {}}")
	require.EqualError(t, err, `m.f: unknown argument "pilar"; closest is "pillar"`)
	_, err = bind[timing](t, "kwargs: {version: v1}")
	require.EqualError(t, err, `m.f: unknown argument "version"`)
}

func TestAMinionSaysWhereARunbooksStepBelongs(t *testing.T) {
	refusal := func(name string, functions ...orchestrate.Function) error {
		_, err := newCall(nil, functions...).Invoke(t.Context(), orchestrate.State, name, value.List{}, value.Map{})
		return err
	}
	require.ErrorContains(t, refusal("natron.approval"), `a minion has no state "natron.approval"; natron.* steps belong in a runbook`)
	require.ErrorContains(t, refusal("salt.state"), "salt.* steps belong in a runbook")
	onMaster := orchestrate.Function{About: orchestrate.About{Kind: orchestrate.State, Name: "natron.approval"}}
	require.ErrorContains(t, refusal("natron.aproval", onMaster), `natron has no state "natron.aproval"; closest is "natron.approval"`)
}

func TestBindGathersTheRest(t *testing.T) {
	type args struct {
		First string     `arg:"first"`
		Rest  value.List `arg:"*"`
		Late  string     `arg:"late"`
		Named value.Map  `arg:"**"`
	}
	got, err := bind[args](t, "{args: [a, b, c], kwargs: {z: 1, late: d, y: 2}}")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", `["b","c"]`, "d", `{"z":1,"y":2}`}, []string{got.First, got.Rest.String(), got.Late, got.Named.String()})

	_, err = bind[args](t, "kwargs: {win_owner: root}")
	assert.ErrorContains(t, err, "does not support")
}

func TestParams(t *testing.T) {
	params := module("m.f", func(copyArgs) (orchestrate.Result, error) { return orchestrate.Result{}, nil }).Params()
	require.Len(t, params, 5)
	assert.True(t, params[0].Required)
	assert.Equal(t, []string{"attempts"}, params[1].Aliases)
	assert.Equal(t, []string{"timeout", "30", "how long to wait"}, []string{params[4].Name, params[4].Default, params[4].Help})
}

func TestDefinePanicsOnBadArguments(t *testing.T) {
	type untagged struct{ Name string }
	type oddType struct {
		C chan int `arg:"c"`
	}
	type badDefault struct {
		N int `arg:"n" default:"many"`
	}
	assert.Panics(t, func() { module[untagged]("m.f", nil) })
	assert.Panics(t, func() { module[oddType]("m.f", nil) })
	assert.Panics(t, func() { module[badDefault]("m.f", nil) })
}

func TestDeclare(t *testing.T) {
	params := []orchestrate.Param{{Name: "a", Required: true}, {Name: "b"}, {Name: "*"}, {Name: "**"}}
	f := orchestrate.Declare(orchestrate.About{Kind: orchestrate.Module, Name: "m.f"}, params,
		func(_ context.Context, _ *orchestrate.Call, args value.Map) (orchestrate.Result, error) {
			return orchestrate.Return(args), nil
		})
	assert.Equal(t, params, f.Params())
	invoke := func(args ...value.Value) (orchestrate.Result, error) {
		return newCall(nil, f).Invoke(t.Context(), orchestrate.Module, "m.f", value.NewList(args...), data(t, "z: 1"))
	}
	result, err := invoke(value.Int(1), nil, value.Int(3))
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": 1, "*": [3], "**": {"z": 1}}`, string(value.JSON(result.Value)))
	_, err = invoke()
	require.EqualError(t, err, `m.f: argument "a" is missing`)
	_, err = invoke(nil)
	require.EqualError(t, err, `m.f: argument "a" is null`)
}

func TestRegistry(t *testing.T) {
	first, second := fixed(orchestrate.Module, "m.f", orchestrate.Result{}), fixed(orchestrate.Module, "m.f", orchestrate.Result{})
	second.Help, second.Aliases = "the later one", []string{"m.alias"}
	registry := orchestrate.NewRegistry(first, second, fixed(orchestrate.State, "s.f", orchestrate.Result{}))

	assert.Equal(t, []string{"m.alias", "m.f"}, registry.Names(orchestrate.Module))
	for _, name := range registry.Names(orchestrate.Module) {
		f, ok := registry.Lookup(orchestrate.Module, name)
		assert.True(t, ok)
		assert.Equal(t, "the later one", f.Help)
	}
	_, ok := registry.Lookup(orchestrate.Runner, "m.f")
	assert.False(t, ok)
}

func TestFallbacksAreAskedInOrder(t *testing.T) {
	from := func(source string, names ...string) *orchestrate.Registry {
		var functions []orchestrate.Function
		for _, name := range names {
			f := fixed(orchestrate.Module, name, orchestrate.Result{})
			f.Help = source
			functions = append(functions, f)
		}
		return orchestrate.NewRegistry(functions...)
	}
	own := from("own", "m.c")
	all := own.Or(from("first", "m.c", "m.b")).Or(from("second", "m.c", "m.b", "m.a"))
	for name, want := range map[string]string{"m.c": "own", "m.b": "first", "m.a": "second", "m.none": ""} {
		f, ok := all.Lookup(orchestrate.Module, name)
		assert.Equal(t, want != "", ok, name)
		assert.Equal(t, want, f.Help, name)
	}
	assert.Equal(t, []string{"m.a", "m.b", "m.c"}, all.Names(orchestrate.Module))
	assert.Equal(t, []string{"m.c"}, own.Names(orchestrate.Module))
}

func TestInvokeErrors(t *testing.T) {
	broken := errors.New("broken")
	call := newCall(nil,
		module("m.errs", func(struct{}) (orchestrate.Result, error) { return changed(), broken }),
		module("m.panics", func(struct{}) (orchestrate.Result, error) { panic("oh") }),
	)
	invoke := func(name string) error {
		result, err := call.Invoke(t.Context(), orchestrate.Module, name, value.List{}, value.Map{})
		assert.Zero(t, result)
		return err
	}
	require.ErrorIs(t, invoke("m.errs"), broken)
	require.EqualError(t, invoke("m.panics"), "m.panics panicked: oh")
	require.ErrorContains(t, invoke("m.ers"), "unknown function")
	require.ErrorContains(t, invoke("m.ers"), `closest is "m.errs"`)
}

func TestScope(t *testing.T) {
	call := newCall(nil,
		fixed(orchestrate.Module, "m.exits", orchestrate.Result{Verdict: orchestrate.Failed, Value: value.Str("output")}),
		fixed(orchestrate.Module, "m.fails", orchestrate.Failf("no luck")),
		fixed(orchestrate.Module, "m.waits", orchestrate.Result{Await: &orchestrate.Await{For: time.Second}}),
	)
	call.Pillar, call.Grains = data(t, "a: 1"), data(t, "os: Debian")
	scope := call.Scope(data(t, "{grains: mine, sls: web}"))
	assert.JSONEq(t, `{"pillar":{"a":1},"grains":"mine","opts":{},"saltenv":"base","event":{},"sls":"web"}`, scope.Vars.String())
	assert.True(t, scope.Salt.Has("m.exits"))
	assert.False(t, scope.Salt.Has("do.it"), "a template cannot call a state")
	_, err := call.Host.Renderer.Text(t.Context(), "jinja", renderers.Source{Name: "t", Text: "{{ salt['m.exist']() }}"}, scope)
	require.ErrorContains(t, err, `closest is "m.exits"`)

	got, err := scope.Salt.Call(t.Context(), "m.exits", value.List{}, value.Map{})
	require.NoError(t, err)
	assert.Equal(t, value.Str("output"), got)
	for name, want := range map[string]string{"m.fails": "m.fails: no luck", "m.waits": "make it a step", "m.none": "unknown function"} {
		_, err = scope.Salt.Call(t.Context(), name, value.List{}, value.Map{})
		assert.ErrorContains(t, err, want)
	}
}
