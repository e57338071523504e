package highstate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// expect checks that the messages are those that t.sls marks with "### text", each on its line.
func expect(t *testing.T, tree files, messages string) {
	t.Helper()
	got := strings.Split(messages, "\n")
	marked := 0
	for i, line := range strings.Split(tree["t.sls"], "\n") {
		if _, want, ok := strings.Cut(line, "### "); ok {
			assert.Contains(t, messages, fmt.Sprintf("t.sls:%d: %s", i+1, want))
			marked++
		}
	}
	assert.Len(t, got, marked)
}

func TestErrors(t *testing.T) {
	for name, sls := range map[string]string{
		"declarations": `
80: x.f                  ### id 80 is
word: nothing            ### step "word" is a string; want a state function
colon:
  x.f:                   ### step "colon": x.f has no arguments, so leave out the colon
dashes:
  x.f:                   ### step "dashes": the arguments of x.f must be a list
    name: a
twice:
  x.f: []
  x.g: []                ### step "twice" uses the x family twice
items:
  x.f:
    - name:a             ### step "items": argument "name:a" has no value
    - 7                  ### step "items": an argument is
    - on: 1              ### step "items": the name of argument true is
    - names: a           ### step "items": names must be a list, not a string
    - require: a         ### step "items": require must be a list
    - watch: [x.f: a]    ### step "items": watch names a family, not a function: write "x" for "x.f"
    - onfail: [[a]]      ### step "items": onfail: ["a"] does not name a step`,
		"directives": `
include:
  - absent               ### no SLS "absent" in saltenv "base": looked for absent.sls and absent/init.sls
  - none.*               ### no SLS in saltenv "base" matches "none.*"
  - ...up                ### include: "...up" reaches above the top of the tree
  - a/../../b            ### "a/../../b" is not an SLS name
  - [a]                  ### include:
extend: [a]              ### extend must be a map of ids
exclude:
  - file: a              ### cannot exclude {"file":"a"}`,
		"not a map": `- a       ### the file renders to a list`,
		"chunks": `
extend:
  wbe: {x: []}           ### cannot extend "wbe": no included file declares it; closest is "web"
web:
  x: [name: a]           ### step "web" names the family x, but no function in it
many:
  x.f:
    - names:
      - [a]              ### step "many": names:`,
		"links": `
a: {x.f: [require: [b]]} ### steps wait for each other in a circle: "a" -> "b" -> "c" -> "a"
b: {x.f: [watch: [c]]}
c: {x.f: [require: [a], onfail: [a]]}
me: {x.f: [require: [me]]} ### steps wait for each other in a circle: "me" -> "me"
pusher:
  x.f:
    - names: [p, q]
    - watch_in: [x: gone] ### step "pusher" has watch_in on unknown step "gone"`,
	} {
		t.Run(name, func(t *testing.T) {
			tree := files{"t.sls": sls}
			_, err := tree.link(t, "", "")
			require.Error(t, err)
			expect(t, tree, err.Error())
		})
	}
}

func TestDuplicateIDNamesBothFiles(t *testing.T) {
	_, err := files{"t.sls": "include: [lib]\nsame: x.f", "lib.sls": "\n\nsame: y.f"}.load(t, "")
	assert.EqualError(t, err, `lib.sls:3: id "same" is already declared at t.sls:2; ids must be unique across files`)
}

func TestFaultsAndWarningsStayWithTheirSteps(t *testing.T) {
	tree := files{"t.sls": `
exclude: [id: gone]
db: x.f
gone: x.f
web:
  x.f:
    - require: [bd]      ### step "web" requires unknown step "bd"; closest is "db"
    - watch: [y: db]     ### step "web" has watch on "db" in the y family, but that step is in the x family
    - onfail: [sls: lib] ### step "web" has onfail on the SLS "lib", which has no steps in this run
    - onchanges: [gone]  ### step "web" has onchanges on step "gone", which is excluded
    - listen: [x: none]  ### step "web" has listen on unknown step "none"
slips:
  x.f:
    - name: 80           ### step "slips": its name is
    - use: [none]        ### step "slips" has use on unknown step "none"
    - require_in: [none] ### step "slips" has require_in on unknown step "none"`}
	nodes, err := tree.link(t, "", "")
	require.NoError(t, err)
	require.Equal(t, "db web slips web!", outline(nodes))
	require.NoError(t, errors.Join(nodes[0].Fault, nodes[2].Fault))
	expect(t, tree, errors.Join(nodes[1].Fault, nodes[3].Fault).Error()+"\n"+strings.Join(nodes[2].Warnings, "\n"))
}

func TestOutsideTextIsRefused(t *testing.T) {
	for _, c := range []struct{ x, sls, want string }{
		{"x.f", "a: {{ x }}", "would choose the function"},
		{"f", "a:\n  x.{{ x }}: []", "would choose the function"},
		{"f", "a:\n  x:\n    - {{ x }}", "would choose the function"},
		{"unless", "a:\n  x.f:\n    - {{ x }}: id", "would name a global argument"},
		{"require_in", "a:\n  x.f:\n    - names:\n      - n:\n        - {{ x }}: [a]", "would name a global argument"},
		{"runas", "a:\n  x.f:\n    - {{ x }}: root", "would name a global argument"},
		{"*", "include:\n  - app.{{ x }}", "| trusted"},
		{".lib", "include:\n  - {{ x }}", "would make the name relative"},
		{"../lib", "include:\n  - app.{{ x }}", "is not an SLS name"},
		{"*", "exclude:\n  - sls: {{ x }}", "| trusted"},
	} {
		_, err := files{"t.sls": c.sls, "lib.sls": "l: x.f", "app/a.sls": "l: x.f"}.link(t, c.x, "")
		assert.ErrorContains(t, err, c.want, c.sls)
	}
}

func TestOutsideTextIsOnlyAnID(t *testing.T) {
	for _, x := range []string{"*", "include", "__sls__", "[ab]"} {
		nodes, err := files{"t.sls": "last:\n  x.f:\n    - require:\n      - x: {{ x }}\na: x.f\n{{ x }}: x.f"}.link(t, x, "")
		require.NoError(t, err)
		assert.Equal(t, x+" last/require[0] a", outline(nodes))
	}
	nodes, err := files{"t.sls": "web1: x.f\nb:\n  x.f:\n    - require:\n      - web{{ x }}"}.link(t, "*", "")
	require.NoError(t, err)
	assert.ErrorContains(t, nodes[1].Fault, "| trusted")
}

func TestTooManyTies(t *testing.T) {
	_, err := files{"t.sls": "a: {x.f: [names: {{ range(1500) | list }}]}\nb: {x.f: [names: {{ range(1500) | list }}, require: [a]]}"}.link(t, "", "")
	assert.ErrorContains(t, err, `step "b" takes the run past the limit of 2000000 ties`)
}
