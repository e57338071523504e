package file_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/apply"
	"github.com/natron/natron/orchestrate"
)

// apply runs an SLS file, in which @/ is the lab's folder, and no step may fail.
func (l *lab) apply(sls string) {
	l.tb.Helper()
	l.put("base/t.sls", strings.ReplaceAll(sls, "@/", l.root+"/"))
	plan, err := l.Compile(l.tb.Context(), orchestrate.CompileOptions{Mods: []string{"t"}})
	require.NoError(l.tb, err)
	run := apply.Run(l.tb.Context(), &l.Call, plan)
	for i := range plan.Steps {
		result := run.Step(i).Result
		require.NotEqual(l.tb, orchestrate.Failed, result.Verdict, result.Comment)
	}
}

// below lists what is in a folder, at any depth.
func (l *lab) below(dir string) string {
	var names []string
	require.NoError(l.tb, fs.WalkDir(os.DirFS(l.root+"/"+dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return strings.Join(names[1:], " ")
}

func TestCleanSparesRequiredStates(t *testing.T) {
	const cleaner = "clean: {file.directory: [name: @/d, clean: true, require: [file: it]]}\n"
	for name, c := range map[string]struct{ sls, want, opts string }{
		"by id":      {sls: cleaner + "it: {file.managed: [name: @/d/sub/old]}", want: "sub sub/old"},
		"names":      {sls: cleaner + "it: {file.managed: [names: [@/d/a, @/d/b]]}", want: "a b"},
		"a folder":   {sls: cleaner + "it: {file.directory: [name: @/d/sub/]}", want: "sub sub/old"},
		"the folder": {sls: cleaner + "it: {file.directory: [name: @/d]}", want: "stray sub sub/old"},
		"its parent": {sls: cleaner + "it: {file.directory: [name: @/]}"},
		"a link":     {sls: cleaner + "it: {file.symlink: [name: @/d/l, target: @/base]}", want: "l"},
		"a recurse": {
			sls:  cleaner + "it: {file.recurse: [name: @/d/sub, source: 'salt://r', saltenv: dev, exclude_pat: old]}",
			want: "sub sub/dev",
		},
		"a recurse from above": {sls: cleaner + "it: {file.recurse: [name: @/, source: 'salt://up']}", want: "x"},
		"other requisites": {
			sls: "clean: {file.directory: [name: @/d, clean: true, watch: [file: '*/b']]}\n" +
				"@/d/a: {file.managed: [require_in: [clean]]}\n@/d/b: file.managed",
			want: "a b",
		},
		"not required": {sls: "@/d/a: file.managed\nclean: {file.directory: [name: @/d, clean: true]}"},
		"disabled":     {sls: "it: {file.managed: [name: @/d/a]}\n" + cleaner, opts: "disabled_requisites: require", want: "a"},
		"by a recurse": {
			sls:  "clean: {file.recurse: [name: @/d, source: 'salt://r', clean: true, require: [it]]}\nit: {file.managed: [name: @/d/a]}",
			want: "a base",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.Opts = l.parse(c.opts)
			for _, name := range []string{"d/stray", "d/sub/old", "base/r/base", "dev/r/dev", "dev/r/old", "base/up/d/x"} {
				l.put(name, "")
			}
			l.apply(c.sls)
			assert.Equal(t, c.want, l.below("d"))
		})
	}
}

func TestFurtherArgumentsAreVariables(t *testing.T) {
	l := newLab(t)
	l.put("base/conf", "{{ node }} {{ a }} {{ b }}")
	l.apply("@/conf: {file.managed: [source: 'salt://conf', template: jinja, node: 1, a: 1, b: 1, defaults: {a: 2, b: 2}, context: {b: 3}]}")
	assert.Equal(t, "1 2 3", l.get("conf"))

	for args, want := range map[string]string{
		"port: 80":                        `unknown argument "port"`,
		"contnets: x":                     `unknown argument "contnets"; closest is "contents"`,
		"template: jinja, makedir: true":  `closest is "makedirs"`,
		"template: jinja, mdoe: 600":      `closest is "mode"`,
		"template: jinja, Group: root":    `closest is "group"`,
		"template: jinja, requires: [x]":  `closest is "require"`,
		"template: jinja, watch-in: [x]":  `closest is "watch_in"`,
		"template: jinja, signature: sig": `does not support Salt's argument "signature"`,
	} {
		assert.Contains(t, l.state("managed", "name: @/other, "+args).Comment.Text(), want)
	}
	assert.NoFileExists(t, l.root+"/other")

	l.apply("@/gated: {file.managed: [onlyif: test -f conf, cwd: @/]}")
	assert.FileExists(t, l.root+"/gated", "cwd is for the condition")
}

func TestAdditionsEndInANewline(t *testing.T) {
	l := newLab(t)
	for args, want := range map[string]string{
		"append text: two":        "one\ntwo\n",
		"append text: one":        "one",
		"append text: [one, two]": "one\ntwo\n",
		"replace pattern: two, repl: two, append_if_not_found: true":                           "one\ntwo\n",
		"blockreplace content: two, marker_start: S, marker_end: E, append_if_not_found: true": "one\nS\ntwo\nE\n",
	} {
		l.put("f", "one")
		fun, rest, _ := strings.Cut(args, " ")
		l.state(fun, "name: @/f, "+rest)
		assert.Equal(t, want, l.get("f"), args)
	}
}
