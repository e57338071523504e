package slsutil_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/slsutil"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// newCall returns a call on a small tree, and the folder of its saltenv base.
func newCall(t *testing.T) (*orchestrate.Call, string) {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, fstest.MapFS{
		"base/app/web/conf.sls":   {Data: []byte("{% from './port.jinja' import port %}\nport: {{ port }}\nin: {{ tplfile }} {{ who | default('nobody') }}")},
		"base/app/web/port.jinja": {Data: []byte("{% set port = 80 %}")},
		"base/app/map.jinja":      {},
		"base/app/empty":          {Mode: os.ModeDir},
		"base/map.jinja":          {},
		"base/env.sls":            {Data: []byte("env: {{ saltenv }}")},
		"base/self.sls":           {Data: []byte("{{ salt['slsutil.renderer']('salt://self.sls') }}")},
		"dev/env.sls":             {Data: []byte("dev_env: {{ saltenv }}")},
	}))
	base := filepath.Join(root, "base")
	files := tree.New([]tree.Env{{Name: "base", Dirs: []string{base}}, {Name: "dev", Dirs: []string{filepath.Join(root, "dev")}}})
	host := &orchestrate.Host{Functions: orchestrate.NewRegistry(slsutil.Functions(files)...), Renderer: renderers.New(renderers.Options{}), Files: files}
	return &orchestrate.Call{Context: orchestrate.Context{Env: "base"}, Host: host}, base
}

// invoke calls slsutil.fun with the named arguments in a YAML flow map.
func invoke(t *testing.T, call *orchestrate.Call, fun, kwargs string) (value.Value, error) {
	t.Helper()
	named, err := saltyaml.Load(value.Str("{" + kwargs + "}"))
	require.NoError(t, err)
	result, err := call.Invoke(t.Context(), orchestrate.Module, "slsutil."+fun, value.List{}, named.(value.Map))
	return result.Value, err
}

func TestAnswers(t *testing.T) {
	call, base := newCall(t)
	const a, b, sample = "{m: {x: 1, l: [1]}}", "{m: {z: 2, l: [2]}}", "obj: {b: [1, é], a: {c: ~}}"
	for _, c := range []struct{ fun, kwargs, want string }{
		{"merge", "obj_a: " + a + ", obj_b: " + b, `{"m":{"x":1,"l":[2],"z":2}}`},
		{"merge", "obj_a: " + a + ", obj_b: " + b + ", strategy: overwrite", `{"m":{"z":2,"l":[2]}}`},
		{"merge_all", "lst: [" + a + ", " + b + ", {n: 3}], merge_lists: True", `{"m":{"x":1,"l":[1,2],"z":2},"n":3}`},
		{"update", "dest: " + a + ", upd: " + b, `{"m":{"x":1,"l":[2],"z":2}}`},
		{"update", "dest: " + a + ", upd: " + b + ", recursive_update: False", `{"m":{"z":2,"l":[2]}}`},
		{"boolstr", "value: [0]", "true"},
		{"boolstr", "value: ~, 'false': nope", "nope"},
		{"serialize", "serializer: yaml, " + sample, "a: {c: null}\nb: [1, \"\\xE9\"]"},
		{"serialize", "serializer: yaml, default_flow_style: False, " + sample, "a:\n  c: null\nb:\n- 1\n- \"\\xE9\""},
		{"serialize", "serializer: yaml, obj: x", "x"},
		{"serialize", "serializer: json, " + sample, `{"b": [1, "é"], "a": {"c": null}}`},
		{"serialize", "serializer: json, sort_keys: True, indent: 1, obj: {b: 1, a: 2}", "{\n \"a\": 2,\n \"b\": 1\n}"},
		{"serialize", "serializer: json, separators: [',', ':'], ensure_ascii: True, " + sample, `{"b":[1,"\u00e9"],"a":{"c":null}}`},
		{"deserialize", `serializer: json, stream_or_string: '{"a": [1]}'`, `{"a":[1]}`},
		{"deserialize", "serializer: yaml, stream_or_string: 'a: yes'", `{"a":true}`},
		{"file_exists", "path: app/map.jinja", "true"},
		{"file_exists", "path: app", "false"},
		{"file_exists", "path: map.jinja, saltenv: dev", "false"},
		{"file_exists", "path: ../dev/env.sls", "false"},
		{"dir_exists", "path: app/web", "true"},
		{"dir_exists", "path: app/empty", "true"},
		{"dir_exists", "path: map.jinja", "false"},
		{"path_exists", "path: app", "true"},
		{"findup", "startpath: app/web, filenames: map.jinja", "app/map.jinja"},
		{"findup", "startpath: app/web/conf.sls, filenames: [none, env.sls]", "env.sls"},
		{"findup", "startpath: '', filenames: map.jinja", "map.jinja"},
		{"renderer", "path: 'salt://app/web/conf.sls', who: me", `{"port":80,"in":"conf.sls me"}`},
		{"renderer", "path: 'salt://env.sls', saltenv: dev", `{"dev_env":"dev"}`},
		{"renderer", "path: 'salt://env.sls?saltenv=dev'", `{"dev_env":"dev"}`},
		{"renderer", "path: '" + filepath.Join(base, "env.sls") + "'", `{"env":"base"}`},
		{"renderer", "string: 'a: {{ 1 + n }}', default_renderer: jinja, n: 2", "a: 3"},
	} {
		got, err := invoke(t, call, c.fun, c.kwargs)
		require.NoError(t, err, c.kwargs)
		assert.Equal(t, c.want, fmt.Sprint(got), "%s %s", c.fun, c.kwargs)
	}
}

func TestErrors(t *testing.T) {
	call, _ := newCall(t)
	for _, c := range []struct{ fun, kwargs, want string }{
		{"merge_all", "lst: [{}, 7]", "item 2: "},
		{"serialize", "serializer: toml, obj: {}", `no serializer "toml"`},
		{"serialize", "serializer: json, obj: {}, indent: 1000", "indent is more than 64"},
		{"deserialize", "serializer: json, stream_or_string: '{'", "line 1"},
		{"banner", "width: 4", "width is 4; want more than 4"},
		{"findup", "startpath: nowhere, filenames: a", `no "nowhere" to start from`},
		{"findup", "startpath: app, filenames: a", `none of ["a"] is in "app" or above it`},
		{"renderer", "", "give a path or a string"},
		{"renderer", "path: 'salt://none.sls'", "none.sls"},
		{"renderer", "path: 'salt://self.sls'", "renders nest more than 32 deep"},
	} {
		_, err := invoke(t, call, c.fun, c.kwargs)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestMarks(t *testing.T) {
	call, base := newCall(t)
	with := func(fun, name, text string, mark value.Mark) (value.Value, error) {
		result, err := call.Invoke(t.Context(), orchestrate.Module, "slsutil."+fun, value.List{}, value.NewMap(value.F(name, value.MarkedStr(text, mark))))
		return result.Value, err
	}
	_, err := with("renderer", "string", "{{ 1 }}", value.Outside)
	require.ErrorIs(t, err, guard.ErrOutside)
	_, err = with("renderer", "path", filepath.Join(base, "env.sls"), value.Outside)
	require.ErrorIs(t, err, guard.ErrOutside)
	_, err = with("file_exists", "path", "../x", value.Outside)
	require.ErrorIs(t, err, guard.ErrOutside)

	_, err = with("renderer", "string", "{{ hunter2 }}", value.Secret)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")

	got, err := with("renderer", "string", "[hunter2]", value.Secret)
	require.NoError(t, err)
	assert.Equal(t, value.Secret, value.Marks(got))
	got, err = with("banner", "title", "hello", value.Outside)
	require.NoError(t, err)
	assert.Equal(t, value.Outside, value.Marks(got))
}

func TestBanner(t *testing.T) {
	call, _ := newCall(t)
	got, err := invoke(t, call, "banner", "")
	require.NoError(t, err)
	assert.Equal(t, `
########################################################################
#                                                                      #
#              THIS FILE IS MANAGED BY SALT - DO NOT EDIT              #
#                                                                      #
# The contents of this file are managed by Salt. Any changes to this   #
# file may be overwritten automatically and without warning.           #
########################################################################`, fmt.Sprint("\n", got))

	got, err = invoke(t, call, "banner", `width: 23, commentchar: ' *', borderchar: '=-', blockstart: '/*', blockend: ' */', newline: True,
  title: Odd one, text: a verylongwordthatfitsnoline well-known hyphen-ated  words`)
	require.NoError(t, err)
	assert.Equal(t, `/*
 *====================*
 *                    *
 *      Odd one       *
 *                    *
 * a verylongwordthat *
 * fitsnoline well-   *
 * known hyphen-ated  *
 * words              *
 *====================*
 */
`, fmt.Sprint(got))
}
