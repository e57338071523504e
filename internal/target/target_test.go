package target

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/value"
)

const nodegroups = `
webs: 'web* and not G@site:west'
pair: [web1, db1]
commas: web2,db1
digits: 'web[0-9]'
nested: [N@pair, or, web2]
loop: N@loop or web1
`

func fleet(t *testing.T) []Facts {
	var fleet []Facts
	for id, grains := range valuetest.Map(t, `
web1: {role: web, site: east, tags: [edge, blue], ipv4: [10.0.0.1], ipv6: ['fd00::1']}
web2: {role: web, site: west, tags: [edge, green], ipv4: [10.0.1.1]}
db1: {role: db, site: east, tags: [primary]}
db2.example.com: {role: db, site: west, tags: []}
`).All() {
		pillar := value.NewMap(value.F("my", grains))
		fleet = append(fleet, Facts{ID: fmt.Sprint(id), Grains: grains.(value.Map), Pillar: func() value.Map { return pillar }})
	}
	return fleet
}

func parse(t *testing.T, kind, expr string) (*Target, error) {
	var v value.Value = value.Str(expr)
	if strings.HasPrefix(expr, "- ") {
		v = valuetest.YAML(t, expr)
	}
	return Parse(calltest.Marked(v), kind, valuetest.Map(t, nodegroups))
}

func TestMatch(t *testing.T) {
	for _, c := range []struct{ kind, expr, want string }{
		{"", "web?", "web1 web2"},
		{"glob", "db2", ""},
		{"glob", "«web»*", "web1 web2"},
		{"list", "web2, db1", "web2 db1"},
		{"list", "- web1\n- «db*,db1»", "web1"},
		{"pcre", "db", "db1 db2.example.com"},
		{"pcre", "example|1", ""},
		{"pcre", "(?!web).*1$", "db1"},
		{"pcre", "«db2.example.com»$", "db2.example.com"},
		{"pcre", `«db2\.example»`, "db2.example.com"},
		{"pcre", "«...1»", ""},
		{"grain", "site:EA*", "web1 db1"},
		{"grain", "tags:«green»", "web2"},
		{"grain_pcre", "tags:(?:BLUE|primary)", "web1 db1"},
		{"pillar", "my:role:d*", "db1 db2.example.com"},
		{"pillar_pcre", `my:site:\Dest`, "web2 db2.example.com"},
		{"pillar_exact", "my:role:w*", ""},
		{"pillar_exact", "my:role:web", "web1 web2"},
		{"ipcidr", "10.0.0.0/16", "web1 web2"},
		{"ipcidr", "«10.0.1.1»", "web2"},
		{"ipcidr", "fd00::/8", "web1"},
		{"nodegroup", "webs", "web1"},
		{"nodegroup", "commas", "web2 db1"},
		{"nodegroup", "digits", "web1 web2"},
		{"nodegroup", "nested", "web1 web2 db1"},
		{"compound", "web2 or G@role:db and G@site:east", "web2 db1"},
		{"compound", "( web2 or G@role:db ) and G@site:west", "web2 db2.example.com"},
		{"compound", "not L@web1,db1", "web2 db2.example.com"},
		{"compound", "web* not web1", "web2"},
		{"compound", "not N@nested", "db2.example.com"},
		{"compound", "G;@ipv6;fd00::1 or I@my:tags:primary", "web1 db1"},
		{"compound", "- S@10.0.0.0/8\n- and\n- G@site:«west»", "web2"},
	} {
		target, err := parse(t, c.kind, c.expr)
		require.NoError(t, err, c.expr)
		var ids []string
		for _, facts := range fleet(t) {
			if target.Match(facts) {
				ids = append(ids, facts.ID)
			}
		}
		assert.Equal(t, c.want, strings.Join(ids, " "), "%s %s", c.kind, c.expr)
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct{ kind, expr, want string }{
		{"grains", "a:b", `closest is "grain"`},
		{"glob", "- a\n- b", "tgt_type: list"},
		{"pcre", "«»", "empty"},
		{"pcre", "web(", "not a regular expression"},
		{"grain", "role", "want key:value"},
		{"grain_pcre", "role:(", "not a regular expression"},
		{"ipcidr", "10.0.0.0/33", "want an IP address"},
		{"nodegroup", "web", `closest is "webs"`},
		{"nodegroup", "loop", "includes itself"},
		{"compound", " ", "empty"},
		{"compound", "web1 web2", `want "and" or "or"`},
		{"compound", "or web1", "want a target"},
		{"compound", "web1 and", "ends with an operator"},
		{"compound", "( web1", "not closed"},
		{"compound", "not (web1 or web2)", "needs spaces"},
		{"compound", "R@%web", `unknown type "range"`},
		{"compound", strings.Repeat("( ", 1000), "levels deep"},
	} {
		_, err := parse(t, c.kind, c.expr)
		assert.ErrorContains(t, err, c.want, "%s %s", c.kind, c.expr)
	}
}

func TestOutsideTextCannotWiden(t *testing.T) {
	for kind, exprs := range map[string][]string{
		"glob":       {"«*»", "web«[12]»", "web[«!1»]", "web[«0-9»]"},
		"list":       {"«web1,web2»"},
		"pcre":       {"«.*»", "«a|b»", `«\w»`},
		"grain":      {"role:«*»", "«role:web»", "«*»:web", "users:«ann:shell»"},
		"grain_pcre": {"role:«.+»"},
		"ipcidr":     {"«0.0.0.0/0»"},
		"compound":   {"«a or b»", "«not» web1", "«G@»role:web", "«N@webs»", "L@«a,b»", "G@role:«w*»", "- «not»\n- web1"},
	} {
		for _, expr := range exprs {
			_, err := parse(t, kind, expr)
			assert.ErrorIs(t, err, guard.ErrOutside, "%s %s", kind, expr)
		}
	}
}

func TestWhatATargetNeeds(t *testing.T) {
	for expr, want := range map[string]string{
		"web1": "[web1] true false", "L@b,a,b": "[b a] true false", "N@pair": "[web1 db1] true false",
		"web*": "[] false false", "not web1": "[] false false", "web1 and not I@a:b": "[] false true",
	} {
		target, err := parse(t, "compound", expr)
		require.NoError(t, err)
		ids, literal := target.IDs()
		assert.Equal(t, want, fmt.Sprint(ids, literal, target.UsesPillar()), expr)
	}
}

func TestTop(t *testing.T) {
	envs, err := Top(valuetest.YAML(t, `
include: [other]
base:
  'web*': [{order: 1}, late, common]
  '*': common
  'role:web': [{match: grain}, by_grain, {dev: borrowed}]
  'G@role:db': [never]
  web1:
    - subfilter: {'G@site:east': [east], 'G@site:west': [never]}
  web2:
dev:
  pair: [{match: nodegroup}, {ignore_missing: true}, maybe]
`), fleet(t)[0], valuetest.Map(t, nodegroups))
	require.NoError(t, err)
	var picked []string
	for _, env := range envs {
		for _, sls := range env.SLS {
			picked = append(picked, fmt.Sprint(env.Name, " ", sls.Name, " ", sls.IgnoreMissing))
		}
	}
	assert.Equal(t, []string{"base common false", "base by_grain false", "base east false", "base late false", "dev borrowed false", "dev maybe true"}, picked)
}

func TestTopFaultsHaveAPlace(t *testing.T) {
	for text, want := range map[string]string{
		"[a]":                            "[]",
		"base: [a]":                      `["base"]`,
		"base: {a b: [x]}":               `["base","a b"]`,
		"base: {a: {x: y}}":              `["base","a"]`,
		"base: {'*': [ok, 'roles.«*»']}": `["base","*",1]`,
	} {
		_, err := Top(calltest.Marked(valuetest.YAML(t, text)), Facts{ID: "web1"}, value.Map{})
		var fault *TopError
		require.ErrorAs(t, err, &fault, text)
		assert.Equal(t, want, value.NewList(fault.Path...).String(), text)
	}
}
