package expression_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/value"
)

func vars(t *testing.T) value.Map {
	data := valuetest.YAML(t, `{ref: main, n: 2, key: ref, z: {b: 1, a: 2}, alerts: [{labels: {team: db}}, {}], "X-Kind": nightly}`)
	return value.NewMap(
		value.F("data", value.Marked(data, value.Outside)),
		value.F("pillar", value.NewMap(value.F("token", value.MarkedStr("hunter2", value.Secret)), value.F("own", value.Str("mine")))),
	)
}

func eval(t *testing.T, source string) (value.Value, error) {
	e, err := expression.Compile(source, "data", "pillar")
	require.NoError(t, err)
	return e.Eval(vars(t))
}

func TestEval(t *testing.T) {
	for source, want := range map[string]string{
		`data.ref == "main" && data.n > 1`:     "true",
		`data.no.such.field == nil`:            "true",
		`data?.no?.field ?? "none"`:            `"none"`,
		`data["X-Kind"] + "!"`:                 `"nightly!"`,
		`data[data.key]`:                       `"main"`,
		`data.alerts[0].labels.team`:           `"db"`,
		`data.alerts[7].labels`:                "null",
		`data.alerts[-1]`:                      "{}",
		`map(data.alerts, .labels.team)`:       `["db",null]`,
		`data.z`:                               `{"b":1,"a":2}`,
		`let twice = data.n * 2; twice + 1`:    "5",
		`data.missing startsWith "a"`:          "false",
		`data.ref in ["main"] ? data.n : -1.5`: "2",
	} {
		got, err := eval(t, source)
		require.NoError(t, err, source)
		assert.Equal(t, want, string(value.JSON(got)), source)
	}
}

func TestResultsCarryTheMarksOfWhatWasRead(t *testing.T) {
	for source, want := range map[string]value.Mark{
		`upper(data.ref)`: value.Outside, `pillar.own + "x"`: 0, `[pillar.token, data.ref]`: value.Secret | value.Outside,
	} {
		got, err := eval(t, source)
		require.NoError(t, err)
		assert.Equal(t, want, value.Marks(got), source)
	}
}

func TestFailuresAreBoundedAndKeepSecrets(t *testing.T) {
	_, err := eval(t, `int(pillar.token)`)
	require.ErrorContains(t, err, "withheld")
	assert.NotContains(t, err.Error(), "hunter2")
	_, err = eval(t, `len(map(1..data.n * 1000, map(1..100000, #)))`)
	require.ErrorContains(t, err, "memory budget")
}

func TestMistakesAreFoundWhenCompiling(t *testing.T) {
	for source, want := range map[string]string{
		`dta.ref == 1`:       `unknown name "dta"; closest is "data"`,
		`data.ref == main`:   `unknown name "main"; the variables are data, and text needs quotes`,
		`data.ok == True`:    `closest is "true"`,
		`data.ref = "x"`:     "column 10: write == to compare",
		`let data = 1; data`: `let cannot reuse the name "data"`,
		`now()`:              `unknown name "now"`,
	} {
		_, err := expression.Compile(source, "data")
		assert.ErrorContains(t, err, want, source)
	}
}

func TestExplainShowsValuesAndMissingFields(t *testing.T) {
	e, err := expression.Compile(`data.ref == pillar.token || data.alert.name == data.ref`, "data", "pillar")
	require.NoError(t, err)
	assert.Equal(t, `data.ref == pillar.token || data.alert.name == data.ref, where data.ref is "main" and `+
		`pillar.token is "********" and data.alert does not exist (closest is "alerts")`, e.Explain(vars(t)))
}

func expand(t *testing.T, v value.Value) (value.Value, error) {
	template, err := expression.CompileTemplate(v, "data")
	if err != nil {
		return nil, err
	}
	return template.Expand(vars(t))
}

func TestTemplates(t *testing.T) {
	got, err := expand(t, valuetest.YAML(t, `{whole: "$[[ data.n ]]", part: "v$[[data.n]]-$[[ data.ref ]]", "$[[ data.key ]]": ["$[[ [1, 2][[1][0]]]]"]}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"whole":2,"part":"v2-main","ref":[2]}`, string(value.JSON(got)))
	assert.Equal(t, value.Concat(value.Str("v2-"), value.MarkedStr("main", value.Outside)), got.(value.Map).Get("part"))

	_, err = expand(t, value.Str("rm /srv/$[[ data.missing ]]"))
	require.ErrorContains(t, err, "`data.missing` is nil")
	_, err = expand(t, value.Str("$[[ data.n"))
	require.ErrorContains(t, err, "no closing ]]")
}

func TestEmptyOutsideTextBesideAnExpressionIsText(t *testing.T) {
	empty, expr, two := value.MarkedStr("", value.Outside), value.Str("$[[ data.n ]]"), value.Str("2")
	for text, want := range map[value.String]value.String{
		value.Concat(empty, expr):       value.Concat(empty, two),
		value.Concat(expr, empty):       value.Concat(two, empty),
		value.Concat(expr, empty, expr): value.Concat(two, empty, two),
	} {
		got, err := expand(t, text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAComputedKeyCannotReplaceAnother(t *testing.T) {
	_, err := expand(t, valuetest.YAML(t, `{ref: mine, "$[[ data.key ]]": theirs}`))
	require.ErrorContains(t, err, `the key "ref", which is already in this map`)
}

func TestOutsideTextIsNeverEvaluated(t *testing.T) {
	for _, text := range []value.String{
		value.MarkedStr("$[[ 1 + 1 ]]", value.Outside),
		value.Concat(value.Str("$"), value.MarkedStr("[[ 1 + 1 ]]", value.Outside)),
	} {
		got, err := expand(t, text)
		require.NoError(t, err)
		assert.Equal(t, text, got)
	}
	_, err := expand(t, value.Concat(value.Str("$[[ "), value.MarkedStr("1 + 1", value.Outside), value.Str(" ]]")))
	require.ErrorContains(t, err, "printed into a $[[ ]] expression")
}

func TestLoopsOverLargeDataHitALimit(t *testing.T) {
	numbers := make([]value.Value, 50_000)
	for i := range numbers {
		numbers[i] = value.Int(i)
	}
	big := value.NewMap(value.F("data", value.NewMap(value.F("a", value.NewList(numbers...)))))
	for source, want := range map[string]string{
		`any(data.a, -1 - # in data.a)`:            "loops over too much data",
		`let b = data.a; any(data.a, -1 - # in b)`: "loops over too much data",
		`any(data.a, any(data.a, # < 0))`:          "loops over too much data",
		`any(data.a, # == 49999)`:                  "",
	} {
		e, err := expression.Compile(source, "data")
		require.NoError(t, err)
		if holds, err := e.Holds(big); want == "" {
			assert.True(t, holds, err)
		} else {
			assert.ErrorContains(t, err, want, source)
		}
	}
}
