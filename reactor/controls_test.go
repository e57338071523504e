package reactor_test

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func TestEachTreatsItemsAsEvents(t *testing.T) {
	const rule = `[{name: r, tag: t, each: data.alerts, when: 'item.on', key: item.host, pillar: {host: "$[[ item.host ]]"}, orchestrate: x}]`
	var got []string
	for _, m := range match(t, rule, "t", "{alerts: [{host: a, 'on': true}, {host: b}, {host: [c], 'on': 1}]}") {
		got = append(got, fmt.Sprint(m.Outcome, " ", m.Key, " ", m.Pillar))
	}
	assert.Equal(t, []string{`ran a {"host":"a"}`, "condition false  {}", `ran ["c"] {"host":["c"]}`}, got)
	assert.Contains(t, match(t, rule, "t", "{alert: []}")[0].Detail, `data.alerts does not exist (closest is "alert")`)
	assert.Equal(t, reactor.Failed, match(t, rule, "t", "{alerts: 3}")[0].Outcome)
}

func TestASecretKeyIsHashed(t *testing.T) {
	rules, err := compile(t, "[{name: r, tag: t, key: data.token, throttle: 1m, orchestrate: x}]")
	require.NoError(t, err)
	event := reactor.Event{Tag: "t", Data: value.NewMap(value.F("token", value.MarkedStr("hunter2", value.Secret)))}
	assert.Regexp(t, `^sha256:[0-9a-f]{32}$`, rules.Match(event, time.Time{}, nil)[0].Key)
}

func TestTriggerChecksParameters(t *testing.T) {
	rules, err := compile(t, `
- name: patch
  tag: hook
  when: data.ok
  pillar: {version: "v$[[ data.version ]]", fixed: 1}
  params:
    group: {type: string, default: web, choices: [web, db]}
    version: string
    count: {type: int, default: 2}
    hosts: {type: list, required: false}
  key: params.group
  orchestrate: x`)
	require.NoError(t, err)
	trigger := func(params string) (reactor.Event, error) {
		return rules.Trigger("patch", valuetest.Map(t, params), "ada")
	}

	event, err := trigger("{version: '1.10', count: '7', hosts: 'a, b,'}")
	require.NoError(t, err)
	m := rules.Match(event, time.Time{}, nil)[0]
	assert.JSONEq(t, `{"fixed": 1, "version": "1.10", "count": 7, "hosts": ["a", "b"], "group": "web"}`, m.Pillar.String())
	assert.Equal(t, "web", m.Key)
	assert.Zero(t, value.Marks(m.Pillar), "an operator typed it")

	for params, want := range map[string]string{
		"{version: a, gruop: db}": `no parameter "gruop"; closest is "group"`,
		"{version: a, group: x}":  `parameter "group": got "x", want one of ["web","db"]`,
		"{version: a, count: x}":  `parameter "count": got "x", want a whole number`,
		"{}":                      `parameter "version" is missing`,
	} {
		_, err := trigger(params)
		require.ErrorContains(t, err, want)
	}
	_, err = rules.Trigger("path", value.Map{}, "ada")
	require.ErrorContains(t, err, `closest is "patch"`)

	event.Source = "api"
	assert.Empty(t, rules.Match(event, time.Time{}, nil), "a sender cannot trigger by the tag")
}

func TestAMissingParameterNamesItsExpression(t *testing.T) {
	rules, err := compile(t, "[{name: r, tag: t, orchestrate: x, params: {v: }, pillar: {v: '$[[ data.v ]]'}}]")
	require.NoError(t, err)
	matches := rules.Match(reactor.Event{Tag: "t"}, time.Time{}, nil)
	assert.Contains(t, matches[0].Detail, `parameter "v" is missing, as $[[ data.v ]] is nil`)
}

func TestAParameterHasTheTypeOfItsDefault(t *testing.T) {
	rules, err := compile(t, "[{name: r, orchestrate: x, params: {dry: {default: false}, n: {default: 1}, hosts: {default: [a]}, word: }}]")
	require.NoError(t, err)
	for params, want := range map[string]string{
		"{word: '1'}": `{"word": "1", "dry": false, "n": 1, "hosts": ["a"]}`,
		"{word: a, dry: 'true', n: '2', hosts: b}": `{"word": "a", "dry": true, "n": 2, "hosts": ["b"]}`,
	} {
		event, err := rules.Trigger("r", valuetest.Map(t, params), "ada")
		require.NoError(t, err)
		assert.JSONEq(t, want, rules.Match(event, time.Time{}, nil)[0].Pillar.String())
	}
}

func TestWhenMayBeAPlainBoolean(t *testing.T) {
	assert.Equal(t, reactor.ConditionFalse, match(t, "[{name: r, tag: t, when: False, orchestrate: x}]", "t", "{}")[0].Outcome)
	assert.Equal(t, reactor.Ran, match(t, "[{name: r, tag: t, when: true, orchestrate: x}]", "t", "{}")[0].Outcome)
}

func TestAnExpressionThatFailsShowsWhatItRead(t *testing.T) {
	for _, key := range []string{"when", "each", "key"} {
		m := match(t, "[{name: r, tag: t, orchestrate: x, "+key+": data.cuont > 3}]", "t", "{count: 5}")[0]
		assert.Equal(t, reactor.Failed, m.Outcome)
		assert.Contains(t, m.Detail, `where data.cuont does not exist (closest is "count")`)
	}
}

func TestBadControls(t *testing.T) {
	for keys, want := range map[string]string{
		"debounce: {}":                            "it needs quiet",
		"when: ' '":                               "when: it is empty",
		"when: '{{ data.x }}'":                    "write the expression bare",
		"key: '$[[ data.x ]]'":                    "write the expression bare",
		"cron: '@every 0s'":                       "whole seconds",
		"cron: '@every 1500ms'":                   "whole seconds",
		"params: {a: {type: int, choices: [x]}}":  `choices: got "x"`,
		"threshold: 3":                            "threshold: got 3, want a map",
		"threshold: {count: 3}":                   "it needs a count from 1 to 10000 and a time",
		"threshold: {count: 3, whithin: 1m}":      `whithin: unknown key; closest is "within"`,
		"debounce: {quiet: 1m, max: 5s}":          "max cannot be shorter",
		"throttle: soon":                          `throttle: got "soon", want seconds`,
		"concurrency: 0":                          "at least 1",
		"concurrency: {overflow: drop}":           "must be queue, skip or latest",
		"key: item.a":                             `unknown name "item"`,
		`pillar: {a: "$[[ events ]]"}`:            `unknown name "events"`,
		"cron: '0 3 * *'":                         "cron: expected",
		"cron: '0 0 30 2 *'":                      "that day never comes",
		"cron: '@daily', timezone: Oslo":          "timezone: unknown time zone Oslo",
		"timezone: UTC":                           "no effect without cron",
		"cron: '@daily', params: {a: int}":        "a: it needs a default",
		"params: {a: {type: text}}":               "the type must be",
		"params: {a: {default: 3, choices: [1]}}": "want one of [1]",
	} {
		_, err := compile(t, "[{name: r, tag: t, orchestrate: x, "+keys+"}]")
		assert.ErrorContains(t, err, want, keys)
	}
}

func TestClocksThroughDaylightSaving(t *testing.T) {
	// In 2030 Oslo's clocks go from 02:00 to 03:00 on 31 March, and from 03:00 to 02:00 on 27 October.
	for _, c := range []struct {
		cron, from string
		want       []string
	}{
		{"30 2 * * *", "2030-03-30T12:00:00Z", []string{"03-31 01:00", "04-01 00:30"}},
		{"30 2 * * *", "2030-10-26T12:00:00Z", []string{"10-27 00:30", "10-28 01:30"}},
		{"0 3 * * SUN", "2030-03-23T12:00:00Z", []string{"03-24 02:00", "03-31 01:00", "04-07 01:00"}},
		{"30 * * * *", "2030-10-26T23:45:00Z", []string{"10-27 00:30", "10-27 01:30", "10-27 02:30"}},
		{"0 12 * * *", "2040-12-30T00:00:00Z", []string{"12-30 11:00", "12-31 11:00", "01-01 11:00", "01-02 11:00"}}, // a leap year ends
		{"0 12 * * 7", "2030-01-01T00:00:00Z", []string{"01-06 11:00", "01-13 11:00"}},
		{"0 12 * * 1,6-7", "2030-01-01T00:00:00Z", []string{"01-05 11:00", "01-06 11:00", "01-07 11:00", "01-12 11:00"}},
		{"0 12 * * 1,7", "2030-01-01T00:00:00Z", []string{"01-06 11:00", "01-07 11:00", "01-13 11:00"}},
	} {
		rules, err := reactor.Compile(reactor.Rule{Name: "r", Cron: c.cron, Timezone: "Europe/Oslo", Orchestrate: []string{"x"}})
		require.NoError(t, err)
		at, err := time.Parse(time.RFC3339, c.from)
		require.NoError(t, err)
		var got []string
		for range c.want {
			at = rules.Schedules()[0].Next(at)
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		assert.Equal(t, c.want, got, c.cron)
	}
}
