package reactor_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func compile(t *testing.T, yaml string) (*reactor.Rules, error) {
	var rules []reactor.Rule
	for _, entry := range valuetest.YAML(t, yaml).(value.List).All() {
		rule, err := reactor.ParseRule(entry)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return reactor.Compile(rules...)
}

func find(name string) ([]reactor.File, error) {
	switch name {
	case "/srv/*.sls":
		return []reactor.File{{Name: "/srv/a.sls", Path: "/srv/a.sls"}, {Name: "/srv/b.sls", Path: "/srv/b.sls"}}, nil
	case "/none/*":
		return nil, errors.New("no file matches")
	}
	return []reactor.File{{Name: name, Path: strings.Replace(name, "salt://", "/srv/", 1)}}, nil
}

func match(t *testing.T, rules, tag, data string) []reactor.Match {
	compiled, err := compile(t, rules)
	require.NoError(t, err)
	return compiled.Match(reactor.Event{ID: "e1", Tag: tag, Data: valuetest.Map(t, data)}, time.Time{}, find)
}

func TestAFileThatSaltRulesShareReactsOnce(t *testing.T) {
	matches := match(t, `
- app/*: [salt://a.sls, /none/*]
- '*/deployed': /srv/*.sls
- app/other: [salt://c.sls]
- {name: named, tag: [x, app/*], react: salt://a.sls}`, "app/web/deployed", "{}")
	assert.Equal(t, []reactor.Match{
		{Rule: "app/*", Outcome: reactor.Ran, Files: []string{"salt://a.sls"}},
		{Rule: "app/*", Outcome: reactor.Failed, Files: []string{"/none/*"}, Detail: "no file matches"},
		{Rule: "*/deployed", Outcome: reactor.Ran, Files: []string{"/srv/b.sls"}},
		{Rule: "named", Outcome: reactor.Ran, Files: []string{"salt://a.sls"}},
	}, matches)
}

func TestConditionsAndPillar(t *testing.T) {
	matches := match(t, `
- {name: yes_, tag: push, when: 'data.ref == "main"', orchestrate: deploy, pillar: {sha: "$[[ data.sha ]]", by: "$[[ event.id ]]"}}
- {name: no_, tag: push, when: 'data.ref == "dev"', orchestrate: deploy}
- {name: broken, tag: push, when: 'data.size > 3', orchestrate: deploy}
- {name: trusting, tag: push, orchestrate: deploy, pillar: {sha: "$[[ data.sha ]]"}, trust_event_text: true}`,
		"push", "{ref: main, sha: '0123'}")
	require.Len(t, matches, 4)
	assert.Equal(t, []string{"deploy"}, matches[0].Orchestrate)
	assert.Equal(t, value.MarkedStr("0123", value.Outside), matches[0].Pillar.Get("sha"))
	assert.Equal(t, value.Str("e1"), matches[0].Pillar.Get("by"))
	assert.Equal(t, reactor.Match{Rule: "no_", Outcome: reactor.ConditionFalse, Detail: `data.ref == "dev", where data.ref is "main"`}, matches[1])
	assert.Equal(t, reactor.Failed, matches[2].Outcome)
	assert.Contains(t, matches[2].Detail, "when: `data.size > 3`")
	assert.Equal(t, value.Str("0123"), matches[3].Pillar.Get("sha"))
}

func TestBadRules(t *testing.T) {
	for rules, want := range map[string]string{
		"[just text]":                                                "a rule is a map",
		"[{a/*: {b: c}}]":                                            "a/*: the reaction files: got",
		"[{name: a, tag: t, orchestrat: x}]":                         `orchestrat: unknown key; closest is "orchestrate"`,
		"[{a/*: [x.sls], b/*: [y.sls]}]":                             "a/*: unknown key; the keys are name, tag",
		"[{name: a, tag: t}]":                                        `rule "a" starts nothing`,
		"[{tag: t}]":                                                 "starts nothing",
		"[{react: x, when: data.a}]":                                 "tag: the rule tests events, but has no tag",
		"[{tag: t, orchestrate: x, react: y}]":                       "either orchestrate or react",
		"[{tag: t, orchestrate: x, pillar: 3}]":                      "pillar: got 3, want a map",
		"[{tag: t, react: x, when: 'dat.a'}]":                        `when: ` + "`dat.a`" + `: unknown name "dat"`,
		"[{name: a, tag: t, react: x}, {name: a, tag: u, react: y}]": `another rule is called "a"`,
	} {
		_, err := compile(t, rules)
		assert.ErrorContains(t, err, want, rules)
	}
}

func TestTheIndexFindsWhatAScanWould(t *testing.T) {
	valuetest.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringMatching(`([ab/*?\]\[]|\[!?ab?\]){1,5}`), 1, 20).Draw(t, "patterns")
		rules := make([]reactor.Rule, len(patterns))
		for i, pattern := range patterns {
			rules[i] = reactor.Rule{Name: fmt.Sprint(i), Tags: []string{pattern}, Orchestrate: []string{"x"}}
		}
		compiled, err := reactor.Compile(rules...)
		require.NoError(t, err)
		tag := rapid.StringMatching(`[ab/\[\]]{1,5}`).Draw(t, "tag")
		var want, got []string
		for i, pattern := range patterns {
			if glob.Match(pattern, tag) {
				want = append(want, fmt.Sprint(i))
			}
		}
		for _, m := range compiled.Match(reactor.Event{Tag: tag}, time.Time{}, nil) {
			got = append(got, m.Rule)
		}
		require.Equal(t, want, got)
	})
}

func BenchmarkMatch(b *testing.B) {
	for _, n := range []int{10, 10_000} {
		b.Run(fmt.Sprint(n, " rules"), func(b *testing.B) {
			rules := make([]reactor.Rule, n)
			for i := range rules {
				shape := []string{"salt/netapi/hook/app%d", "salt/netapi/hook/team%d/*", "salt/beacon/*/check%d"}[i%3]
				rules[i] = reactor.Rule{Name: fmt.Sprint(i), Tags: []string{fmt.Sprintf(shape, i)}, Orchestrate: []string{"x"}}
			}
			compiled, err := reactor.Compile(rules...)
			require.NoError(b, err)
			for b.Loop() {
				if len(compiled.Match(reactor.Event{Tag: "salt/netapi/hook/team4/push"}, time.Time{}, nil)) != 1 {
					b.Fatal("one rule should match")
				}
			}
		})
	}
}
