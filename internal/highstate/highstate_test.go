package highstate_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// files is a tree. A name outside the saltenv base starts with "env:".
type files map[string]string

func key(env, name string) string { return strings.TrimPrefix(env+":"+name, "base:") }

func (f files) Load(_ context.Context, env, name string) (renderers.Source, error) {
	text, ok := f[key(env, name)]
	if !ok {
		return renderers.Source{}, fs.ErrNotExist
	}
	return renderers.Source{Name: name, Text: text}, nil
}

func (f files) Glob(_ context.Context, env, pattern string) (names []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if glob.Match(key(env, pattern), name) {
			names = append(names, strings.TrimPrefix(name, env+":"))
		}
	}
	return names, nil
}

// load renders the SLS t. Its templates see the outside text x.
func (f files) load(t *testing.T, x string) (*highstate.High, error) {
	loader := highstate.Loader{Renderer: renderers.New(renderers.Options{}), Scope: func(env string, extra value.Map) renderers.Scope {
		return renderers.Scope{Files: f, Env: env, Vars: extra.With("x", value.MarkedStr(x, value.Outside))}
	}}
	return loader.Load(t.Context(), highstate.Selection{Env: "base", Mods: []string{"t"}})
}

func (f files) link(t *testing.T, x, id string) ([]*highstate.Node, error) {
	high, err := f.load(t, x)
	if err != nil {
		return nil, err
	}
	low, err := high.Chunks()
	if err != nil {
		return nil, err
	}
	return low.Link(id)
}

// outline gives each node's name, with ? for a probe, ! for a listener, and its links.
func outline(nodes []*highstate.Node) string {
	words := make([]string, len(nodes))
	for i, n := range nodes {
		words[i] = n.Name.Text() + []string{"", "?", "!"}[n.Role]
		for _, link := range n.Links {
			words[i] += fmt.Sprint("/", link.Kind, link.Nodes)
		}
	}
	return strings.Join(words, " ")
}

func TestOutline(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"declaration forms": {files{"t.sls": "a: x.f\nb: {x.f: []}\nc: {x: [f, name: d, ~]}\ne: {x.f: [name: e1], y.f: [name: e2]}\n__notes: anything"}, "a b d e1 e2"},
		"an empty file":     {files{"t.sls": "{# nothing #}"}, ""},
		"CRLF and a BOM":    {files{"t.sls": "\ufeffa:\r\n  x.f:\r\n    - name: é  \r\nb: x.f"}, "é b"},
		"includes come first, once": {files{
			"t.sls": "include: [app, lib]\nt: x.f", "lib.sls": "include: [t]\nlib: x.f",
			"app/init.sls": "include: [.sub.deep, ..lib]\napp: x.f", "app/sub/deep.sls": "include: [..near, app.init]\ndeep: x.f", "app/near.sls": "near: x.f",
		}, "near deep lib app t"},
		"a file wins over a folder": {files{"t.sls": "file: x.f", "t/init.sls": "folder: x.f"}, "file"},
		"include by glob":           {files{"t.sls": "include: ['app.*']", "app/b/init.sls": "b: x.f", "app/a.sls": "a: x.f", "app/init.sls": "no: x.f", "app/v1.2.sls": "dot: x.f"}, "a b"},
		"include from another env":  {files{"t.sls": "include: [dev: lib]", "lib.sls": "base: x.f", "dev:lib.sls": "include: [more]\ndev: x.f", "dev:more.sls": "more: x.f"}, "more dev"},
		"order": {files{"t.sls": `
last: {x.f: [order: last]}
minus1: {x.f: [order: -1]}
minus2: {x.f: [order: -2]}
big: {x.f: [order: 20000]}
z: x.f
a: x.f
tie_b: {x.f: [order: 2]}
tie_a: {x.f: [order: 2]}
first: {x.f: [order: first]}`}, "first tie_a tie_b z a big minus2 minus1 last"},
		"names": {files{"t.sls": "after: {x.f: [require: [many]]}\nmany: {x.f: [names: [z, 7, {a: [require: [own]]}, z]]}\nown: x.f"}, "z 7 own a/require[2] after/require[0 1 3]"},
		"every way to name a step": {files{"lib.sls": "l: {x.f: [order: last]}", "t.sls": `
include: [lib]
all: {x.f: [require: [x: id, y: name, bare, sls: 'l?b', 'w*', id: '[ -f x ]']]}
w2: x.f
w1: y.f
bare: x.f
other: {y.f: [name: name]}
id: x.f
'[ -f x ]': x.f`}, "id name bare l w2 w1 [ -f x ] all/require[0 1 2 3 4 5 6]"},
		"kinds are pulled in Salt's order": {files{"t.sls": "s: {x.f: [onchanges: [a], onfail_all: [b], watch: [c], require: [d]]}\na: x.f\nb: x.f\nc: x.f\nd: x.f"}, "d c b a s/onchanges[3]/onfail_all[2]/require[0]/watch[1]"},
		"reversed requisites": {files{"lib.sls": "l1: x.f\nl2: x.f", "t.sls": `
include: [lib]
a: {x.f: [require_in: [sls: lib]]}
b: {x.f: [watch_in: {x: l1}, onfail_in: ['l*2']]}`}, "a b l1/require[0]/watch[1] l2/onfail[1]/require[0]"},
		"prereq":                                 {files{"t.sls": "t: {x.f: [require: [r], prereq_in: [a]]}\na: x.f\nb: {x.f: [prereq: [t]]}\nr: x.f"}, "r t?/require[0] a/prereq[1] b/prereq[1] t/prerequired[2 3]/require[0]"},
		"prereqs go in the order written":        {files{"t.sls": "t: {x.f: [prereq_in: [b]]}\na: {x.f: [prereq: [t]]}\nb: x.f"}, "t? b/prereq[0] a/prereq[0] t/prerequired[1 2]"},
		"a chain of prereqs":                     {files{"t.sls": "a: {x.f: [prereq: [b]]}\nb: {x.f: [prereq: [c]]}\nc: x.f"}, "c? b?/prereq[0] a/prereq[1] b/prereq[0]/prerequired[2] c/prerequired[3]"},
		"prereq of steps that need each other":   {files{"t.sls": "pkg: x.f\nconf: {x.f: [require: [pkg]]}\ndrain: {x.f: [prereq: [pkg, conf]]}"}, "pkg? conf? drain/prereq[0 1] pkg/prerequired[2] conf/prerequired[2]/require[3]"},
		"prereq of a step that needs this later": {files{"t.sls": "drain: {x.f: [prereq: [conf]]}\nconf: {x.f: [require: [mid]]}\nmid: {x.f: [require: [drain]]}"}, "conf? drain/prereq[0] mid/require[1] conf/prerequired[1]/require[2]"},
		"listen":                                 {files{"t.sls": "a: x.f\nb: {x.f: [listen: [c]]}\nc: {x.f: [listen_in: [x: a, b]]}"}, "a b c b!/listen[2] a!/listen[2]"},
		"extend": {files{"lib.sls": "a: {x.f: [name: old, require: [r1]]}\nb: {x.f: [names: [b1, b2]]}\nc: {x.f: [name: /c]}", "t.sls": `
include: [lib]
extend:
  a: {x: [name: new, require: [r2]], y.f: [name: added]}
  b: {x.g: [name: only]}
  /c: {x: [watch: [r2]]}
r2: x.f
r1: x.f`}, "r1 r2 new/require[0 1] only /c/watch[1] added"},
		"exclude": {files{"a/one.sls": "one: x.f\nextend: {kept: {x: [name: renamed]}}", "t.sls": `
include: [a.one]
exclude: [id: gone, sls: 'a.*']
gone: {x.f: [require_in: [kept]]}
kept: {x.f: [require_in: [x: one]]}`}, "kept"},
	} {
		t.Run(name, func(t *testing.T) {
			nodes, err := c.files.link(t, "", "")
			require.NoError(t, err)
			assert.Equal(t, c.want, outline(nodes))
			for _, n := range nodes {
				require.NoError(t, n.Fault)
				assert.Empty(t, n.Warnings)
			}
		})
	}
}

func TestOnlyOneID(t *testing.T) {
	tree := files{"t.sls": "a: x.f\nweb: {x.f: [require: [c], listen: [c]]}\nc: x.f\nd: {x.f: [require_in: [c]]}"}
	nodes, err := tree.link(t, "", "web")
	require.NoError(t, err)
	assert.Equal(t, "d c/require[0] web/require[1]", outline(nodes))

	_, err = tree.link(t, "", "wbe")
	assert.EqualError(t, err, `no step has the id "wbe"; closest is "web"`)
}

func TestUse(t *testing.T) {
	high, err := files{"t.sls": `
model: {x.f: [name: m, cwd: /m, user: u, require: [given], use_in: [given], order: 1]}
own: {x.f: [cwd: /own, use: [x: model]]}
second_hand: {x.f: [use: [own]]}
given: x.f`}.load(t, "")
	require.NoError(t, err)
	low, err := high.Chunks()
	require.NoError(t, err)
	var got []string
	for _, chunk := range low.Value().All() {
		got = append(got, chunk.(value.Map).Without("state", "fun", "__sls__", "__env__", "__id__", "use", "use_in").String())
	}
	assert.Equal(t, []string{
		`{"name":"m","cwd":"/m","user":"u","require":["given"],"order":1}`,
		`{"name":"own","cwd":"/own","order":10000,"user":"u"}`,
		`{"name":"second_hand","order":10001,"cwd":"/own"}`,
		`{"name":"given","order":10002,"cwd":"/m","user":"u"}`,
	}, got)
}

func TestHighDataReadsBack(t *testing.T) {
	high, err := files{"lib.sls": "a: x.f\nb: x.f", "t.sls": "include: [lib]\nextend: {a: {x: [name: n]}}\nexclude: [id: b]\nc: {x.f: [k: v]}"}.load(t, "")
	require.NoError(t, err)
	assert.JSONEq(t, `{"x":[{"k":"v"},"f",{"order":10002}],"__sls__":"t","__env__":"base"}`, fmt.Sprint(high.Value().Get("c")))

	again, err := highstate.FromData(high.Value(), "other", value.Map{})
	require.NoError(t, err)
	low, err := again.Chunks()
	require.NoError(t, err)
	nodes, err := low.Link("")
	require.NoError(t, err)
	assert.Equal(t, "n c", outline(nodes))
	assert.Equal(t, []string{"lib", "t"}, low.Files())
}
